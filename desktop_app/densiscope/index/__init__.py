"""Neighbour search: the KD-tree, and scans for what it cannot serve."""
