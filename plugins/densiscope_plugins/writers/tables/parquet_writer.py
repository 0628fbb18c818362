"""Apache Parquet, and GeoParquet for rows that have a geometry."""

import io
import time
from typing import BinaryIO

from densiscope.api import Export, Writer, checkpoint, hookimpl

_GEOPARQUET = ".geoparquet"


def write(export: Export, file: BinaryIO) -> None:
    from densiscope_plugins.writers.shared.column_conversion import typed

    is_from_a_map = export.position and export.position.is_geometry
    if is_from_a_map or export.shapes is not None or export.extension == _GEOPARQUET:
        from densiscope_plugins.writers.maps.geoparquet_writer import with_geometry

        frame, metadata = with_geometry(export, keep_axes=export.extension != _GEOPARQUET)
    else:
        frame, metadata = typed(export), None
    buffer = io.BytesIO()
    query = frame.lazy().sink_parquet(buffer, metadata=metadata, lazy=True).collect(background=True)
    try:
        while query.fetch() is None:
            checkpoint()
            time.sleep(0.01)
    finally:
        query.cancel()
    file.write(buffer.getbuffer())


@hookimpl
def densiscope_writers() -> list[Writer]:
    return [
        Writer("parquet", write, (".parquet",), label="Parquet", takes_shapes=True),
        Writer(
            "geoparquet",
            write,
            (_GEOPARQUET,),
            label="GeoParquet",
            needs_positions=True,
            takes_shapes=True,
        ),
    ]
