"""The functions that read a point cloud's x, y and z without naming them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from densiscope.api import Array, InputError
from densiscope.columns.ground import find_ground, heights_above
from densiscope.expressions.parser import parse
from densiscope.expressions.scope import Scope
from densiscope.expressions.syntax_tree import Form, Node
from densiscope.expressions.typed_expression import Type, Typed


class _CloudFunction(NamedTuple):
    """`compute` takes the table, and then the flags of each of the `conditions`."""

    compute: Callable[..., Array]
    conditions: int
    usage: str


CLOUD_FUNCTIONS = {
    "height_above": _CloudFunction(
        heights_above, 1, "one condition, as in height_above(classification = 2)"
    ),
    "is_ground": _CloudFunction(find_ground, 0, "nothing in its brackets"),
}


def call_on_cloud(scope: Scope, node: Node, values: Sequence[Typed]) -> Typed:
    """Return the result of one of `CLOUD_FUNCTIONS`."""
    function = CLOUD_FUNCTIONS[node.word]
    if [value.type for value in values] != [Type.TRUTH] * function.conditions:
        raise node.error(f"{node.word} takes {function.usage}.")
    flags = (
        np.broadcast_to(scope.evaluate(value.expr).fill_null(False).to_numpy(), len(scope.table))
        for value in values
    )
    try:
        return scope.typed(node, pl.Series(function.compute(scope.table, *flags)))
    except InputError as error:
        raise node.error(str(error)) from None


def reads_position(source: str) -> bool:
    """Whether an expression calls any of `CLOUD_FUNCTIONS`."""
    nodes = parse(source).walk() if source.strip() else ()
    return any(node.form is Form.CALL and node.word in CLOUD_FUNCTIONS for node in nodes)
