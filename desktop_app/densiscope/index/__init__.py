"""Neighbour search: a KD-tree for norms, and scans for the metrics that it cannot serve.

`choosing.build_index` picks the index for a space.
"""
