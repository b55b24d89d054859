"""What `run`, `fix` and `resume` share."""
