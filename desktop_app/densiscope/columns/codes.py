"""Telling a column of codes, such as 00501 or 104A, from a column of quantities."""

from __future__ import annotations

from typing import TYPE_CHECKING

from densiscope.columns import name_hints
from densiscope.columns.cell_samples import sample_of

if TYPE_CHECKING:
    import polars as pl

_PADDED = r"^0\d+\s*$"
_LETTERS_AND_DIGITS = r"^\s*(?:\p{L}+-?\d[\w-]*|\d+-?\p{L}[\w-]*)\s*$"
_QUANTITY_WITH_UNIT = r"^\s*\d+(?:[kcm]?m|[km]?g|m?s|min|h|k|M|bn)\s*$"
_LONGEST_PADDED_QUANTITY = 3  # Hours are written as 07, and bearings as 045.


def holds_codes(cells: pl.Series, numbers: pl.Series) -> bool:
    """Whether a text column that parsed as `numbers` holds codes, which numbers would damage."""
    import polars as pl

    if cells.dtype != pl.String or cells.is_empty():
        return False
    # These two tests are quick, and settle nearly every column of a wide table.
    if numbers[0] is not None and "." in cells[0]:
        return False
    from_zero = cells.filter(cells.str.starts_with("0"))
    padded = from_zero.filter(from_zero.str.contains(_PADDED))
    if numbers.null_count() == cells.null_count() and padded.is_empty():
        return False
    is_named = name_hints.is_like(cells.name, name_hints.ID) or name_hints.is_like(
        cells.name, name_hints.THING_NUMBERED
    )
    sample = sample_of(cells).filter(sample_of(numbers).is_not_null())
    if not sample.str.contains(r"^\s*\d+(?:[eE]\d+)?\s*$").all():
        return False
    if len(padded):
        is_long = (padded.str.len_bytes() > _LONGEST_PADDED_QUANTITY).any()
        are_confused = (
            numbers.drop_nulls().n_unique() < cells.filter(numbers.is_not_null()).n_unique()
        )
        if is_named or is_long or (are_confused and (padded.str.len_bytes() > 2).any()):
            return True
    others = cells.filter(numbers.is_null()).drop_nulls()
    lettered = others.str.contains(_LETTERS_AND_DIGITS) & ~others.str.contains(_QUANTITY_WITH_UNIT)
    # Unless the name suggests codes, a single cell with letters is more likely a typo.
    return lettered.sum() >= (1 if is_named else 2)
