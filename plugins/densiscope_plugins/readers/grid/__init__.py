"""Finding the table in a grid of text: its header, its numbers, and the rows that are not data."""
