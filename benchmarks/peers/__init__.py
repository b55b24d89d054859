"""redraft beside its peers, on one job and one scripted server: `python -m benchmarks.peers`. Unix only."""
