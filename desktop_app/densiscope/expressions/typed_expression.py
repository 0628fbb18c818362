"""The parts of an expression after checking: each has a type and a polars expression."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum

import polars as pl

from densiscope.expressions.syntax_tree import ExpressionError, Form, Node

DAY, MONTH, YEAR = PERIODS = ("1d", "1mo", "1y")


class Type(Enum):
    """What an expression gives. The values are the words for it in a message."""

    NUMBER = "a number"
    TEXT = "text"
    TRUTH = "true or false"
    TIME = "a date or a time"
    DURATION = "a length of time"  # In seconds. A time of day is the time since midnight.
    LIST = "a list"
    NULL = "empty"


@dataclass(frozen=True)
class Typed:
    """A checked part of an expression. For a time, `expr` is the clock as the file wrote it."""

    node: Node
    type: Type
    expr: pl.Expr
    column: str | None = None
    """The column whose spelling and unit a literal beside this value is read in."""
    literal: str | None = None
    """The text as typed, if this is a literal that its neighbour may still give a meaning."""
    number: pl.Expr | None = None
    """The plain number that this may also be used as: a duration column's seconds, a Unix time's
    digits, or the days between two dates."""
    in_utc: Callable[[], pl.Expr] | None = None
    """For a time with a zone: gives the same moment in UTC."""
    period: str = ""
    """One of `PERIODS`, for a time that stands for a whole day, month or year."""
    months: int = 0
    """For an interval: the calendar months that it has besides its seconds."""
    magnitude: pl.Expr | None = None
    """For a calculated fraction: the size of the numbers that its rounding error comes from."""

    @property
    def is_column(self) -> bool:
        return self.node.form is Form.NAME and self.column is not None

    @property
    def is_constant(self) -> bool:
        return not self.expr.meta.root_names()

    @property
    def instant(self) -> pl.Expr:
        """A time in UTC. One with no zone counts as UTC."""
        return self.in_utc() if self.in_utc else self.expr

    @property
    def error_scale(self) -> pl.Expr:
        """A size to which this number's rounding error is proportional."""
        return self.expr.cast(pl.Float64).abs() if self.magnitude is None else self.magnitude

    @property
    def described(self) -> str:
        """A clause for a message, such as "price is a number"."""
        return f"{self.node.excerpt} is {self.type.value}"

    def as_number(self) -> "Typed | None":
        """This value as a plain number, or None if it cannot be used as one."""
        if self.type is Type.NUMBER:
            return self
        if self.type in (Type.TRUTH, Type.NULL):
            return Typed(self.node, Type.NUMBER, self.expr.cast(pl.Int64))
        return None if self.number is None else Typed(self.node, Type.NUMBER, self.number)


def chosen_from(
    node: Node, values: Sequence[Typed], choose: Callable[[list[pl.Expr]], pl.Expr]
) -> Typed:
    """The result of picking among values of one type, as CASE does. It keeps their meaning."""
    known = [value for value in values if value.type is not Type.NULL] or values
    result = Typed(
        node,
        known[0].type,
        choose([value.expr for value in values]),
        column=next((value.column for value in known if value.column), None),
        period=DAY if all(value.period == DAY for value in known) else "",
    )
    if any(value.in_utc for value in values):
        result = replace(result, in_utc=lambda: choose([value.instant for value in values]))
    if all(value.number is not None for value in known):
        numbers = [value.expr if value.number is None else value.number for value in values]
        result = replace(result, number=choose(numbers))
    return result


def mismatch(node: Node, left: Typed, right: Typed, verb: str) -> ExpressionError:
    """The error for two values whose types do not go together."""
    types, advice = {left.type, right.type}, ""
    if types == {Type.DURATION, Type.NUMBER} or (
        types == {Type.TIME, Type.NUMBER} and node.form is Form.OPERATOR
    ):
        advice = " Give the number a unit, as in '5 days'."
    return node.error(
        f"In {node.excerpt}, {left.described} and {right.described}, so they cannot be "
        f"{verb}.{advice}"
    )
