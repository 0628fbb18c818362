"""Numbers and small marks, as a reader sees them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from densiscope.api import readable
from densiscope.picture.drawing.marks import stamp
from densiscope.picture.drawing.style import Mark
from densiscope.picture.layout.axis_ticks import ticks_between


@pytest.mark.parametrize(
    ("value", "text"),
    [
        *((4.9e6, "4,900,000"), (1998, "1998"), (9999.7, "10,000"), (-61_754, "-61,750")),
        *((2.5e-5, "0.000025"), (0.1 + 0.2, "0.3"), (-0.0, "0"), (100.0, "100")),
        *((1.5e-9, "1.5e-9"), (1e200, "1e200"), (-np.inf, "-infinity"), (np.nan, "not a number")),
    ],
)
def test_a_number_reads_as_people_write_it(value, text):
    assert readable(value) == readable(np.float64(value)) == text


@given(st.floats(-1e300, 1e300), st.integers(1, 15))
def test_a_number_keeps_the_digits_that_were_asked_for(value, digits):
    assert float(readable(value, digits).replace(",", "")) == float(f"{value:.{digits}g}")


@pytest.mark.parametrize(
    ("low", "high", "labels"),
    [
        (0, 1.5e9, ["0", "500 million", "1 billion", "1.5 billion"]),
        (4.18e6, 4.183e6, ["4,180,000", "4,181,000", "4,182,000", "4,183,000"]),
        (1990, 2020, ["1990", "2000", "2010", "2020"]),
        (0, 3.1e-5, ["0", "0.00001", "0.00002", "0.00003"]),
    ],
)
def test_an_axis_is_labelled_in_one_way_throughout(low, high, labels):
    assert [text for _, text in ticks_between(low, high, 280)] == labels


def test_a_noise_cross_is_symmetric_at_every_size():
    for size in range(1, 60):
        down, across, opacity = stamp(Mark.NOISE, size)
        grid = np.zeros((81, 81), int)
        grid[down + 40, across + 40] = opacity
        assert all(np.array_equal(grid, other) for other in (grid[::-1], grid[:, ::-1], grid.T))
