"""From a user's file to text."""
