"""Formulas over a table's own columns, for a user to start from."""

from collections.abc import Iterator

from densiscope.api import Kind, Role, Table
from densiscope.expressions.parser import quoted

Example = tuple[str, tuple[str, str]]
"""A description, and then a name and a formula."""


def derived_examples(table: Table) -> Iterator[Example]:
    numbers, dates = _numbers(table), _of_kind(table, Kind.DATETIME)
    if len(numbers) > 1:
        yield "A ratio", ("ratio", f"{quoted(numbers[-1])} / {quoted(numbers[-2])}")
    if (position := table.position) and not position.crs:
        for axis, name in zip("xy", (position.x, position.y), strict=True):
            yield f"{name} from pixels to nm", (f"{axis} [nm]", f"{quoted(name)} * 100")
    for name in dates[:1]:
        yield "The hour of a time", ("hour", f"hour({quoted(name)})")
        yield "The day of the week", ("weekday", f"dayofweek({quoted(name)})")
        yield "Days before the latest date", ("days_ago", f"days_since({quoted(name)})")
    for name in map(quoted, numbers[-1:]):
        order = f" OVER (ORDER BY {quoted(dates[0])})" if dates else ""
        yield "A rolling mean", ("smooth", f"rolling_mean({name}, 7){order}")
        yield "A logarithm", ("logarithm", f"log10({name} + 1)")


def summary_examples(table: Table) -> Iterator[Example]:
    for name in _numbers(table)[-1:]:
        yield "A median", (f"median_{name}", f"median({quoted(name)})")
        yield "The greatest value", (f"max_{name}", f"max({quoted(name)})")
    for name in _of_kind(table, Kind.DATETIME)[:1]:
        yield "Days since the first row", ("days_since_first", f"days_since(min({quoted(name)}))")
    for name in _of_kind(table, Kind.CATEGORY)[-1:]:
        yield "A count of distinct values", (f"distinct_{name}", f"distinct({quoted(name)})")


def _of_kind(table: Table, kind: Kind) -> list[str]:
    return [name for name, column in table.columns.items() if column.kind is kind]


def _numbers(table: Table) -> list[str]:
    return [n for n in _of_kind(table, Kind.NUMBER) if table.columns[n].role is Role.FEATURE]
