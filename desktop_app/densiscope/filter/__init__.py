"""Choosing the rows to cluster by a condition, and editing that condition one column at a time."""
