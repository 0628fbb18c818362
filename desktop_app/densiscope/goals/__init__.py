"""Choosing the goal that suits a table, and turning a goal into ordinary settings."""
