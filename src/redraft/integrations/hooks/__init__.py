"""The checks as a coding agent's stop hook."""
