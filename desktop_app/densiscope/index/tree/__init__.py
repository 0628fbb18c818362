"""The KD-tree. Importing its modules loads numba."""
