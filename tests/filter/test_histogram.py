"""The filter's histogram: a range of its bars gives exactly those bars' rows."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from densiscope.api import Table
from densiscope.columns.settling import settled
from densiscope.filter.filter_editing import with_range
from densiscope.filter.histogram import histogram_of

RNG = np.random.default_rng(0)
COLUMNS = {
    "floats": [*RNG.normal(0, 1e-3, 398), None, float("nan")],
    "outlier": [*RNG.random(399), 1e308],
    "long integers": [2**60 + 4096 * n for n in range(400)],
    "times": [datetime(2024, 3, 1) + timedelta(minutes=97 * n) for n in range(400)],
    "midnights": [datetime(2024, 3, 1) + timedelta(hours=6 * n) for n in range(400)],
    "dates": [(datetime(2024, 3, 1) + timedelta(days=n)).date() for n in range(400)],
    "spans": [timedelta(seconds=7.5 * n) for n in range(400)],
}


@pytest.mark.parametrize("name", COLUMNS)
def test_a_range_of_bars_keeps_just_their_rows(name):
    table = settled(Table.from_frame(pl.DataFrame({name: COLUMNS[name]})))
    whole = histogram_of(table, "", name)
    count = len(whole.counts)
    assert np.count_nonzero(whole.counts) > 20
    for first, last in ((0, 9), (12, 12), *((8, end) for end in range(14, 22)), (20, count - 1)):
        where = with_range(table, "", name, *whole.limits(first, last))
        is_chosen = (np.arange(count) >= first) & (np.arange(count) <= last)
        assert histogram_of(table, where, name).kept.tolist() == (whole.counts * is_chosen).tolist()


def test_a_half_typed_filter_keeps_every_bar():
    table = settled(Table.from_frame(pl.DataFrame({"x": RNG.random(50)})))
    assert histogram_of(table, "x >", "x").kept.sum() == 50
