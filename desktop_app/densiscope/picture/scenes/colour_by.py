"""Colouring the points by a column or by one of the result's extras, in place of their cluster."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from densiscope.api import Array, Kind, Result, Role, Table, readable
from densiscope.columns.column_choice import measurable_columns, shown_numbers
from densiscope.columns.values import texts_of
from densiscope.describe.cluster_colours import CLUSTER_COLOURS
from densiscope.host.phrases import counted
from densiscope.picture.drawing.axis_ranges import bulk_span
from densiscope.picture.drawing.style import (
    FIRST_CLUSTER_COLOUR,
    FIRST_SHADE,
    GREY,
    SHADES,
    Mark,
    code,
)
from densiscope.picture.drawing.view import COLUMN
from densiscope.picture.layers.overlays import Stroke
from densiscope.picture.layout.axis_ticks import date_text
from densiscope.picture.scenes.scene import Legend, Scene

if TYPE_CHECKING:
    import polars as pl

_NAMED = (Kind.CATEGORY, Kind.TEXT, Kind.BOOLEAN)


def colouring_columns(table: Table) -> list[str]:
    """Return the names of the columns that points can be coloured by."""
    measurable = set(measurable_columns(table))
    return [n for n, column in table.columns.items() if n in measurable or column.kind in _NAMED]


def can_colour_by(table: Table, result: Result | None, colour_by: str) -> bool:
    if colour_by.startswith(COLUMN):
        return colour_by.removeprefix(COLUMN) in colouring_columns(table)
    return result is not None and colour_by in result.extras


def coloured_by(
    scene: Scene, table: Table, result: Result | None, colour_by: str, classes: str | None = None
) -> Scene:
    """Return the scene recoloured by a column or an extra, with the same marks.

    The column `classes` is always coloured as categories, even if it holds numbers.
    """
    if not can_colour_by(table, result, colour_by):
        return scene
    codes, name = scene.codes.copy(), colour_by.removeprefix(COLUMN)
    marks = codes >> 8
    ours = np.flatnonzero((marks >= Mark.PLAIN) & (marks != Mark.FLAGGED))
    if result and not colour_by.startswith(COLUMN):
        title = name.replace("_", " ").capitalize()
        colours, legend = _scale(result.extras[name][ours], title, _number)
    elif (
        (column := table.columns[name]).kind in _NAMED
        or column.role is Role.CLASS
        or name == classes
    ):
        colours, legend = _categories(texts_of(table, name).gather(ours))
    else:
        words = date_text if column.kind is Kind.DATETIME else _number
        colours, legend = _scale(shown_numbers(table, name).to_numpy()[ours], name, words)
    codes[ours] = codes[ours] & 0xFF00 | colours
    return replace(scene, codes=codes, legend=scene.legend + legend)


def _scale(values: Array, name: str, words: Callable[[float], str]) -> tuple[Array, Legend]:
    """Return a shade for each value, and the legend.

    The scale leaves out far outliers, so that one huge value cannot make the rest look alike.
    """
    values = values.astype(np.float64, copy=False)
    known = np.abs(values) < 1e300
    low, high = bulk_span(values := values[known])
    colours = np.full(len(known), GREY, np.uint16)
    colours[known] = FIRST_SHADE + (values.clip(low, high) - low) / (high - low or 1) * (SHADES - 1)
    first = f"{words(low)} or less" if (values < low).any() else words(low)
    last = f"{words(high)} or more" if (values > high).any() else words(high)
    legend: Legend = [(Stroke.SHADES, f"{name}, {first} to {last}")] if len(values) else []
    if not known.all():
        legend.append((code(Mark.CORE, GREY), "No value"))
    return colours, legend


def _number(value: float) -> str:
    return (
        readable(value, 3, brief=True)
        if abs(value) >= 1e9
        else readable(value, max(3, len(f"{abs(value):.0f}")))
    )


def _categories(keys: pl.Series) -> tuple[Array, Legend]:
    """Return a colour for each key, and the legend. All but the commonest values are grey."""
    import polars as pl

    counts = (
        keys.alias("key").drop_nulls().value_counts().sort("count", "key", descending=[True, False])
    )
    common = counts["key"].head(CLUSTER_COLOURS)
    numbers = pl.Series(FIRST_CLUSTER_COLOUR + np.arange(len(common), dtype=np.uint16))
    legend: Legend = [(code(Mark.CORE, n), key) for n, key in zip(numbers, common, strict=True)]
    rest = [counted(len(counts) - len(common), "other value")] if len(counts) > len(common) else []
    if keys.has_nulls():
        rest.append("no value")
    if rest:
        legend.append((code(Mark.CORE, GREY), ", or ".join(rest).capitalize()))
    colours = keys.replace_strict(common, numbers, default=GREY, return_dtype=pl.UInt16)
    return colours.fill_null(GREY).to_numpy(), legend
