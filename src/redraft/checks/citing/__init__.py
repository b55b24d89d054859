"""The check on citations and quotations."""
