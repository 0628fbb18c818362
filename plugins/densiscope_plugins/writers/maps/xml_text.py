"""What the writers of KML and GPX share: columns as XML text."""

import polars as pl

from densiscope_plugins.writers.shared.column_conversion import refuse_characters

DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"}


def refuse_unwritable(frame: pl.DataFrame, label: str) -> None:
    refuse_characters(frame, r"[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]", label)


def element(tag: str, column: pl.Series, attributes: str = "") -> pl.Expr:
    """An expression for each cell of the column as an element, or null where it has no value."""
    cells = pl.col(column.name)
    text = cells.str.replace_many(_ESCAPES) if column.dtype == pl.String else cells.cast(pl.String)
    return pl.concat_str(pl.lit(f"<{tag}{attributes}>"), text, pl.lit(f"</{tag}>"))


def holds_xml_times(column: pl.Series) -> bool:
    """Whether the column has dates with times, in the years that XML writes with four digits."""
    return column.dtype == pl.Datetime and column.dt.year().is_between(1, 9999).all()


def iso_times(times: pl.Series) -> pl.Series:
    """Times as XML has them. Those with a zone are in UTC."""
    if getattr(times.dtype, "time_zone", None):
        return times.dt.convert_time_zone("UTC").dt.to_string("%FT%T%.fZ")
    return times.dt.to_string("%FT%T%.f")
