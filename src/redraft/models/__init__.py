"""Whatever answers a request: providers, the embedded model, functions."""
