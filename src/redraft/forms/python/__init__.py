"""Finds the Python in a reply."""
