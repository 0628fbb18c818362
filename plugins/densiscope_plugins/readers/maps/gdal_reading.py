"""Reading a layer of a map file with GDAL.

GDAL picks its driver by a file's content, and some drivers obey a file that names other files or
addresses. pyogrio cannot restrict them. So a `source` here is never a path as the user gave it:
each reader first makes sure that only its own driver can claim it.
"""

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyogrio

from densiscope.api import Table, checkpoint, require_memory
from densiscope_plugins.readers.maps.geometry_table import as_times, map_table, wkb_geometries
from densiscope_plugins.readers.shared.read_faults import unreadable_on
from densiscope_plugins.readers.shared.typed_table import typed_table

_FAULTS = (
    pyogrio.errors.DataSourceError,
    pyogrio.errors.DataLayerError,
    pa.ArrowException,
    UnicodeError,
    OSError,
)
_UNDEFINED_CRS = re.compile(r'\w+\["(Undefined|Unknown")')


@dataclass(frozen=True)
class Layer:
    """A layer as GDAL read it. `geometries` is WKB, or None for a plain table."""

    attributes: list[pl.Series]
    geometries: pl.Series | None
    crs: str | None
    id_name: str | None
    json_attributes: frozenset[int]
    reread: Callable[[], Any]  # Gives the geometries again, with straight lines for curves.

    def table(self) -> Table:
        if self.geometries is None:
            return typed_table(self.attributes)
        try:
            return self._with(self.geometries)
        except NotImplementedError:  # shapely has no curves.
            table = self._with(pl.Series(self.reread().tolist(), dtype=pl.Binary))
            return replace(
                table, notes=(*table.notes, "Curves were converted to short straight lines.")
            )

    def _with(self, wkb: pl.Series) -> Table:
        geometries = wkb_geometries(wkb, self.crs)
        return map_table(
            self.attributes,
            geometries,
            self.crs,
            id_name=self.id_name,
            json_attributes=self.json_attributes,
        )


@contextmanager
def reading(path: Path, kind: str, *faults: type[Exception]) -> Iterator[None]:
    """Turn GDAL's errors, and these others, into a message about the user's file."""
    with unreadable_on(path, kind, *_FAULTS, *faults), warnings.catch_warnings(action="ignore"):
        yield


def layer_kinds(source: str) -> dict[str, str | None]:
    return dict(pyogrio.list_layers(source).tolist())


def read_layer(source: str, layer: str | None, *, with_ids: bool = False, **options: Any) -> Layer:
    opened = pyogrio.open_arrow(
        source, layer, return_fids=with_ids, use_pyarrow=True, datetime_as_string=True, **options
    )
    with opened as (about, stream):
        batches = []
        for batch in stream:
            checkpoint()
            batches.append(batch)
            require_memory(4 * batch.nbytes * len(batches), "Reading the layer")
        rows = pa.Table.from_batches(batches, stream.schema)
    rows.validate(full=True)  # GDAL passes on text that is not UTF-8.
    columns = [
        pl.Series(name, cells) for name, cells in zip(rows.column_names, rows.columns, strict=True)
    ]
    columns = [c.ext.storage() if isinstance(c.dtype, pl.Extension) else c for c in columns]
    geometries = columns.pop() if about["geometry_type"] else None
    types = dict(zip(about["fields"], about["ogr_types"], strict=True))
    subtypes = dict(zip(about["fields"], about["ogr_subtypes"], strict=True))
    return Layer(
        [as_times(c) if types.get(c.name) == "OFTDateTime" else c for c in columns],
        geometries,
        None if _UNDEFINED_CRS.match(about["crs"] or "") else about["crs"],
        columns[0].name if with_ids else None,
        frozenset(at for at, each in enumerate(columns) if subtypes.get(each.name) == "OFSTJSON"),
        lambda: pyogrio.raw.read(source, layer, columns=[])[2],
    )
