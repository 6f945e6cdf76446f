"""What the two reports have in common."""
