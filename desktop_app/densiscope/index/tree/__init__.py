"""The KD-tree. Only `instructions` loads numba, when a kernel has to be compiled."""
