"""Asks a judge, and reads its verdict."""
