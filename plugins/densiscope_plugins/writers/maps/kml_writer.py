"""Writing KML.

GDAL is not used: it rounds numbers, and takes a column named like `description` or `icon` for
markup or a link. Here every column is plain data.
"""

from typing import Any, BinaryIO
from xml.sax.saxutils import escape, quoteattr

import numpy as np
import polars as pl

from densiscope.api import Array, Export, Role
from densiscope_plugins.writers.maps.export_geometry import (
    anticlockwise,
    attributes_of,
    coordinates_of,
    in_degrees,
    point_texts,
    shapes_of,
)
from densiscope_plugins.writers.maps.xml_text import (
    DECLARATION,
    element,
    holds_xml_times,
    iso_times,
    refuse_unwritable,
)
from densiscope_plugins.writers.shared.column_conversion import (
    distinct_in_any_case,
    flat,
    in_plain_numbers,
    is_exact_as_floats,
    slices,
)

_MODES = ("clampToGround", "relativeToGround", "absolute")
_SEA_MODES = ("clampToSeaFloor", "relativeToSeaFloor")
_ELEMENTS: dict[str, dict[str, str | None]] = {
    "altitudeMode": {
        **{mode: f"<altitudeMode>{mode}</altitudeMode>" for mode in _MODES},
        **{mode: f"<gx:altitudeMode>{mode}</gx:altitudeMode>" for mode in _SEA_MODES},
    },
    **{
        flag: {"0": f"<{flag}>0</{flag}>", "1": f"<{flag}>1</{flag}>", "-1": None}
        for flag in ("extrude", "tessellate")
    },
}
"""The element for each value of these columns. GDAL gives -1 for a flag that is not set."""
_ROOT = '<kml xmlns="http://www.opengis.net/kml/2.2" xmlns:gx="http://www.google.com/kml/ext/2.2">'
# Without a style of its own, an area is opaque white and hides the map.
_STYLE = '<Style id="area"><PolyStyle><color>50ffffff</color></PolyStyle></Style>'


def write(export: Export, file: BinaryIO) -> None:
    export = in_degrees(export, "KML")
    frame = distinct_in_any_case(in_plain_numbers(attributes_of(export)))
    coordinates, shapes = coordinates_of(export), shapes_of(export)
    if shapes is not None:
        shapes = anticlockwise(shapes)
    times = [
        name
        for name in ("timestamp", "begin", "end")
        if name in frame and holds_xml_times(frame[name])
    ]
    if "timestamp" in times:  # A placemark has a moment or a span, and not both.
        times = ["timestamp"]
    frame = flat(frame.with_columns(iso_times(frame[name]) for name in times)).fill_nan(None)
    refuse_unwritable(frame, "KML")
    settings = _settings(frame, coordinates, shapes)
    # KML's own elements come back as columns, so they are not written as data too.
    data = [each for each in frame if each.name not in ("name", *times, *settings)]
    fields = (f'<SimpleField name={quoteattr(c.name)} type="{_type_of(c)}"/>\n' for c in data)
    file.write(
        f"{DECLARATION}{_ROOT}\n"
        f"<Document><name>{escape(export.stem)}</name>{_STYLE}\n"
        f'<Schema name="rows" id="rows">\n{"".join(fields)}</Schema>\n'.encode()
    )
    cells = [element("SimpleData", each, f" name={quoteattr(each.name)}") for each in data]
    start = [pl.lit("<Placemark>")]
    if title := _title_column(export, frame):
        start.append(element("name", frame[title]))
    if times:
        start.append(_time_element(frame, times))
    if shapes is not None:
        start.append(pl.lit("<styleUrl>#area</styleUrl>"))
    start.append(pl.lit('<ExtendedData><SchemaData schemaUrl="#rows">'))
    done = 0
    for rows in slices(frame.with_columns(**settings)):
        some = slice(done, done := done + rows.height)
        of_points = _joined(
            rows, [name for name in ("extrude", "altitudeMode") if name in settings]
        )
        geometry = pl.repeat(None, rows.height, dtype=pl.String, eager=True)
        if shapes is not None:
            of_lines = _joined(rows, list(settings))
            texts = [
                _shape(shape, point_settings, line_settings) if shape else None
                for shape, point_settings, line_settings in zip(
                    shapes[some], of_points, of_lines, strict=True
                )
            ]
            geometry = pl.Series(texts, dtype=pl.String)
        if coordinates is not None:
            places = point_texts(coordinates[some], "<coordinates>", "</coordinates></Point>")
            geometry = geometry.fill_null("<Point>" + of_points + places)
        end = pl.lit("</SchemaData></ExtendedData>"), pl.lit(geometry), pl.lit("</Placemark>\n")
        marks = pl.concat_str(*start, *cells, *end, ignore_nulls=True)
        file.write(rows.select(marks.str.join()).item().encode())
    file.write(b"</Document>\n</kml>\n")


def _settings(
    frame: pl.DataFrame, coordinates: pl.DataFrame | None, shapes: Array | None
) -> dict[str, pl.Series]:
    """The elements for the columns that say how a geometry is drawn, in the schema's order.

    A column stays plain data if KML does not allow one of its values, or a row has no geometry
    that takes it.
    """
    has_lines = np.zeros(frame.height, bool)
    if shapes is not None:
        import shapely

        has_lines = shapely.get_dimensions(shapes) > 0
    has_geometry = (
        has_lines if coordinates is None else has_lines | coordinates["x"].is_not_null().to_numpy()
    )
    takers = {"extrude": has_geometry, "tessellate": has_lines, "altitudeMode": has_geometry}
    settings = {}
    for name, takes_it in takers.items():
        if name not in frame:
            continue
        known, cells = _ELEMENTS[name], frame[name].cast(pl.String)
        elements = cells.replace_strict(known, default=None, return_dtype=pl.String)
        is_allowed = cells.drop_nulls().is_in(list(known)).all()
        if is_allowed and elements.count() and not elements.filter(~takes_it).count():
            settings[name] = elements
    return settings


def _joined(rows: pl.DataFrame, names: list[str]) -> pl.Series:
    """The texts of these columns joined in each row, which is empty where there are none."""
    if not names:
        return pl.repeat("", rows.height, eager=True)
    return rows.select(pl.concat_str(names, ignore_nulls=True)).to_series()


def _time_element(frame: pl.DataFrame, names: list[str]) -> pl.Expr:
    if names == ["timestamp"]:
        return "<TimeStamp>" + element("when", frame["timestamp"]) + "</TimeStamp>"
    ends = pl.concat_str((element(name, frame[name]) for name in names), ignore_nulls=True)
    return pl.when(ends != "").then("<TimeSpan>" + ends + "</TimeSpan>")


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


def _shape(shape: Any, point_settings: str, line_settings: str) -> str:
    """A shapely geometry as KML. Lines and polygons take more settings than points do."""
    if hasattr(shape, "geoms"):
        parts = (_shape(part, point_settings, line_settings) for part in shape.geoms if part)
        return f"<MultiGeometry>{''.join(parts)}</MultiGeometry>"
    if shape.geom_type == "Polygon":
        outside = f"<outerBoundaryIs>{_shape(shape.exterior, '', '')}</outerBoundaryIs>"
        holes = (
            f"<innerBoundaryIs>{_shape(ring, '', '')}</innerBoundaryIs>" for ring in shape.interiors
        )
        return f"<Polygon>{line_settings}{outside}{''.join(holes)}</Polygon>"
    tag, settings = shape.geom_type, point_settings if shape.geom_type == "Point" else line_settings
    # A corner with no height among corners that have one is NaN, which KML cannot hold.
    places = " ".join(",".join(map(repr, place)) for place in shape.coords).replace(",nan", "")
    return f"<{tag}>{settings}<coordinates>{places}</coordinates></{tag}>"
