"""Ordering a column of text by the numbers in it, where the alphabet would put 9 after 10."""

import re

import polars as pl

from densiscope.api import Table
from densiscope.expressions.literals import amount_and_unit
from densiscope.expressions.scope import Scope
from densiscope.expressions.syntax_tree import Form, Node
from densiscope.expressions.typed_expression import Type, Typed

_CODE_DIGITS = 40
_CODE = r"^\d+(\D.*)?$"


def sort_keys(
    scope: Scope, node: Node, texts: Typed, limit: Typed
) -> tuple[pl.Expr, pl.Expr] | None:
    """The keys by which `<` and `>` compare text with a literal, or None to go by the alphabet."""
    is_quoted = limit.type is Type.TEXT and limit.node.form is not Form.UNQUOTED
    if is_quoted and re.fullmatch(r"[^\W\d].*|[\d.]*", str(limit.literal)):
        return None
    if amounts := _as_amounts(scope, texts, limit):
        return amounts
    if is_quoted:
        return None
    others = scope.evaluate(texts.expr.filter(~texts.expr.str.contains(_CODE)))
    if len(others):
        value = f"the number {limit.node.excerpt}" if limit.type is Type.NUMBER else limit.literal
        raise node.error(
            f"In {node.excerpt}, {texts.described} such as {others[0]!r}, so it cannot be compared "
            f"with {value}. To go by the alphabet, use single quotes."
        )
    if not re.fullmatch(r"\d+([.]\d+|[A-Z]\w*|[a-f])?", str(limit.literal)):
        raise node.error(f"Codes cannot be compared with {limit.node.excerpt}, only with digits.")
    return _code_key(texts.expr), _code_key(pl.lit(limit.literal))


def _as_amounts(scope: Scope, texts: Typed, limit: Typed) -> tuple[pl.Expr, pl.Expr] | None:
    """Both sides as numbers, if the texts are amounts in one unit, such as 5% or $1,200."""
    cells = scope.evaluate(texts.expr).drop_nulls().unique()
    cells = cells.filter(~cells.str.contains(Table.MISSING))
    if cells.str.contains(r"^\d+[A-Z]?$|^[A-Z]-?\d+$").all():  # These are codes.
        return None
    for mark in ".,":
        wanted = amount_and_unit(str(limit.literal), "." if limit.type is Type.NUMBER else mark)
        numbers, units = {}, set()
        for cell in cells:
            if not (amount := amount_and_unit(cell, mark)):
                break
            numbers[cell] = amount[0]
            units.add(amount[1])
        if wanted and len(numbers) == len(cells) and len(units) == 1 and wanted[1] in ("", *units):
            values = texts.expr.replace_strict(numbers, default=None, return_dtype=pl.Float64)
            return values, pl.lit(wanted[0])
    return None


def _code_key(codes: pl.Expr) -> pl.Expr:
    """A key that puts codes in the order of their numbers: 99, 104, 104A, 105."""
    return codes.str.extract(r"^(\d+)").str.zfill(_CODE_DIGITS) + codes.str.replace(r"^\d+", "")
