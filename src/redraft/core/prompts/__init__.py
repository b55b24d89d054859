"""What a run tells its models. The texts are in `templates/`."""
