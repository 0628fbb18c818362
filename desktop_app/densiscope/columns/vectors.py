"""Turning a column with a vector in each cell into a column for each element."""

from __future__ import annotations

from typing import TYPE_CHECKING

from densiscope.api import checkpoint, require_memory
from densiscope.columns.cell_samples import mostly

if TYPE_CHECKING:
    import polars as pl

_FRACTION = r"[-+]?(?:\d+\.\d*|\.\d+)(?:e[-+]?\d+)?"
_NUMBER = rf"(?:{_FRACTION}|[-+]?\d+(?:e[-+]?\d+)?|nan|null)"
_GAP = r"(?:\s*[,;]\s*|\s+)"
_ELEMENTS = rf"{_NUMBER}(?:{_GAP}{_NUMBER})+"
# A vector is in brackets, perhaps inside a call such as array([...]). Without brackets it
# must be long or all fractions, so that a time or a phone number does not match.
_VECTOR = (
    rf"(?i)^(?:\w+\()?[\[({{]\s*{_ELEMENTS},?\s*[\])}}](?:[^\[\]]*\))?$"
    rf"|^{_FRACTION}(?:{_GAP}{_FRACTION})+$|^{_NUMBER}(?:{_GAP}{_NUMBER}){{7,}}$"
)
_CHARACTERS_AT_A_TIME = 4_000_000


def holds_vectors(sample: pl.Series) -> bool:
    """Whether the texts are lists of numbers, such as "[1.5, 2]"."""
    return mostly(sample.head(50).str.contains(_VECTOR))


def parse_vectors(texts: pl.Series) -> pl.Series:
    """Each text as a list of Float64, with null for an element that is no number."""
    import polars as pl

    size = int(texts.cast(pl.String).str.len_bytes().sum())
    require_memory(4 * size, f"Reading the vectors in {texts.name}")
    parts, rows = [], max(1, len(texts) * _CHARACTERS_AT_A_TIME // (size + 1))
    for start in range(0, len(texts), rows):
        checkpoint(start / len(texts))
        inside = texts.slice(start, rows).cast(pl.String)
        inside = inside.str.replace(r"^\s*(?:\w+\()?[\[({]", "").str.replace(r"(?s)[\])}].*", "")
        parts.append(inside.str.extract_all(r"[^\s,;]+").cast(pl.List(pl.Float64), strict=False))
    return pl.concat(parts)


def spread(vectors: pl.Series) -> list[pl.Series]:
    """Columns `v_1`, `v_2`, ... for a column `v` of lists, or none if their lengths differ.

    A few lists of another length are slips, and their rows get nulls.
    """
    import polars as pl

    if not isinstance(vectors.dtype, pl.List | pl.Array) or not vectors.dtype.inner.is_numeric():
        return []
    lists = vectors.cast(pl.List(vectors.dtype.inner))
    lengths = lists.list.len()
    usual = lengths.drop_nulls().mode().max()
    if not isinstance(usual, int) or not usual or not mostly(lengths.drop_nulls() == usual):
        return []
    lists = pl.select(pl.when(lengths == usual).then(lists)).to_series()
    names = [f"{vectors.name}_{place}" for place in range(1, usual + 1)]
    return lists.list.to_struct(fields=names).struct.unnest().get_columns()
