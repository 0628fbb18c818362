"""The built-in goals."""
