"""The check on a final answer."""
