"""Scenes: the points with their colours and layers, and finding rows in them."""
