"""Other libraries' agents as workers."""
