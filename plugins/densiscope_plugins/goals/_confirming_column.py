"""Choosing a further column, such as the town, in which two records must agree.

The file itself gives the evidence: its *repeats*, the rows whose record is exactly another row's.
"""

from densiscope.api import Inquiry
from densiscope_plugins.goals._record_columns import (
    TextColumn,
    has_messy_names,
    is_area,
    rows_sorting_first,
)

_MOST_REPEATS_OF_A_REGISTER = 0.15  # As a share of the rows. With more, the rows are events.
_FEWEST_REPEATS = 3
_NEARLY_ALWAYS, _SELDOM = 0.95, 0.25  # How often the repeats agree, beyond chance.
_LEAST_ENTROPY = 1.0  # A column that is nearly constant tells nothing apart.


def confirming_column(
    inquiry: Inquiry, compared: list[TextColumn], columns: list[TextColumn]
) -> str | None:
    """Return the most varied column that can part different records without parting duplicates.

    That is a column in which the repeats nearly always agree. But a tidy register has about one row
    for each thing, so its repeated names may be namesakes: banks in different towns, or films by
    different directors.
    """
    import polars as pl

    others = [
        each
        for each in columns
        if each not in compared and not each.is_prose and each.entropy >= _LEAST_ENTROPY
    ]
    if not others:
        return None
    name, *rest = names = [each.name for each in (*compared, *others)]
    rows = rows_sorting_first(inquiry, name, rest)
    rows = rows.select(pl.all().str.to_lowercase().replace("", None)).sort(names)
    is_repeat = ~rows.select(names[: len(compared)]).to_struct().is_first_distinct()

    def restates_the_name(column: TextColumn) -> bool:
        holds_name = pl.col(column.name).str.contains(pl.col(name), literal=True)
        return 2 * len(rows.filter(holds_name)) > len(rows)

    def agreement(column: TextColumn) -> float:
        cells = rows[column.name]
        by_chance = float(((cells.drop_nulls().unique_counts() / len(cells)) ** 2).sum())
        agrees = (cells == cells.shift()).filter(is_repeat).drop_nulls()
        return (int(agrees.sum()) / max(len(agrees), 1) - by_chance) / max(1 - by_chance, 1e-9)

    others = sorted((e for e in others if not restates_the_name(e)), key=lambda e: -e.entropy)
    found = areas = [each for each in others if is_area(each)]
    if is_repeat.sum() >= _FEWEST_REPEATS:
        found = [each for each in others if agreement(each) >= _NEARLY_ALWAYS]
        are_few = is_repeat.sum() <= _MOST_REPEATS_OF_A_REGISTER * len(rows)
        if len(compared) > 1:
            found = [each for each in found if is_area(each)]
        elif are_few and not has_messy_names(inquiry, compared[0]):
            shared = [each for each in others if each.variety < 1]  # Or it would part every row.
            found = areas or found or [e for e in shared[:1] if agreement(e) < _SELDOM]
    return found[0].name if found else None
