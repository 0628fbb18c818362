"""Reading a literal as the values beside it are read: '15/02/2024', 'yes', '$1,200' or 90min."""

import re
import unicodedata
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import polars as pl

from densiscope.api import InputError, Kind, Parameter
from densiscope.columns.cell_samples import sample_of
from densiscope.columns.kinds import TRUTH
from densiscope.columns.name_hints import unit_in
from densiscope.columns.time_texts import DATE_ORDERS, are_months, parse_durations, parse_times
from densiscope.columns.units import has_unit, parse_in_unit
from densiscope.columns.values import comparable, in_one_spelling, read_as_cells
from densiscope.expressions.scope import ZONE, Scope
from densiscope.expressions.syntax_tree import Form, Node
from densiscope.expressions.typed_expression import DAY, MONTH, YEAR, Type, Typed

_PLAIN_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE | re.ASCII)
_AMOUNT = re.compile(
    r"(?P<sign>[-+]?)(?P<before>[^\d.,+-]*)(?P<late_sign>[-+]?)"
    r"(?P<digits>[\d.,' ]*\d(?:[eE][-+]?\d+)?)(?P<after>\D*)",
    re.ASCII,
)
_LENGTH_OF_TIME = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)) ?([^\W\d_]+)[ ,]*")
_MONTHS_IN = {"mo": 1, "mon": 1, "month": 1, "q": 3, "quarter": 3, "y": 12, "yr": 12, "year": 12}
_DISTANCE = Parameter("It", float, is_distance=True)
_MEAN_MONTH_SECONDS = 365.25 / 12 * 86400


def number_literal(node: Node, digits: str) -> Typed:
    """A number. A whole one stays exact, so that long ids are told apart."""
    whole = re.fullmatch(r"([-+]?\d{1,37})(\.0*)?", digits)
    value = int(whole[1]) if whole else float(digits)
    return Typed(node, Type.NUMBER, pl.lit(value), literal=digits)


def text_literal(node: Node, text: str) -> Typed:
    return Typed(node, Type.TEXT, pl.lit(in_one_spelling(text)), literal=text)


def as_cell(text: str) -> str:
    """Text in the form that a column's cells are compared in."""
    return in_one_spelling(text.strip())


def read_like(scope: Scope, value: Typed, model: Typed) -> Typed:
    """A literal, read as a value of the model's type. Any other value is returned as it is."""
    if value.literal is None or model.type in (Type.NULL, Type.LIST):
        return value
    node, text = value.node, value.literal.strip()
    is_number = value.type is Type.NUMBER
    if model.type is Type.TEXT:
        if is_number:
            return _code(scope, value, model)
        return replace(value, expr=pl.lit(as_cell(text))) if model.is_column else value
    if model.type is Type.NUMBER:
        found = _number(scope, value, model)
        example = "a plain number, such as 1200.5"
    elif model.type is Type.TRUTH:
        found = value if is_number else _truth(scope, node, text, model)
        example = "true or false"
    elif model.type is Type.DURATION:
        found = value if is_number else duration(scope, node, text)
        example = "one such as '90 min' or '1:30:00'"
    else:
        found = time(scope, node, text, model)
        example = "one such as '2024-01-31' or '2024-01-31 14:30'"
    if found is None and model.number is not None and _PLAIN_NUMBER.fullmatch(text):
        found = number_literal(node, text)
    if found is None:
        advice = f"Write {example}."
        if node.form is Form.TEXT and text in scope.table.columns:
            advice = "A column's name goes in double quotes."
        raise node.error(f"{model.described}, and {node.excerpt} cannot be read as that. {advice}")
    return found


def time(scope: Scope, node: Node, text: str, model: Typed | None = None) -> Typed | None:
    """A moment, or a whole day, month or year. None if the text is none of those."""
    if whole := _month_or_year(text):
        return Typed(node, Type.TIME, pl.lit(whole[0]), period=whole[1])
    compact = r"[12]\d{7}" if model and model.number is not None else r"[12]\d{7}(\d{4}|\d{6})?"
    if _PLAIN_NUMBER.fullmatch(text) and not re.fullmatch(compact, text):
        return None
    if re.fullmatch(r"\d{12}|\d{14}", text):  # Such as 202401311430.
        text = f"{text[:8]}T{text[8:]}"
    order = scope.table.columns[model.column].date_order if model and model.column else ""
    if not (found := _iso_time(text) or _spelt_time(node, text, order)):
        return None
    clock, utc = found
    has_clock = re.search(r"\d:\d|\d[Tt]\d|^\d{4}-\d\d-\d\d \d", text)
    in_utc = None if utc is None else lambda: pl.lit(utc)
    return Typed(node, Type.TIME, pl.lit(clock), in_utc=in_utc, period="" if has_clock else DAY)


def duration(scope: Scope, node: Node, text: str) -> Typed | None:
    """A length of time such as 1:30:00 or "1 h 30 min", or a time of day. None for other text."""
    text = text.strip().lower()
    if ":" in text:
        seconds = parse_durations(pl.Series([text]))[0]
        return None if seconds is None else Typed(node, Type.DURATION, pl.lit(seconds))
    if not text or _LENGTH_OF_TIME.sub("", text):
        return None
    seconds, months = 0.0, 0.0
    for amount, unit in _LENGTH_OF_TIME.findall(text):
        singular = unit.removesuffix("s") if len(unit) > 2 else unit
        if singular in _MONTHS_IN:
            months += float(amount) * _MONTHS_IN[singular]
        elif (part := _converted(amount, "min" if unit == "m" else unit, "s")) is not None:
            seconds += part
        else:
            return None
    seconds += (months - int(months)) * _MEAN_MONTH_SECONDS
    return Typed(node, Type.DURATION, pl.lit(seconds), months=int(months))


def in_seconds(value: Typed) -> Typed:
    """A duration with its calendar months, if it has any, as seconds at their mean length."""
    if not value.months:
        return value
    return replace(value, expr=value.expr + value.months * _MEAN_MONTH_SECONDS, months=0)


def _month_or_year(text: str) -> tuple[datetime, str] | None:
    if re.fullmatch(r"[12]\d{3}年?", text):
        return datetime(int(text[:4]), 1, 1), YEAR
    if are_months(pl.Series([text]))[0]:
        start = _spelt_in(text, "ymd")
        return (start[0], MONTH) if start else None
    return None


def _iso_time(text: str) -> tuple[datetime, datetime | None] | None:
    """The clock and, if a zone is given, the time in UTC."""
    if "W" in text.upper():  # Python would take a whole week for its Monday.
        return None
    try:
        moment = datetime.fromisoformat(text.upper())
        utc = moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else None
    except (ValueError, OverflowError):
        return None
    return moment.replace(tzinfo=None), utc


def _spelt_time(node: Node, text: str, own_order: str) -> tuple[datetime, datetime | None] | None:
    """A date in the column's own order of day and month, or else in one that leaves no doubt."""
    if own_order in ("dmy", "mdy") or re.match(r"\d\d?\.\d\d?\.\d{4}", text):
        # Nobody writes the month first between points.
        orders = [own_order if own_order in ("dmy", "mdy") else "dmy"]
    else:
        orders = [own_order] if own_order and _spelt_in(text, own_order) else list(DATE_ORDERS)
    if re.search(r"[^\W\d_]{3}", text.partition(":")[0]) and not _spelt_in(text, orders[0]):
        orders = ["dmy", "mdy"]  # A month's name leaves no doubt.
    readings = {reading for order in orders if (reading := _spelt_in(text, order))}
    if len(readings) > 1:
        raise node.error(
            f"The date {node.excerpt} can be read in several orders. Write the year first, as in "
            "'2024-01-31'."
        )
    if not readings:
        return None
    clock, utc = readings.pop()
    return clock, utc if re.search(ZONE, text) else None


def _spelt_in(text: str, order: str) -> tuple[datetime, datetime] | None:
    clock, utc = (times[0] for times in parse_times(pl.Series([text]), order))
    return None if clock is None else (clock, utc)


def _truth(scope: Scope, node: Node, text: str, model: Typed) -> Typed | None:
    value: float | None = (TRUTH | {"1": 1.0, "0": 0.0}).get(text.lower())
    name = model.column
    if value is None and name and scope.table.cells[name].dtype == pl.String:
        value = comparable(read_as_cells(scope.table, name, [text]), name)[0]
    return None if value is None else Typed(node, Type.TRUTH, pl.lit(bool(value)))


def _code(scope: Scope, value: Typed, model: Typed) -> Typed:
    """A number beside text, as the code that was typed. 501 also finds a code written 00501."""
    typed, texts = str(value.literal), scope.evaluate(model.expr)
    if not model.is_constant and not (texts == typed).any():
        is_digits = texts.str.contains(r"\d")
        if is_digits.count() and not is_digits.any():
            return value  # These are words, so the types do not agree.
        whole = re.escape(typed.removesuffix(".0"))
        typed = texts.filter(texts.str.contains(rf"^0*{whole}(\.0+)?$")).first() or typed  # type: ignore[assignment]
    return Typed(value.node, Type.TEXT, pl.lit(typed))


def _number(scope: Scope, value: Typed, model: Typed) -> Typed | None:
    node, text, name = value.node, str(value.literal).strip(), model.column
    if value.type is Type.NUMBER:
        if node.form is not Form.NUMBER:
            return value
        found: Typed | None = value
    elif name and scope.table.columns[name].kind is Kind.NUMBER:
        digits = _digits_as_cells(scope, text, name)
        found = None if digits is None else number_literal(node, digits)
    else:
        found = number_literal(node, text) if _PLAIN_NUMBER.fullmatch(text) else None
    if found is None and text.lower() in TRUTH and is_zero_or_one(scope, model):
        return Typed(node, Type.NUMBER, pl.lit(TRUTH[text.lower()]))
    if found and _is_float32(scope, model, str(found.literal)):
        with np.errstate(over="ignore"):  # Its cell 0.1 is not the float64 0.1.
            return Typed(node, Type.NUMBER, pl.lit(float(np.float32(str(found.literal)))))
    return found


def _is_float32(scope: Scope, value: Typed, digits: str) -> bool:
    """Whether a number that is compared with `value` must be rounded as a Float32 cell is.

    That is so beside a Float32 column. It is also so beside a value such as abs(column), if that
    holds the very Float32 that is written with these digits, and not their float64.
    """
    cells = scope.table.cells
    if value.is_column and value.column and cells[value.column].dtype == pl.Float32:
        return True
    number = float(digits)
    if value.is_constant or number.is_integer() or pl.Float32 not in cells.dtypes:
        return False
    with np.errstate(over="ignore"):
        single = np.float32(digits)
    if float(str(single)) != number or float(single) == number:
        return False
    values = scope.evaluate(value.expr.cast(pl.Float64))
    return bool((values == float(single)).any() and not (values == number).any())


def is_zero_or_one(scope: Scope, value: Typed) -> bool:
    """Whether a number is 0, 1 or empty in every row, and so can stand for false or true."""
    return bool(scope.evaluate((value.expr == 0) | (value.expr == 1)).all())


def _digits_as_cells(scope: Scope, text: str, name: str) -> str | None:
    """A number in plain digits, from text with the column's own marks, currency or unit."""
    table = scope.table
    cells, examples = table.cells[name], list[tuple[str, float]]()
    if cells.dtype == pl.String and name in table.numbers:
        numbers = table.numbers[name]
        same = numbers.filter(cells == text).drop_nulls()
        if len(same) and not text.isdecimal():  # Whatever the reader made of such a cell.
            return repr(same[0])
        pairs = zip(sample_of(cells), sample_of(numbers), strict=True)
        examples = [(cell, number) for cell, number in pairs if number is not None]
    if not (amount := _amount_in(text)):
        return None
    mark = _decimal_mark(examples) or str(table.options.get("decimal") or ".")
    digits = _plain_digits(amount["digits"], mark)
    if digits is None:
        return None
    digits, unit = (amount["sign"] or amount["late_sign"]) + digits, _unit_of(amount)
    own_units = [_unit_of(found) for cell, _ in examples if (found := _amount_in(cell))]
    if not unit or unit in own_units or not cells.count():
        return digits
    own_unit = table.columns[name].unit or max(own_units, default="") or unit_in(name)
    if unit == own_unit or (len(unit) == 1 and not unit.isalnum() and unit in name):
        return digits
    converted = _converted(digits, unit, own_unit)
    return None if converted is None else repr(converted)


def amount_and_unit(text: str, mark: str) -> tuple[float, str] | None:
    """The number and the unit in a text such as $1,200 or 15%, under the given decimal mark."""
    if not (amount := _amount_in(text)) or not (digits := _plain_digits(amount["digits"], mark)):
        return None
    return float((amount["sign"] or amount["late_sign"]) + digits), _unit_of(amount)


def _amount_in(text: str) -> re.Match[str] | None:
    return _AMOUNT.fullmatch(unicodedata.normalize("NFKC", text).strip().replace("−", "-"))


def _unit_of(amount: re.Match[str]) -> str:
    return amount["before"].strip() + amount["after"].strip()


def _decimal_mark(examples: list[tuple[str, float]]) -> str:
    """The decimal mark that some cells and their numbers show, or "" if they show none."""
    for cell, number in examples:
        if amount := _amount_in(cell):
            readings = {mark: _plain_digits(amount["digits"], mark) for mark in ".,"}
            fitting = [
                m for m, digits in readings.items() if digits and float(digits) == abs(number)
            ]
            if len(fitting) == 1:
                return fitting[0]
    return ""


def _plain_digits(digits: str, mark: str) -> str | None:
    """The digits without marks between thousands, and with a point for the decimal mark."""
    other, digits = "," if mark == "." else ".", digits.strip()
    if re.fullmatch(
        rf"[1-9]\d{{0,2}}([{other}' ]\d\d\d?)*[{other}' ]\d{{3}}([{mark}]\d*)?", digits
    ):
        digits = re.sub(f"[{other}' ]", "", digits)
    digits = digits.replace(mark, ".")
    return digits if _PLAIN_NUMBER.fullmatch(digits) else None


def _converted(digits: str, unit: str, wanted: str) -> float | None:
    """An amount in another unit of length or time, or None if it cannot be converted."""
    given = f"{Decimal(digits).copy_abs()} {unit}"
    if not has_unit(given):
        return None
    try:
        size = float(parse_in_unit(_DISTANCE, given, wanted) or 0)
    except InputError:
        return None
    return -size if digits.startswith("-") else size
