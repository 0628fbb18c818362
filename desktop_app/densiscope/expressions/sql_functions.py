"""Calls and casts. The arguments' types are checked here, and polars' SQL does the work."""

import re
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from densiscope.columns.values import texts_of
from densiscope.expressions import literals
from densiscope.expressions.cloud_functions import CLOUD_FUNCTIONS, call_on_cloud
from densiscope.expressions.comparisons import compare, of_one_type
from densiscope.expressions.scope import Scope
from densiscope.expressions.syntax_tree import Node
from densiscope.expressions.typed_expression import Type, Typed, chosen_from

Piece = str | Typed
"""One of SQL's keywords or brackets, or a value."""

_N, _T, _W = Type.NUMBER, Type.TEXT, Type.TIME
# The types of the arguments. The last one repeats, and None is any type. A function that is not
# listed here is left for polars to check.
_SIGNATURES: dict[str, tuple[Type | None, ...]] = {
    name: types
    for names, types in {
        """abs acos acosd asin asind atan atan2 atan2d atand cbrt ceil ceiling chr corr cos cosd cot
        cotd covar covar_pop covar_samp degrees div erf erfc exp floor ln log log10 log1p log2
        make_date mod pow power radians round sign sin sind sqrt stddev stddev_samp stdev stdev_samp
        sum tan tand total trunc truncate var var_samp variance avg median quantile_cont
        quantile_disc""": (_N,),
        """bit_length char_length character_length ends_with initcap length lower ltrim normalize
        octet_length regexp_like replace reverse rtrim starts_with string_to_array strpos strptime
        trim try_strptime upper""": (_T,),
        "left right repeat substr substring": (_T, _N),
        "lpad rpad regexp_extract regexp_replace regexp_substr split_part": (_T, None),
        "day dayofmonth dayofweek dayofyear hour minute month quarter second week year": (_W,),
        "strftime": (_W, _T),
        "date_diff datediff date_part date_trunc": (_T, _W),
    }.items()
    for name in names.split()
}
# These give a value of their first argument's kind, such as a time for the latest of some times.
_OF_ANY_ORDERED = {"avg", "median", "quantile_cont", "quantile_disc", "max", "min"}
_OF_ANY = {"any_value", "first", "first_value", "last", "last_value", "lag", "lead", "nth_value"}
_OF_LENGTHS = {"abs", "sum", "total", "round", "floor", "ceil", "ceiling", "stddev"}
_CHOICES = {"coalesce", "ifnull", "greatest", "least"}
_JOINS = {"concat", "concat_ws"}
_CONVERSIONS = {"date": "date", "time": "time", "timestamp": "timestamp", "datetime": "timestamp"}
_ROLLING = {"rolling_mean": "avg"} | {f"rolling_{n}": n for n in ("avg", "sum", "min", "max")}
_CLOCK_PARTS = {"hour", "minute", "second"}
_REFUSED = {"columns", "unnest", "generate_series", "range"}
_TEXT_TYPES = re.compile(r"text|string|n?(var)?char|character")


def call(scope: Scope, node: Node, arguments: Sequence[Piece], clauses: Sequence[Piece]) -> Typed:
    """A function's result. Without OVER, an aggregate such as avg is taken over all the rows."""
    name = "avg" if node.word == "mean" else node.word
    keywords = [each for each in arguments if isinstance(each, str)]  # DISTINCT, * or NFC
    values = [each for each in arguments if isinstance(each, Typed)]
    if name in _REFUSED or not re.fullmatch(r"[a-z]\w*", name, re.ASCII):
        raise node.error(f"There is no function {name}.")
    if name == "log" and len(values) == 1:
        raise node.error("log could have any base. Write ln, log10 or log2.")
    if name in _CONVERSIONS and len(values) == 1:
        return cast(scope, node, values[0], _CONVERSIONS[name])
    if name in CLOUD_FUNCTIONS:
        return call_on_cloud(scope, node, values)
    if name in _ROLLING:
        return _rolling(scope, node, values, clauses)
    if "rows" in clauses and "order" not in clauses:  # polars needs an order: use the table's.
        place, row = clauses.index("rows"), pl.int_range(len(scope.table), eager=True)
        order = "order", "by", Typed(node, Type.NUMBER, scope.add(row))
        clauses = [*clauses[:place], *order, *clauses[place:]]
    if name == "nullif" and len(values) == 2:
        is_equal = compare(scope, node, "=", *values).fill_null(False)
        return chosen_from(node, values[:1], lambda each: pl.when(~is_equal).then(each[0]))

    def run(operands: Sequence[pl.Expr]) -> Typed:
        listed: list[str | pl.Expr] = [each for operand in operands for each in (",", operand)][1:]
        if keywords:
            listed = [*listed, ",", *keywords] if name == "normalize" else [*keywords, *listed]
        tail = [each if isinstance(each, str) else each.instant for each in clauses]
        per_row = bool(clauses) or name in ("count", "sum", "total", "random")
        return scope.by_sql(node, [f"{name}(", *listed, ")", *tail], per_row=per_row)

    if name in _CHOICES and values:
        values = of_one_type(scope, node, values)
        return chosen_from(node, values, lambda operands: run(operands).expr)
    if values and _keeps_meaning(name, values[0]):
        first, rest = literals.in_seconds(values[0]), [value.expr for value in values[1:]]
        if name in ("lag", "lead") and len(values) == 3:
            first, default = of_one_type(scope, node, [first, values[2]])
            return chosen_from(node, [first, default], lambda e: run([e[0], rest[0], e[1]]).expr)
        result = chosen_from(node, [first], lambda operands: run([*operands, *rest]).expr)
        return replace(result, period="") if name in _OF_ANY_ORDERED - {"min", "max"} else result
    if name in _JOINS:
        return run([spelt_out(scope, value).expr for value in values])
    if name in _SIGNATURES:
        types = _SIGNATURES[name]
        values = [
            _argument(scope, node, value, types[min(place, len(types) - 1)])
            for place, value in enumerate(values)
        ]
    is_about_instants = name == "date_part" and any(v.literal == "epoch" for v in values)
    return run([value.instant if is_about_instants else value.expr for value in values])


def cast(scope: Scope, node: Node, value: Typed, target: str, *, is_strict: bool = True) -> Typed:
    """CAST(value AS target), where `target` is a type in SQL's words."""
    if _TEXT_TYPES.match(target):
        return replace(spelt_out(scope, value), node=node, literal=None)
    operand = value.expr
    if target.startswith(("date", "timestamp")):
        if value.literal is not None:
            value = literals.time(scope, value.node, value.literal.strip()) or value
        if value.type is Type.TIME and target != "date":
            return replace(value, node=node, period="")
        if value.type not in (Type.TIME, Type.TEXT, Type.NULL):
            raise node.error(f"{value.described}, so it cannot be made a date.")
        operand = value.expr
    elif target.startswith(("time", "interval")):
        if value.literal is not None:
            value = literals.duration(scope, value.node, value.literal) or value
        if value.type is Type.DURATION:
            return replace(value, node=node)
        if value.type is Type.NUMBER:
            raise node.error(f"{value.described}. Multiply it by a unit, such as INTERVAL '1 min'.")
    elif value.number is not None:
        operand = value.number
    elif value.type is Type.TIME:
        operand = value.instant.dt.cast_time_unit("ms")
    return scope.by_sql(node, ["CAST(" if is_strict else "TRY_CAST(", operand, f"AS {target})"])


def in_time_zone(scope: Scope, node: Node, time: Typed, zone: Typed) -> Typed:
    """A time with a zone is shown on another zone's clock. A time without is taken to be in it."""
    time = _argument(scope, node, time, Type.TIME)
    if not time.in_utc:
        return scope.by_sql(node, [time.expr, "AT TIME ZONE", zone.expr])
    if zone.literal is None:
        raise zone.node.error("A time zone is a name in single quotes, such as 'Europe/Paris'.")
    utc = time.instant.dt.replace_time_zone("UTC")
    return scope.held(node, utc.dt.convert_time_zone(zone.literal))


def as_text(scope: Scope, node: Node, value: Typed) -> Typed:
    """A value for a pattern or a text function. A column of another type gives its cells' text."""
    if value.type in (Type.TEXT, Type.NULL):
        return value
    if value.literal is not None:
        return literals.text_literal(value.node, value.literal)
    if value.is_column and value.column:
        return Typed(value.node, Type.TEXT, scope.add(texts_of(scope.table, value.column)))
    raise node.error(f"In {node.excerpt}, {value.described}, and text is needed.")


def spelt_out(scope: Scope, value: Typed) -> Typed:
    """Any value as text. A whole number has no ".0", and keeps its cell's leading zeros."""
    if value.type is Type.TEXT:
        return value
    number = value.as_number() if value.type is not Type.TRUTH else None
    texts = (number or value).expr.cast(pl.String)
    if number:
        texts = texts.str.strip_suffix(".0")
    if number and value.is_column and value.column:
        cells = scope.add(texts_of(scope.table, value.column))
        texts = pl.when(cells.str.contains(r"^[0-9]+$")).then(cells).otherwise(texts)
    return Typed(value.node, Type.TEXT, texts)


def _rolling(scope: Scope, node: Node, values: Sequence[Typed], clauses: Sequence[Piece]) -> Typed:
    """An aggregate of each row and the rows before it, in the table's order or that of OVER."""
    is_given = len(values) == 2 and values[1].is_constant and values[1].type is Type.NUMBER
    length = scope.evaluate(values[1].expr)[0] if is_given else None
    if not length or length < 1 or length % 1:
        raise node.error(f"{node.word} takes a column and a number of rows: {node.word}(price, 7).")
    opening = clauses[:-1] if "over" in clauses else [*clauses, "over", "("]
    frame = "rows", "between", str(int(length) - 1), "preceding", "and", "current", "row", ")"
    return call(scope, replace(node, word=_ROLLING[node.word]), values[:1], [*opening, *frame])


def _keeps_meaning(name: str, value: Typed) -> bool:
    if name in _OF_LENGTHS:
        return value.type in (Type.NUMBER, Type.DURATION)
    if name in _OF_ANY_ORDERED - {"min", "max"}:
        return value.type in (Type.NUMBER, Type.DURATION, Type.TIME)
    return name in _OF_ANY or name in _OF_ANY_ORDERED


def _argument(scope: Scope, node: Node, value: Typed, wanted: Type | None) -> Typed:
    """A function's argument in the type that it takes."""
    if wanted is Type.TIME is value.type:
        return scope.with_time_of_day(value)
    if wanted is None or value.type in (wanted, Type.NULL):
        return value
    if wanted is Type.TEXT:
        return as_text(scope, node, value)
    found = value.as_number() if wanted is Type.NUMBER else None
    if wanted is Type.TIME and value.literal is not None:
        found = literals.time(scope, value.node, value.literal.strip())
    part = node.parts[0].word.lower() if node.word == "date_part" else node.word
    is_clock = wanted is Type.TIME and value.type is Type.DURATION and part in _CLOCK_PARTS
    if is_clock and scope.evaluate(value.expr.is_between(0, 86400, closed="left")).all():
        clock = (value.expr * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us"))
        found = Typed(value.node, Type.TIME, clock)
    if found is None:
        raise value.node.error(f"{node.word} needs {wanted.value}, and {value.described}.")
    return found
