"""A folder of files as the thing to revise. Its draft is a patch."""
