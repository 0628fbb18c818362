"""Compiling kernels with numba, caching their object code, and loading it without numba."""
