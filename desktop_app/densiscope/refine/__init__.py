"""Turning an algorithm's run into the finished run: dropping clusters, placing noise, and edits."""
