"""Evaluating the formulas that shape a table, so that another table can be shaped the same way."""

from dataclasses import dataclass, field, replace
from datetime import datetime

import polars as pl

from densiscope.api import Column, Ints, Kind, Table
from densiscope.columns.name_hints import unit_in
from densiscope.columns.times import DAY as DAY_SECONDS
from densiscope.columns.units import seconds_in, symbol_of
from densiscope.expressions.compiler import NOW, Compiler
from densiscope.expressions.group_compiler import GroupCompiler
from densiscope.expressions.parser import parse, quoted
from densiscope.expressions.syntax_tree import Form, Node, column_named, columns_read
from densiscope.expressions.typed_expression import DAY, Type, Typed

_CHANGING = {"random", "now", *NOW}


@dataclass
class Baseline:
    """The figures that formulas took from a whole table, such as avg(x), by compiler and text.

    New rows that are labelled with a run use that run's figures, so that a row's label does not
    depend on the rows beside it. Only the `latest` time of a column moves on with newer rows.
    """

    figures: dict[tuple[str, str], Typed] = field(default_factory=dict)
    latest: dict[str, datetime] = field(default_factory=dict)

    def copy(self) -> "Baseline":
        return Baseline(dict(self.figures), dict(self.latest))


def parse_repeatable(table: Table, formula: str) -> Node:
    """Parse a formula, and refuse it if it would give other values each time."""
    tree = parse(formula)
    for node in tree.walk():
        is_word = node.form is Form.NAME and not column_named(table, node.word)
        if (is_word or node.form is Form.CALL) and node.word.lower() in _CHANGING:
            advice = "" if node.word == "random" else " Write the date, as in DATE '2025-01-31'."
            raise node.error(
                f"{node.excerpt} changes, so the result could not be repeated.{advice}"
            )
    return tree


class _BaselineCompiler(Compiler):
    """A compiler that has `days_since`, and takes whole-table figures from a `Baseline`."""

    _baseline: Baseline

    def _typed(self, node: Node) -> Typed:
        if node.form is Form.CALL and node.word == "days_since":
            return self._days_since(node)
        value = super()._typed(node)
        figures, key = self._baseline.figures, (type(self).__name__, node.text)
        # In a table of one row, a whole-table figure looks like any other value.
        is_figure = value.is_constant or node.word == "overall" or key in figures
        if node.form is not Form.CALL or not is_figure:
            return value
        if not value.is_constant:
            first = pl.lit(self._scope.evaluate(value.expr).head(1)).first()
            value = replace(value, expr=first, in_utc=None, number=None)
        earlier = figures.setdefault(key, value)
        is_latest = value.type is Type.TIME and any(each.word == "max" for each in node.walk())
        if is_latest and self._scope.evaluate(value.expr > earlier.expr)[0]:
            figures[key] = value
        return replace(figures[key], node=node)

    def _days_since(self, node: Node) -> Typed:
        if len(node.parts) != 1 or (time := self.typed(node.parts[0])).type is not Type.TIME:
            raise node.error("days_since takes one date or time.")
        name, times = self._times_behind(time)
        candidates = [each for each in (times.max(), self._baseline.latest.get(name)) if each]
        if not candidates:
            return Typed(node, Type.NUMBER, pl.lit(None, pl.Float64))
        latest = self._baseline.latest[name] = max(candidates)  # type: ignore[assignment]
        end = pl.lit(latest).dt.truncate(time.period) if time.period else pl.lit(latest)
        seconds = (end - time.expr).dt.total_microseconds() / 1e6
        return self._scope.held(node, seconds / DAY_SECONDS)

    def _times_behind(self, time: Typed) -> tuple[str, pl.Series]:
        """Return the times whose latest `days_since` counts up to, and a name for them."""
        return time.node.text, self.values(time)

    def column_of(self, name: str, node: Node) -> tuple[pl.Series, Column]:
        """Return a formula's cells under `name`, with what its type says about the column."""
        value, unit = self.typed(node), symbol_of(unit_in(name))
        if value.type is Type.LIST:
            raise node.error(f"{value.described}, and one value is needed.")
        cells, column = self.values(value), Column()
        if value.type is Type.TIME:
            cells, column = self._time_cells(value, cells)
        elif value.type is Type.DURATION:
            number = value.as_number()
            if not seconds_in(unit) and number and not self.values(number).equals(cells):
                unit = "d"  # One date minus another is a number of days.
            if seconds := seconds_in(unit):
                cells, column = cells / seconds, Column(Kind.NUMBER, unit=unit)
            else:
                cells = (cells * 1e6).round().cast(pl.Int64, strict=False).cast(pl.Duration("us"))
        elif value.type is Type.NULL or cells.dtype.is_decimal():
            cells = cells.cast(pl.Float64)
        if cells.dtype.is_float():  # A division by zero leaves a gap.
            cells = cells.set(~cells.is_finite().fill_null(True), None)
        return cells.alias(name), column

    def _time_cells(self, value: Typed, local: pl.Series) -> tuple[pl.Series, Column]:
        if value.period == DAY:
            return local.dt.date(), Column(Kind.DATETIME)
        utc = self.values(replace(value, expr=value.instant))
        minutes = (local - utc).dt.total_minutes()
        if not (minutes != 0).any():
            return local, Column(Kind.DATETIME)
        # A typed column has one zone, and these times may each have another offset.
        known = minutes.drop_nulls().unique().to_list()
        offsets = [f"{'-' if n < 0 else '+'}{abs(n) // 60:02}:{abs(n) % 60:02}" for n in known]
        texts = local.dt.strftime("%Y-%m-%dT%H:%M:%S%.f")
        texts += minutes.replace_strict(known, offsets, default=None, return_dtype=pl.String)
        return texts, Column(Kind.DATETIME, date_order="ymd")


class RowCompiler(_BaselineCompiler):
    """Evaluates a formula for each row of a table."""

    def __init__(self, table: Table, baseline: Baseline) -> None:
        super().__init__(table)
        self._baseline = baseline


class KeyCompiler(_BaselineCompiler, GroupCompiler):
    """Evaluates a formula for each key, and then once for all the keys' rows.

    `rows` are the rows to summarise, in the order of their `keys`. Outside a summary such as
    sum(…), a name is one of the formulas in `earlier`.
    """

    def __init__(self, table: Table, rows: Ints, keys: Ints, baseline: Baseline) -> None:
        super().__init__(table, rows, keys, int(keys[-1]) + 1, lambda _: None)
        self._baseline, self._by_row = baseline, RowCompiler(table, baseline)
        self.earlier: dict[str, Node] = {}
        self._values: dict[str, Typed] = {}

    def _typed(self, node: Node) -> Typed:
        if node.form is not Form.CALL:
            return super()._typed(node)
        if node.text not in self._values:  # Several formulas often share a summary.
            self._values[node.text] = super()._typed(node)
        return replace(self._values[node.text], node=node)

    def _named(self, node: Node) -> Typed:
        for name, formula in self.earlier.items():
            if name.casefold() == node.word.casefold():
                return replace(self.typed(formula), node=node, column=None)
        if not (name := column_named(self._table, node.word) or ""):
            return self._by_row.typed(node)  # It reports the unknown name.
        raise node.error(
            f"{name} has a value for each row, and one for each key is needed. Write "
            f"sum({quoted(name)}), or use mean, median, min, max, mode, distinct or rate."
        )

    def _times_behind(self, time: Typed) -> tuple[str, pl.Series]:
        formulas = [time.node, *(f for n, f in self.earlier.items() if n == time.node.word)]
        for name in (each for node in formulas for each in columns_read(self._table, node)):
            if self._table.columns[name].kind is Kind.DATETIME:
                column = self._timed(self._by_row.typed(parse(quoted(name))))
                return name, self._by_row.values(column).gather(self._rows)
        return super()._times_behind(time)
