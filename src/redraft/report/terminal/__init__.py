"""Results as text for a terminal, a log or a pipe."""
