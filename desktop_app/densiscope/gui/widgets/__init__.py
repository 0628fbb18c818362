"""Reusable widgets, which know nothing of the window's state."""
