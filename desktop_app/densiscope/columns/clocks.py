"""Finding the column that holds the time of day for a column of dates."""

from dataclasses import replace

from densiscope.api import Kind, Role, Table
from densiscope.columns import name_hints
from densiscope.columns.cell_samples import mostly, sample_of
from densiscope.columns.times import DAY, clock_seconds, times_in

_EARLIEST_USUAL_TIME = 5 * 3600  # A column that stays below this holds durations.


def with_clocks(table: Table, undecided: set[str]) -> Table:
    """Pair each `undecided` column of bare dates with a column of times of day, if any fits."""
    dates = [n for n in table.columns if n in undecided and table.columns[n].kind is Kind.DATETIME]
    if not dates:
        return table
    columns, order = dict(table.columns), list(table.columns)
    sample = _sampled(table, [*dates, *filter(_may_be_named_as_clock, order)])
    clocks = {n: unit for n in sample.cells.columns if (unit := _clock_unit(sample, n)) is not None}
    pairs = [
        (rank, abs(order.index(date) - order.index(clock)), date, clock)
        for date in dates
        if clocks and _are_bare_dates(sample, date)
        for clock in clocks
        if (rank := _rank(sample, date, clock, order.index(clock) - order.index(date))) is not None
    ]
    for *_, date, clock in sorted(pairs):
        if clock in clocks and not columns[date].clock:
            columns[date] = replace(columns[date], clock=clock)
            unit = clocks.pop(clock)
            if unit != "h":  # The hour is also worth clustering on by itself.
                columns[clock] = replace(columns[clock], role=columns[clock].role or Role.TIMESTAMP)
            columns[clock] = replace(columns[clock], unit=unit)
    return replace(table, columns=columns)


def may_be_clock(cells_name: str, table: Table) -> bool:
    """Whether a column of numbers such as 0930 is named and sized like a time of day."""
    return name_hints.is_like(cells_name, name_hints.CLOCK) and _is_hhmm(table, cells_name)


def _may_be_named_as_clock(name: str) -> bool:
    is_named = any(name_hints.is_like(name, each) for each in (name_hints.CLOCK, name_hints.HOUR))
    return is_named and not name_hints.is_like(name, name_hints.LENGTH_OF_TIME)


def _sampled(table: Table, wanted: list[str]) -> Table:
    """Some rows of the wanted columns, and of any unnamed column of durations."""
    import polars as pl

    kept = [
        name
        for name, column in table.columns.items()
        if name in wanted
        or (column.kind is Kind.DURATION and name_hints.is_like(name, name_hints.UNNAMED))
    ]
    cells = pl.DataFrame(sample_of(table.cells[name]) for name in kept)
    numbers = pl.DataFrame(sample_of(table.numbers[n]) for n in kept if n in table.numbers)
    # Any order of day and month will do for seeing whether there is a time of day.
    columns = {
        n: replace(table.columns[n], date_order=table.columns[n].date_order or "dmy") for n in kept
    }
    return Table(cells, numbers, columns=columns)


def _clock_unit(sample: Table, name: str) -> str | None:
    """Return how a column gives the time of day, or None if it does not.

    The result is "s" for clock times, "h" for whole hours and "" for numbers such as 2130.
    """
    kind = sample.columns[name].kind
    if kind is Kind.DURATION:
        return "s" if mostly(clock_seconds(sample, name).is_between(0, DAY)) else None
    if kind is not Kind.NUMBER or not _may_be_named_as_clock(name):
        return None
    if _is_hhmm(sample, name):
        return ""
    hours = sample.numbers[name]
    is_hour = name_hints.is_like(name, name_hints.HOUR) and mostly(hours.is_not_null())
    return "h" if is_hour and hours.drop_nulls().is_in([*map(float, range(25))]).all() else None


def _is_hhmm(table: Table, name: str) -> bool:
    numbers = sample_of(table.numbers[name])
    fits = numbers.is_between(0, 2400) & (numbers % 100 < 60) & (numbers % 1 == 0)
    return mostly(fits) and fits.all() and (numbers >= 1000).any()


def _are_bare_dates(sample: Table, name: str) -> bool:
    import polars as pl

    times = times_in(sample, name).local.drop_nulls().cast(pl.Datetime("ms"))
    return mostly(times == times.dt.truncate("1d"))


def _rank(sample: Table, date: str, clock: str, places_after: int) -> int | None:
    """Rank a date column and a time column as a pair: 0 is surest, and None means unrelated."""
    ours, theirs = name_hints.stem_of_time(date), name_hints.stem_of_time(clock)
    if sample.columns[clock].kind is Kind.DURATION:
        is_late = (clock_seconds(sample, clock) >= _EARLIEST_USUAL_TIME).any()
        # A column called "time" that holds only short times is more likely a race result.
        if not (is_late or (ours == theirs and (ours or places_after == 1))):
            return None
    if ours == theirs:
        return 0
    if not theirs:
        return 1
    return 2 if places_after == 1 and sample.columns[clock].kind is Kind.DURATION else None
