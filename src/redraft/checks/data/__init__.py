"""The checks on JSON and SQL."""
