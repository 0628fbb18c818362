"""The columns that an expression reads, and the calls to polars' SQL that it makes on them."""

import re
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from densiscope.api import Kind, Table, checkpoint
from densiscope.columns.time_texts import ZONE_NAMES
from densiscope.columns.times import SPREADSHEET_DAYS, times_in
from densiscope.columns.values import comparable, instants, texts_of
from densiscope.expressions.syntax_tree import Node
from densiscope.expressions.typed_expression import DAY, Type, Typed

ZONE = rf"(?i)\d:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m ?)?(?:{ZONE_NAMES}|[-+]\d\d?)"
"""A pattern for a time that is written with its zone."""
POLARS_FAULTS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)


class Scope:
    """Holds each series that an expression uses, under a name that is safe to write in SQL."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self._series: dict[str, pl.Series] = {}
        self._columns: dict[str, Typed] = {}

    def add(self, series: pl.Series) -> pl.Expr:
        name = f"c{len(self._series)}"
        self._series[name] = series.alias(name)
        return pl.col(name)

    def evaluate(self, expr: pl.Expr) -> pl.Series:
        """An expression's value for each row. A constant gives one value."""
        checkpoint()
        return pl.DataFrame(self._series).select(expr).to_series()

    def column(self, node: Node, name: str) -> Typed:
        """A column of the table. It is read once, since dates are slow to read."""
        if name not in self._columns:
            self._columns[name] = self._read(node, name)
        return replace(self._columns[name], node=node)

    def with_time_of_day(self, value: Typed) -> Typed:
        """A column of dates joined with the column that has its time of day, if it has one."""
        name = value.column
        if not (value.is_column and name and self.table.columns[name].clock):
            return value
        local, utc = map(self.add, times_in(self.table, name))
        return replace(value, expr=local, period="", in_utc=value.in_utc and (lambda: utc))

    def typed(self, node: Node, series: pl.Series, *, is_constant: bool = False) -> Typed:
        """A series of any of polars' types, as a value of one of ours."""
        dtype = series.dtype

        def held(values: pl.Series) -> pl.Expr:
            return pl.lit(values).first() if is_constant else self.add(values)

        if isinstance(dtype, pl.Datetime) and dtype.time_zone:
            clock, utc = (
                held(each.dt.replace_time_zone(None))
                for each in (series, series.dt.convert_time_zone("UTC"))
            )
            return Typed(node, Type.TIME, clock, in_utc=lambda: utc)
        if dtype == pl.Date:
            return Typed(node, Type.TIME, held(series.cast(pl.Datetime("us"))), period=DAY)
        if dtype == pl.Datetime:
            return Typed(node, Type.TIME, held(series))
        if dtype.is_temporal():
            return Typed(node, Type.DURATION, held(series.cast(pl.Duration("us")).cast(int) / 1e6))
        if dtype.is_float():  # polars counts NaN as greater than any number.
            return Typed(node, Type.NUMBER, held(series.fill_nan(None)))
        if dtype.is_numeric():
            return Typed(node, Type.NUMBER, held(series))
        types = {pl.Boolean: Type.TRUTH, pl.String: Type.TEXT, pl.Null: Type.NULL}
        return Typed(node, types.get(dtype.base_type(), Type.LIST), held(series))

    def held(self, node: Node, expr: pl.Expr) -> Typed:
        """The value of an expression, worked out now."""
        return self.typed(node, self.evaluate(expr), is_constant=not expr.meta.root_names())

    def by_sql(
        self, node: Node, pieces: Sequence[str | pl.Expr], *, per_row: bool = False
    ) -> Typed:
        """The result of a fragment of polars' SQL, in which each expression is an operand.

        The texts among `pieces` must be our own keywords, and never a user's. `per_row` is for a
        function whose result differs from row to row even if its arguments are constant.
        """
        operands: dict[str, pl.Series] = {}
        words, is_constant = [], not per_row
        for piece in pieces:
            if isinstance(piece, str):
                words.append(piece)
                continue
            series, name = self.evaluate(piece), f"operand_{len(operands)}"
            if piece.meta.root_names():
                operands[name], is_constant = series, False
            elif literal := _sql_literal(series):  # Some functions take only a literal.
                name = literal
            else:
                operands[name] = series
            words.append(name)
        height = 1 if is_constant else len(self.table)
        frame = pl.DataFrame({"each_row": pl.repeat(True, height, eager=True)})
        frame = frame.with_columns(
            **{name: s if len(s) == height else pl.lit(s).first() for name, s in operands.items()}
        )
        try:
            query = pl.SQLContext(data=frame).execute(f"SELECT {' '.join(words)} FROM data")
            result = query.collect().to_series()
        except POLARS_FAULTS as error:
            raise node.error(f"{node.excerpt} cannot be worked out: {reason_of(error)}.") from None
        if len(result) not in (1, height):
            raise node.error(f"{node.excerpt} does not give one value for each row.")
        return self.typed(node, result, is_constant=is_constant or len(result) != height)

    def _read(self, node: Node, name: str) -> Typed:
        table = self.table
        column, cells, values = table.columns[name], table.cells[name], comparable(table, name)
        value = replace(self.typed(node, values), column=name)
        if column.kind is Kind.DURATION:
            return replace(value, type=Type.DURATION, number=value.expr)
        if value.type is not Type.TIME:
            return value
        if column.ticks_per_second or column.date_order == SPREADSHEET_DAYS:
            number = self.add(texts_of(table, name) if cells.dtype == pl.String else cells)
            number = number.cast(pl.Float64, strict=False)
            return replace(value, number=number, in_utc=lambda: value.expr)
        first, utc = str(cells.first(ignore_nulls=True)), instants(table, name)
        if re.search(ZONE, first) or not utc.equals(values):
            in_utc = self.add(utc)
            return replace(value, in_utc=lambda: in_utc)
        shows_a_clock = ":" in first and not cells.dtype.is_temporal()
        is_dates = not shows_a_clock and (values == values.dt.truncate(DAY)).all()
        return replace(value, period=DAY) if is_dates else value


def reason_of(error: BaseException) -> str:
    """polars' reason for an error, without the names that only we gave it."""
    lines = str(error).strip().splitlines() or [""]
    in_pattern = (f"the pattern has an {line}" for line in lines if line.startswith("error: "))
    reason = next(in_pattern, lines[0])
    reason = re.sub(r"( in column| for series with name) ['`]\w+['`]| at Line.*", "", reason)
    return re.sub(r'col\("\w+"\)|operand_\d+', "a column", reason).rstrip(". ")


def _sql_literal(constant: pl.Series) -> str:
    """A constant as SQL writes it, or "" if SQL has no literal for its type."""
    value = constant[0]
    if value is None or isinstance(value, bool):
        return {None: "NULL", True: "TRUE", False: "FALSE"}[value]
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    if isinstance(value, int) and abs(value) < 2**63:
        return str(value)
    if isinstance(value, float) and abs(value) < float("inf"):
        return f"{value:.17e}"  # Without an exponent it would be a Decimal.
    return ""
