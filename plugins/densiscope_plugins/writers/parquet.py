"""Apache Parquet."""

import io
import time
from typing import BinaryIO

from densiscope.api import Export, Writer, checkpoint, hookimpl


def write(export: Export, file: BinaryIO) -> None:
    from densiscope_plugins.writers._frames import typed

    frame = typed(export)
    buffer = io.BytesIO()
    query = frame.lazy().sink_parquet(buffer, lazy=True).collect(background=True)
    try:
        while query.fetch() is None:
            checkpoint()
            time.sleep(0.01)
    finally:
        query.cancel()
    file.write(buffer.getbuffer())


@hookimpl
def densiscope_writers() -> list[Writer]:
    return [Writer("parquet", write, (".parquet",), label="Parquet")]
