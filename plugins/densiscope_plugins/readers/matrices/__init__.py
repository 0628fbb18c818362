"""Readers for matrices: NumPy, SciPy and CLUTO."""
