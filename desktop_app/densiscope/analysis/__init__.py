"""Choosing settings, and judging and explaining results."""
