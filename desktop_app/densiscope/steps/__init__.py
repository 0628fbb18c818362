"""Stepping through an algorithm: its trace, two traces side by side, and a scene for each step."""
