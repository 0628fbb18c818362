"""Writing KML.

GDAL is not used: it rounds numbers, and takes a column named like `description` or `icon` for
markup or a link. Here every column is plain data.
"""

from typing import Any, BinaryIO
from xml.sax.saxutils import escape, quoteattr

import polars as pl

from densiscope.api import Export, Role
from densiscope_plugins.writers._frames import (
    distinct_in_any_case,
    flat,
    in_plain_numbers,
    is_exact_as_floats,
    slices,
)
from densiscope_plugins.writers._geometry import (
    attributes_of,
    coordinates_of,
    in_degrees,
    point_texts,
    shapes_of,
)
from densiscope_plugins.writers._xml import DECLARATION, element, iso_times, refuse_unwritable

_POINT = "<Point><coordinates>", "</coordinates></Point>"
# Without a style of its own, an area is opaque white and hides the map.
_STYLE = '<Style id="area"><PolyStyle><color>50ffffff</color></PolyStyle></Style>'


def write(export: Export, file: BinaryIO) -> None:
    export = in_degrees(export, "KML")
    frame = distinct_in_any_case(in_plain_numbers(attributes_of(export)))
    is_timed = frame.schema.get("timestamp") == pl.Datetime
    frame = flat(frame.with_columns(iso_times(frame["timestamp"])) if is_timed else frame)
    frame = frame.fill_nan(None)
    refuse_unwritable(frame, "KML")
    # These two are KML's own, and come back as columns, so they are not written twice.
    data = [each for each in frame if each.name not in ("name", "timestamp" * is_timed)]
    fields = (f'<SimpleField name={quoteattr(c.name)} type="{_type_of(c)}"/>\n' for c in data)
    file.write(
        f'{DECLARATION}<kml xmlns="http://www.opengis.net/kml/2.2">\n'
        f"<Document><name>{escape(export.stem)}</name>{_STYLE}\n"
        f'<Schema name="rows" id="rows">\n{"".join(fields)}</Schema>\n'.encode()
    )
    cells = [element("SimpleData", each, f" name={quoteattr(each.name)}") for each in data]
    coordinates, shapes, done = coordinates_of(export), shapes_of(export), 0
    start = [pl.lit("<Placemark>")]
    if title := _title_column(export, frame):
        start.append(element("name", frame[title]))
    if is_timed:
        start.append("<TimeStamp>" + element("when", frame["timestamp"]) + "</TimeStamp>")
    if shapes is not None:
        start.append(pl.lit("<styleUrl>#area</styleUrl>"))
    start.append(pl.lit('<ExtendedData><SchemaData schemaUrl="#rows">'))
    for rows in slices(frame):
        some = slice(done, done := done + rows.height)
        geometry = pl.repeat(None, rows.height, dtype=pl.String, eager=True)
        if shapes is not None:
            geometry = pl.Series(
                [_shape(shape) if shape else None for shape in shapes[some]], dtype=pl.String
            )
        if coordinates is not None:
            geometry = geometry.fill_null(point_texts(coordinates[some], *_POINT))
        end = pl.lit("</SchemaData></ExtendedData>"), pl.lit(geometry), pl.lit("</Placemark>\n")
        marks = pl.concat_str(*start, *cells, *end, ignore_nulls=True)
        file.write(rows.select(marks.str.join()).item().encode())
    file.write(b"</Document>\n</kml>\n")


def _title_column(export: Export, frame: pl.DataFrame) -> str | None:
    """The column that labels the placemarks."""
    own = export.source and export.source.column_with(Role.NAME)
    return next((name for name in ("name", own) if name and name in frame), None)


def _type_of(column: pl.Series) -> str:
    if column.dtype.is_integer():
        if column.cast(pl.Int32, strict=False).count() == column.count():
            return "int"
        return "double" if is_exact_as_floats(column) else "string"
    return (
        "double" if column.dtype.is_float() else "bool" if column.dtype == pl.Boolean else "string"
    )


def _shape(shape: Any) -> str:
    if hasattr(shape, "geoms"):
        return f"<MultiGeometry>{''.join(map(_shape, filter(None, shape.geoms)))}</MultiGeometry>"
    if shape.geom_type == "Polygon":
        holes = (f"<innerBoundaryIs>{_shape(ring)}</innerBoundaryIs>" for ring in shape.interiors)
        outside = f"<outerBoundaryIs>{_shape(shape.exterior)}</outerBoundaryIs>"
        return f"<Polygon>{outside}{''.join(holes)}</Polygon>"
    places = " ".join(",".join(map(repr, place)) for place in shape.coords)
    return f"<{shape.geom_type}><coordinates>{places}</coordinates></{shape.geom_type}>"
