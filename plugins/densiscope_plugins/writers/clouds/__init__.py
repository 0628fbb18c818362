"""Writers for point clouds: LAS, LAZ and PLY."""
