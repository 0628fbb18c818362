"""The KD-tree. Importing any of its modules but `precompiling` loads numba."""
