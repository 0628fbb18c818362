"""Point clouds: LAS, LAZ and PLY."""

from densiscope.api import Writer, hookimpl
from densiscope_plugins.writers.maps import placed_writer


@hookimpl
def densiscope_writers() -> list[Writer]:
    return [
        placed_writer("las", "LAS point cloud", ".laz", ".las"),
        placed_writer("ply", "PLY point cloud", ".ply"),
    ]
