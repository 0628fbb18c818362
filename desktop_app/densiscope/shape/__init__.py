"""Shaping a table before it is clustered: derived columns, and one row for each key."""
