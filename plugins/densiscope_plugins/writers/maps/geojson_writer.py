"""GeoJSON features."""

from densiscope.api import Writer, hookimpl
from densiscope_plugins.writers.maps.map_writers import placed_writer


@hookimpl
def densiscope_writers() -> list[Writer]:
    return [
        placed_writer(
            f"{__package__}.geojson_text", "geojson", "GeoJSON", ".geojson", takes_shapes=True
        )
    ]
