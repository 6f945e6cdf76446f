"""What a fit finds out about a table: its tasks, classes, items and columns. Every guess is made here."""
