"""The checks that run a draft, or a tool on it, in the sandbox."""
