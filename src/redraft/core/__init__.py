"""The engine and its records. Nothing here imports a provider, a database or a terminal."""
