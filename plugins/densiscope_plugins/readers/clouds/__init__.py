"""Readers for point clouds: LAS, LAZ and PLY."""
