"""Point clouds: LAS, LAZ and PLY."""

from densiscope.api import Writer, hookimpl
from densiscope_plugins.writers.maps.map_writers import placed_writer


@hookimpl
def densiscope_writers() -> list[Writer]:
    return [
        placed_writer(__package__, "las", "LAS point cloud", ".laz", ".las"),
        placed_writer(__package__, "ply", "PLY point cloud", ".ply"),
    ]
