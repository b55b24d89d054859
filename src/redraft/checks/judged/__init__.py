"""The checks that ask a model or a person."""
