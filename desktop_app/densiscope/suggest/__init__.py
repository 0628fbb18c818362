"""Choosing the settings that the user left open, offering alternatives, and giving advice."""
