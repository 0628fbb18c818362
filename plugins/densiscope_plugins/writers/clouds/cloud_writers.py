"""Point clouds: LAS, LAZ and PLY."""

from densiscope.api import Writer, hookimpl
from densiscope_plugins.writers.maps.map_writers import placed_writer


@hookimpl
def densiscope_writers() -> list[Writer]:
    return [
        placed_writer(f"{__package__}.las_writer", "las", "LAS point cloud", ".laz", ".las"),
        placed_writer(f"{__package__}.ply_writer", "ply", "PLY point cloud", ".ply"),
    ]
