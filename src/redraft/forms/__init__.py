"""From a worker's reply to a draft."""
