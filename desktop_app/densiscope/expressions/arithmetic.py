"""The operators + - * / // and %, on numbers, times and lengths of time."""

import operator
from dataclasses import replace

import polars as pl

from densiscope.expressions import literals
from densiscope.expressions.scope import Scope
from densiscope.expressions.syntax_tree import Node
from densiscope.expressions.typed_expression import DAY, Type, Typed, mismatch

_OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_VERBS = {"+": "added", "-": "subtracted", "*": "multiplied"}
_DAY_SECONDS = 86400


def signed(node: Node, value: Typed) -> Typed:
    """A value with + or - before it."""
    if value.type is not Type.DURATION:
        if not (number := value.as_number()):
            raise node.error(f"{value.described}, so it cannot have a sign.")
        value = number
    value = replace(value, node=node, literal=None)
    if node.word == "+":
        return value
    negative = None if value.number is None else -value.number
    return replace(value, expr=-value.expr, number=negative, months=-value.months)


def calculate(scope: Scope, node: Node, left: Typed, right: Typed) -> Typed:
    """`left` and `right` under the node's operator.

    A duration column and a Unix time count both as times and as plain numbers, and so does the
    result wherever both readings make sense.
    """
    left = _read_operand(scope, left, right)
    right = _read_operand(scope, right, left)
    first, second = left.as_number(), right.as_number()
    plain = _of_numbers(scope, node, first, second) if first and second else None
    if timed := _of_times(scope, node, left, right):
        return replace(timed, number=plain.expr) if plain else timed
    if plain is None:
        raise mismatch(node, left, right, _VERBS.get(node.word, "divided"))
    return plain


def _read_operand(scope: Scope, value: Typed, other: Typed) -> Typed:
    """A literal in quotes, as the time, the length of time or the number that it spells."""
    if value.literal is None or value.type is Type.NUMBER:
        return value
    node, text = value.node, value.literal.strip()
    if other.type is Type.NUMBER and other.column:
        return literals.read_like(scope, value, other)
    model = other if other.type is Type.TIME else None
    return literals.duration(scope, node, text) or literals.time(scope, node, text, model) or value


def _of_numbers(scope: Scope, node: Node, left: Typed, right: Typed) -> Typed:
    sign = node.word
    if sign in ("/", "//", "%"):  # A division by zero gives a missing value.
        right = replace(right, expr=pl.when(right.expr != 0).then(right.expr))
    if sign in ("%", "//"):  # SQL's rules for negative numbers are not Python's.
        return scope.by_sql(node, [left.expr, sign, right.expr])
    if sign in "+-":
        result = scope.held(node, _OPERATORS[sign](left.expr, right.expr))
        is_exact = scope.evaluate(result.expr).dtype.is_integer()
        magnitude = None if is_exact else left.error_scale + right.error_scale
        return replace(result, column=left.column or right.column, magnitude=magnitude)
    # A product of whole numbers could overflow.
    first, second = left.expr.cast(pl.Float64), right.expr.cast(pl.Float64)
    magnitude = left.error_scale * (right.error_scale if sign == "*" else 1 / second.abs())
    return replace(scope.held(node, _OPERATORS[sign](first, second)), magnitude=magnitude)


def _of_times(scope: Scope, node: Node, left: Typed, right: Typed) -> Typed | None:
    """The result if an operand is a time or a length of time, and the operation suits it."""
    sign = node.word
    if sign in "+*" and (right.type, left.type) in (
        (Type.TIME, Type.DURATION),
        (Type.TIME, Type.NUMBER),
        (Type.DURATION, Type.NUMBER),
    ):
        left, right = right, left
    match left.type, sign, right.type:
        case Type.TIME, "-", Type.TIME:
            are_instants = all(side.in_utc or not side.is_constant for side in (left, right))
            are_instants &= not (left.period or right.period)
            span = left.instant - right.instant if are_instants else left.expr - right.expr
            seconds = span.dt.total_microseconds() / 1e6
            days = seconds / _DAY_SECONDS if left.period == right.period == DAY else None
            return Typed(node, Type.DURATION, seconds, number=days)
        case Type.TIME, "+" | "-", Type.DURATION:
            return _shifted(scope, node, left, right)
        case Type.TIME, "+" | "-", Type.NUMBER if left.period == DAY:
            in_days = Typed(right.node, Type.DURATION, right.expr.cast(pl.Float64) * _DAY_SECONDS)
            return _shifted(scope, node, left, in_days)
        case Type.DURATION, "+" | "-", Type.DURATION:
            apply = _OPERATORS[sign]
            months = apply(left.months, right.months)
            return Typed(node, Type.DURATION, apply(left.expr, right.expr), months=months)
        case (Type.DURATION, "*" | "/", Type.NUMBER) | (Type.DURATION, "%", Type.DURATION):
            scaled = _of_numbers(scope, node, *map(literals.in_seconds, (left, right)))
            return Typed(node, Type.DURATION, scaled.expr)
        case Type.DURATION, "/" | "//", Type.DURATION:
            return _of_numbers(scope, node, *map(literals.in_seconds, (left, right)))
    return None


def _shifted(scope: Scope, node: Node, time: Typed, span: Typed) -> Typed:
    """A time with a length of time added or taken away. Months go by the calendar."""
    direction = -1 if node.word == "-" else 1

    def shift(times: pl.Expr) -> pl.Expr:
        if span.months:
            times = times.dt.offset_by(f"{direction * span.months}mo")
        microseconds = (span.expr * (direction * 1e6)).round().cast(pl.Int64, strict=False)
        return times.dt.cast_time_unit("us") + microseconds.cast(pl.Duration("us"))

    stays_a_day = time.period == DAY and scope.evaluate(span.expr % _DAY_SECONDS == 0).all()
    return Typed(
        node,
        Type.TIME,
        shift(time.expr),
        column=time.column,
        in_utc=(lambda: shift(time.instant)) if time.in_utc else None,
        period=DAY if stays_a_day else "",
    )
