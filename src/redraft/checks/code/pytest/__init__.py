"""The check that runs the user's pytest tests."""
