"""A Float32 cell equals the number that it is shown as, also inside a function."""

import polars as pl
import pytest

import densiscope
from densiscope.api import EXCLUDED

CELLS = [0.3, -0.3, 0.1, 0.7, 0.30001]
ROWS = pl.DataFrame({"x": range(5), "f": pl.Series(CELLS, dtype=pl.Float32), "d": CELLS})


@pytest.mark.parametrize(
    "condition",
    [
        "abs({}) <= 0.3",
        "abs({}) = 0.3",
        "0.7 <= abs({})",
        "-{} >= -0.3",
        "coalesce({}, 0) > 0.3",
        "abs({}) IN (0.1, 0.3)",
        "abs({}) BETWEEN 0.1 AND 0.3",
        "greatest({}, 0.1) <= 0.3",
        "size_{} <= 0.3",
    ],
)
def test_float32_cells_meet_the_conditions_that_float64_cells_do(condition):
    def kept(name):
        derive = {f"size_{name}": f"abs({name})"}
        where = condition.format(name)
        result = densiscope.cluster(ROWS, columns=["x"], eps=1, derive=derive, where=where)
        return (result.labels != EXCLUDED).tolist()

    assert kept("f") == kept("d")
