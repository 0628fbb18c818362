"""Expressions that give one value for each group of rows, such as sum(price) / count(*)."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import polars as pl

from densiscope.api import Ints, Role, Table, checkpoint
from densiscope.expressions.compiler import Compiler
from densiscope.expressions.parser import quoted
from densiscope.expressions.syntax_tree import Form, Node, column_named
from densiscope.expressions.typed_expression import DAY, Type, Typed, chosen_from

Aggregate = Callable[[pl.Expr], pl.Expr]

_AMOUNTS = (Type.NUMBER, Type.DURATION)
_ORDERED = (*_AMOUNTS, Type.TIME)
_ANY = (*_ORDERED, Type.TEXT, Type.TRUTH)
# For each function: the types that it takes, and how it reduces a group's values to one.
_AGGREGATES: dict[str, tuple[tuple[Type, ...], Aggregate]] = {
    "sum": (_AMOUNTS, pl.Expr.sum),
    "mean": (_ORDERED, pl.Expr.mean),
    "median": (_ORDERED, pl.Expr.median),
    "min": (_ANY, pl.Expr.min),
    "max": (_ANY, pl.Expr.max),
    "stddev": (_AMOUNTS, pl.Expr.std),
    "variance": ((Type.NUMBER,), pl.Expr.var),
    "first": (_ANY, pl.Expr.first),
    "last": (_ANY, pl.Expr.last),
    "mode": (_ANY, lambda values: values.mode().min()),
    "joined": ((Type.TEXT,), lambda values: values.cast(str).unique().sort().str.join(" ")),
}
_SYNONYMS = {
    "avg": "mean", "average": "mean", "total": "sum", "stdev": "stddev", "std": "stddev",
    "var": "variance", "quantile_cont": "quantile", "count_distinct": "distinct",
}  # fmt: skip
_SUMMARIES = {*_AGGREGATES, *_SYNONYMS, "count", "distinct", "rate", "quantile"}
_LARGEST_EXACT = 2**53


def _round_the_globe(middle: Aggregate, longitudes: pl.Expr) -> pl.Expr:
    """The `middle` of longitudes that may lie on both sides of the meridian where they jump."""
    low, high = longitudes.min(), longitudes.max()
    joined = longitudes + 360 * (longitudes < (low + high) / 2)
    west = pl.when(low < 0).then(-180).otherwise(0)
    is_across = joined.max() - joined.min() < pl.min_horizontal(high - low, 180)
    return (
        pl.when(is_across).then((middle(joined) - west) % 360 + west).otherwise(middle(longitudes))
    )


class GroupCompiler(Compiler):
    """Evaluates expressions on a line for each group, and a last line for all the groups' rows.

    Inside a summary such as sum(…), a name is a column of `table`. Outside, it is looked up by
    `find`, which returns a value for each line, or None. `groups` has the group of each of `rows`,
    from 0 up to `count`. Rows with no value are left out of a summary.
    """

    def __init__(
        self,
        table: Table,
        rows: Ints,
        groups: Ints,
        count: int,
        find: Callable[[Node], pl.Series | None],
    ) -> None:
        lines = pl.DataFrame({"line": pl.int_range(count + 1, eager=True)})
        super().__init__(Table(lines, pl.DataFrame()))
        self._table, self._by_row = table, Compiler(table)
        self._rows, self._groups = pl.Series(rows), pl.Series(groups).set_sorted()
        self._count, self._find = count, find

    def column(self, node: Node) -> pl.Series:
        """Return an expression's value on each line, with dates and durations in polars' types."""
        value = self.typed(node)
        if value.type is Type.LIST:
            raise node.error(f"{value.described}, and one value is needed.")
        series = self.values(value)
        if series.dtype.is_float():
            series = series.cast(pl.Float64)
            series = series.set(~series.is_finite().fill_null(True), None)
        if value.type is Type.DURATION:
            return (series * 1e6).round().cast(pl.Int64, strict=False).cast(pl.Duration("us"))
        return series.dt.date() if value.period == DAY else series

    def _typed(self, node: Node) -> Typed:
        if node.form is Form.ROWS:
            raise node.error(f"{node.excerpt} can stand only inside a summary, such as rate(…).")
        if node.form is not Form.CALL:
            return super()._typed(node)
        clauses = [each.word for each in node.clauses if each.form is Form.KEYWORD]
        if clauses not in ([], ["filter", "(", "where", ")"]):
            raise node.error(f"{node.excerpt} can stand only inside a summary, such as mean(…).")
        if node.word in _SUMMARIES:
            return self._summary(node)
        if node.word == "overall" and len(node.parts) == 1:
            return chosen_from(node, [self.typed(node.parts[0])], lambda each: self._last(each[0]))
        value = super()._typed(node)
        if value.is_constant and any(each.form is Form.NAME for each in node.walk()):
            raise node.error(f"{node.word} does not give a value for each cluster.")
        return value

    def _last(self, values: pl.Expr) -> pl.Expr:
        last = self._scope.evaluate(values.last())
        return self._scope.add(last.new_from_index(0, self._count + 1))

    def _named(self, node: Node) -> Typed:
        if (found := self._find(node)) is not None:
            return self._scope.typed(node, found)
        if name := column_named(self._table, node.word):
            raise node.error(
                f"{name} has a value for each row, and one for each cluster is needed. Write "
                f"mean({quoted(name)}), or use sum, median, min, max, distinct or rate."
            )
        raise node.error(f"It names {node.word!r}, which is not a measure or a column.")

    def _summary(self, node: Node) -> Typed:
        function, parts = _SYNONYMS.get(node.word, node.word), list(node.parts)
        has_keyword = bool(parts) and parts[0].form is Form.KEYWORD
        keyword = parts.pop(0).word if has_keyword and parts[0].word in ("*", "distinct") else ""
        if function == "count" and keyword == "distinct":
            function = "distinct"
        elif keyword and function != "count":
            raise node.error(f"Only count can take {keyword.upper()}.")
        if function == "count" and not parts:
            return self._counted(node, Typed(node, Type.TRUTH, pl.lit(True)), pl.Expr.len)
        level = self._level(node, parts) if function == "quantile" else 0.0
        if len(parts) != 1:
            raise node.error(f"{node.word} takes one column, as in {node.word}(price).")
        if function == "rate":
            return self._rate(node, parts[0])
        value = self._by_row.typed(parts[0])
        if function == "distinct":
            return self._counted(node, value, pl.Expr.n_unique)
        if function == "count":
            return self._counted(
                node, value, pl.Expr.sum if value.type is Type.TRUTH else pl.Expr.len
            )
        if function != "mode":
            value = self._timed(value)
        types, aggregate = _AGGREGATES.get(function) or (
            _ORDERED,
            lambda values: values.quantile(level, "linear"),
        )
        role = value.is_column and self._table.columns[str(value.column)].role
        if function in ("mean", "median") and role in (Role.LONGITUDE, Role.RA):
            aggregate = partial(_round_the_globe, aggregate)
        return self._aggregated(node, function, self._of_type(node, value, types), aggregate)

    def _timed(self, value: Typed) -> Typed:
        """A column of dates with the times of day from its clock column, if it has one."""
        return self._by_row._scope.with_time_of_day(value)

    def _level(self, node: Node, parts: list[Node]) -> float:
        """Take a quantile's level off the end of its arguments."""
        if len(parts) == 2 and (level := self.typed(parts.pop())).is_constant:
            number = self.values(level)[0] if level.type is Type.NUMBER else None
            if number is not None and 0 <= number <= 1:
                return float(number)
        raise node.error("quantile takes a column and a level from 0 to 1: quantile(price, 0.9).")

    def _of_type(self, node: Node, value: Typed, types: tuple[Type, ...]) -> Typed:
        if value.type in types:
            return value
        if Type.NUMBER not in types:
            raise value.node.error(f"{node.word} needs text, and {value.described}.")
        if number := value.as_number():
            return number
        advice = ""
        if value.type is Type.TEXT:
            advice = (
                f" Try distinct({value.node.excerpt}), or rate({value.node.excerpt} = 'a value')."
            )
        raise value.node.error(f"{node.word} needs a number, and {value.described}.{advice}")

    def _rate(self, node: Node, condition: Node) -> Typed:
        flags = self._by_row.condition(condition)
        shares = self._reduced(node, flags, pl.Expr.mean).cast(pl.Float64)
        return Typed(node, Type.NUMBER, self._scope.add(shares))

    def _counted(self, node: Node, value: Typed, count: Aggregate) -> Typed:
        counts = self._reduced(node, value, count).fill_null(0).cast(pl.Int64)
        return Typed(node, Type.NUMBER, self._scope.add(counts))

    def _aggregated(self, node: Node, function: str, value: Typed, aggregate: Aggregate) -> Typed:
        is_row_value = function in ("min", "max", "first", "last", "mode")

        def reduce(operands: list[pl.Expr]) -> pl.Expr:
            if function == "sum":  # A sum of whole numbers could overflow.
                operands = [operands[0].cast(pl.Float64)]
            series = self._reduced(node, replace(value, expr=operands[0]), aggregate)
            if function == "sum":
                series = series.fill_null(0)
            if series.dtype.is_float() and (is_row_value or function == "sum"):
                # Tables hold whole numbers as floats, but 15 casualties should not read 15.0.
                cells = self._by_row.values(replace(value, expr=operands[0]))
                is_whole = (cells == cells.floor()).all() and (series.abs() < _LARGEST_EXACT).all()
                if is_whole:
                    return self._scope.add(series.cast(pl.Int64))
            if series.dtype.is_float() and not is_row_value:
                series = series.round_sig_figs(14)  # So that 0.1 + 0.2 meets "<= 0.3".
            return self._scope.add(series)

        result = replace(chosen_from(node, [value], reduce), column=None)
        return result if is_row_value else replace(result, period="")

    def _reduced(self, node: Node, value: Typed, aggregate: Aggregate) -> pl.Series:
        """Return the aggregate of a value on each line, with null for a group that has no value."""
        if value.type is Type.LIST:
            raise value.node.error(f"{value.described}, so it cannot be summarised.")
        values = self._by_row.values(value).gather(self._rows)
        is_used = values.is_finite() if values.dtype.is_float() else values.is_not_null()
        if node.clauses:
            condition = self._by_row.condition(node.clauses[-2])
            is_used &= self._by_row.values(condition).gather(self._rows)
        frame = pl.DataFrame({"group": self._groups, "value": values}).filter(is_used)
        checkpoint()
        found = frame.group_by("group").agg(aggregate(pl.col("value")))
        lines = pl.DataFrame({"group": pl.int_range(self._count, eager=True)})
        lines = lines.cast(self._groups.dtype).join(found, "group", "left", maintain_order="left")
        if node.word in ("first", "last"):  # The line for all rows needs the file's order.
            frame = frame[self._rows.filter(is_used).arg_sort()]
        overall = frame.select(aggregate(pl.col("value")))
        return pl.concat([lines.select("value"), overall], how="vertical_relaxed").to_series()
