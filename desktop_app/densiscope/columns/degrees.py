"""Converting coordinates to decimal degrees when their sign or minutes are stored elsewhere."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from densiscope.api import Table
from densiscope.columns import name_hints, places
from densiscope.columns.cell_samples import sample_of

if TYPE_CHECKING:
    import polars as pl


def with_whole_degrees(table: Table, final: set[str]) -> Table:
    """Convert each latitude and longitude to signed decimal degrees, except the `final` columns."""
    numbers, notes = table.numbers, list(table.notes)
    undecided = [name for name in numbers.columns if name not in final]
    for pair in name_hints.map_pairs(undecided, glued=False):
        if are_swapped(table, *pair):
            notes.append(
                f"{pair[1]} goes beyond 90° and {pair[0]} does not, so latitude and longitude "
                "were swapped."
            )
            continue
        axes = [numbers[name] for name in pair]
        if (steps := name_hints.steps_per_degree(pair[0])) > 1 and not places.could_be_degrees(
            *axes
        ):
            axes = [axis / steps for axis in axes]
        if not places.could_be_degrees(*axes):
            # In a file with decimal commas, the point in 48.930 was read as a thousands separator.
            axes = [places.parse_degrees(table.cells[name]) for name in pair]
        if not places.could_be_degrees(*axes):
            notes.append(
                f"{' and '.join(pair)} are outside the range of latitude and longitude, so they "
                "were read as plain numbers."
            )
            continue
        for degrees in axes:
            whole, sources = _completed(table, degrees)
            numbers = numbers.with_columns(whole.alias(degrees.name))
            if sources:
                notes.append(f"{degrees.name} was read together with {' and '.join(sources)}.")
    if (sky := name_hints.sky_axes(undecided)) and _is_in_hours(*(numbers[name] for name in sky)):
        numbers = numbers.with_columns(numbers[sky[0]] * 15)
        notes.append(f"{sky[0]} is in hours, and was converted to degrees.")
    return replace(table, numbers=numbers, notes=tuple(notes))


def are_swapped(table: Table, longitude: str, latitude: str) -> bool:
    """Whether the columns with these names hold each other's values.

    Several latitudes must be impossible, since a single one such as 99.99 stands for a gap.
    """
    x, y = (sample_of(table.numbers[name]).drop_nulls().abs() for name in (longitude, latitude))
    if table.position or (x > 90).any() or (y > 180).any() or (y % 1 == 0).all():
        return False
    impossible = y.filter(y > 90)
    return impossible.n_unique() >= 3 and len(impossible) * 20 > len(y)


def _is_in_hours(ra: pl.Series, dec: pl.Series) -> bool:
    """Whether a right ascension is in hours: its name says so, or an all-sky range ends at 24."""
    if not ra.is_between(0, 24).all():
        return False
    is_whole_sky = (ra > 22).any() and (ra < 2).any() and (dec > 30).any() and (dec < -30).any()
    return name_hints.is_in_hours(ra.name) or is_whole_sky


def _completed(table: Table, degrees: pl.Series) -> tuple[pl.Series, list[str]]:
    """Return a coordinate with its minutes, seconds and sign applied, and the sources of those."""
    name, columns = degrees.name, table.cells.columns
    sources = name_hints.minutes_and_seconds(name, table.numbers.columns)
    last = max(map(columns.index, [name, *sources]))
    if sources:
        parts = (
            table.numbers[part].fill_null(0).abs() / 60**at for at, part in enumerate(sources, 1)
        )
        is_negative = table.cells[name].cast(str).str.contains("^ *[-−]")  # Also -0.
        degrees = sum(parts, degrees.abs()) * (1 - 2 * is_negative.cast(int))
    beside = next(
        (each for each in columns[last + 1 : last + 2] if each not in table.numbers), None
    )
    is_text = beside and table.cells[beside].dtype.to_python() is str
    signs = places.hemisphere_signs(table.cells[beside]) if beside and is_text else None
    if (degrees < 0).any():  # Then the numbers have their signs already.
        return degrees, sources
    if beside and signs is not None:
        return degrees * signs.fill_null(1), [*sources, beside]
    if name_hints.counts_southwards_or_westwards(name):
        return -degrees, [*sources, "the hemisphere in its name"]
    return degrees, sources
