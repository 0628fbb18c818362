"""Comparing two values, or a value and a list, once their types are known to agree."""

import operator
import re
import sys
from collections.abc import Callable, Sequence

import polars as pl

from densiscope.expressions import literals, text_order
from densiscope.expressions.scope import Scope
from densiscope.expressions.syntax_tree import Form, Node
from densiscope.expressions.typed_expression import DAY, PERIODS, Type, Typed, mismatch

_SIGNS: dict[str, Callable[[pl.Expr, pl.Expr], pl.Expr]] = {
    "=": operator.eq, "<>": operator.ne, "<=>": pl.Expr.eq_missing,
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
}  # fmt: skip
_EQUALITIES = ("=", "<>", "<=>")
_CLOCK = re.compile(r"\s*\d\d?:\d\d(:[\d.,]+)? ?([ap]m)?\s*", re.IGNORECASE)


def compare(scope: Scope, node: Node, sign: str, left: Typed, right: Typed) -> pl.Expr:
    """A comparison such as `left < right`. Raises `ExpressionError` if it has no clear meaning."""
    _refuse_slips(scope, node, sign, left, right)
    for one, other in ((left, right), (right, left)):
        is_text = other.type is Type.TEXT and other.literal is None
        is_ordered = is_text and one.literal and sign not in _EQUALITIES
        if is_ordered and (keys := text_order.sort_keys(scope, node, other, one)):
            return _SIGNS[sign](*(keys if other is left else keys[::-1]))
        if one.literal == "" and sign in ("=", "<>") and other.is_column:  # An empty cell is a gap.
            return other.expr.is_null() if sign == "=" else other.expr.is_not_null()
    return _SIGNS[sign](*_on_one_scale(scope, node, left, right))


def is_among(scope: Scope, node: Node, value: Typed, items: Sequence[Typed]) -> pl.Expr:
    """Whether a value equals any item of a list."""
    # A long list of plain values is looked up at once, and not compared item by item.
    if value.is_column and all(item.literal and item.type is value.type for item in items):
        if value.type is Type.TEXT:
            return value.expr.is_in([literals.as_cell(str(item.literal)) for item in items])
        if scope.evaluate(value.expr).dtype == pl.Float64:
            numbers = [literals.read_like(scope, item, value).expr for item in items]
            return value.expr.is_in(pl.select(pl.concat_list(numbers)).item().cast(float).implode())
    return pl.any_horizontal(compare(scope, node, "=", value, item) for item in items)


def of_one_type(scope: Scope, node: Node, values: Sequence[Typed]) -> list[Typed]:
    """Values that stand in for each other, such as the results of a CASE, in a common type."""
    known = [value for value in values if value.type is not Type.NULL]
    if not known:
        return list(values)
    model = min(known, key=lambda value: (value.literal is not None, value.type is not Type.TEXT))
    values = [literals.in_seconds(literals.read_like(scope, value, model)) for value in values]
    other = next((value for value in values if value.type not in (model.type, Type.NULL)), None)
    if other is None:
        return values
    numbers = [number for value in values if (number := value.as_number())]
    if len(numbers) < len(values):
        raise mismatch(node, model, other, "mixed")
    return numbers


def _on_one_scale(scope: Scope, node: Node, left: Typed, right: Typed) -> tuple[pl.Expr, pl.Expr]:
    """The two sides of a comparison, as expressions that polars compares without coercion."""
    left, right = _clock_if_wanted(scope, left, right), _clock_if_wanted(scope, right, left)
    if left.literal is None or (right.literal is not None and left.type is not Type.TEXT):
        right = literals.read_like(scope, right, left)
    else:
        left = literals.read_like(scope, left, right)
    types = {left.type, right.type}
    if types == {Type.TIME}:
        return _comparable_times(_timed_if(scope, left, right), _timed_if(scope, right, left))
    if types == {Type.NUMBER} and any(side.magnitude is not None for side in (left, right)):
        # A calculation's rounding error must not decide a tie, as in 1.1 - 0.8 = 0.3.
        slack = sys.float_info.epsilon * (left.error_scale + right.error_scale)
        is_tie = (left.expr - right.expr).abs() <= slack.clip(0, 0.5)  # Whole numbers are exact.
        return pl.when(is_tie).then(right.expr).otherwise(left.expr), right.expr
    if (len(types) == 1 or Type.NULL in types) and Type.LIST not in types:
        return literals.in_seconds(left).expr, literals.in_seconds(right).expr
    if Type.TRUTH in types:
        other = right if left.type is Type.TRUTH else left
        is_share = other.type is Type.NUMBER and scope.evaluate(other.expr.is_between(0, 1)).all()
        if not is_share:
            raise mismatch(node, left, right, "compared")
    if types == {Type.TIME, Type.DURATION} or not (
        (first := left.as_number()) and (second := right.as_number())
    ):
        if types == {Type.NUMBER, Type.DURATION} and _is_zero(left, right):
            return literals.in_seconds(left).expr, literals.in_seconds(right).expr
        raise mismatch(node, left, right, "compared")
    return first.expr, second.expr


def _is_zero(*values: Typed) -> bool:
    return any(value.literal and not value.literal.strip("+-0.") for value in values)


def _clock_if_wanted(scope: Scope, value: Typed, other: Typed) -> Typed:
    """A time beside a time of day, such as '09:30', stands for its own time of day."""
    is_clock = (other.node.form, other.node.word) == (Form.CALL, "time")
    if value.type is not Type.TIME or not (is_clock or _CLOCK.fullmatch(other.literal or "")):
        return value
    value = scope.with_time_of_day(value)
    if value.period:
        return value
    since_midnight = value.expr - value.expr.dt.truncate(DAY)
    return Typed(value.node, Type.DURATION, since_midnight.dt.total_microseconds() / 1e6)


def _timed_if(scope: Scope, value: Typed, other: Typed) -> Typed:
    """Beside a date with a time, a column of dates gains the time of day of its clock column."""
    return value if other.period else scope.with_time_of_day(value)


def _comparable_times(left: Typed, right: Typed) -> tuple[pl.Expr, pl.Expr]:
    """A date stands for its whole day. A literal with no zone is on the file's own clock."""
    sides = [(left, right), (right, left)]
    periods = [one.period for one, other in sides if one.is_constant or not other.is_constant]
    if period := max(filter(None, periods), key=PERIODS.index, default=""):
        return left.expr.dt.truncate(period), right.expr.dt.truncate(period)
    if any(side.is_constant and not side.in_utc for side in (left, right)):
        return left.expr, right.expr
    return left.instant, right.instant


def _refuse_slips(scope: Scope, node: Node, sign: str, left: Typed, right: Typed) -> None:
    """Refuse comparisons that are valid SQL, but give the same answer for every row by mistake."""
    if sign != "<=>" and "null" in (
        side.node.word for side in (left, right) if side.node.form is Form.KEYWORD
    ):
        raise node.error(
            f"In {node.excerpt}, nothing can equal NULL. To find empty cells, write IS NULL or "
            "IS NOT NULL."
        )
    if left.is_constant and right.is_constant and left.literal != right.literal:
        for side in (left, right):
            refuse_quoted_name(scope, side)


def refuse_quoted_name(scope: Scope, value: Typed) -> None:
    """Refuse a literal that was surely meant as a column, such as 'Unit price' or 2020."""
    text = (value.literal or "").casefold()
    for name in scope.table.columns:
        if name.casefold() == text:
            raise value.node.error(
                f'{value.described}. For the column, use double quotes: "{name}".'
            )
