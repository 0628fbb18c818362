"""The models behind the window. They need no widget."""
