"""What the facades share. None of it is public."""
