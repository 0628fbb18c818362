"""Every query at magnitudes where float32, which filters the pairs, overflows or underflows."""

import numpy as np
import pytest

import densiscope
from densiscope.api import NormSpace
from densiscope.index.pair_chunks import joined
from support import forced

# Scaling by a power of two is exact. float32 ends at 2**128, and its squares at 2**64.
EXPONENTS = [-450, -150, -127, -70, -50, 57, 62, 64, 120, 124, 126, 127, 128, 130, 450]


def answers(index, unit):
    """The answer to each kind of query, by row, with distances in `unit`."""
    rows, by_row, radius = index.rows, index.points_by_row, 0.4 * unit
    is_third, values = rows % 3 == 0, (rows % 7).astype(np.int32)
    pairs, walk = joined(index.pairs_within(radius)), index.walk(4)
    found = {
        "counts": index.count_within(radius, 999)[by_row],
        "components": index.components(radius, is_third)[by_row],
        "lowest": index.lowest_within(radius, values, is_third)[by_row],
        "pairs": np.sort(rows[pairs.source] * len(rows) + rows[pairs.target]),
        "cover": index.pool(radius).cover(by_row)[by_row],
        "links": index.density_tree(4).links.distance / unit,
        "order": rows[walk.order],
    }
    for k, reach in ((1, radius), (1, np.inf), (6, np.inf)):
        near = index.nearest(k, among=is_third, radius=reach)
        found[f"nearest {k} {reach / unit}"] = np.where(near.points < 0, -1, rows[near.points])[
            by_row
        ]
    for min_samples in (4, 20):
        found[f"cores {min_samples}"] = index.core_distances(min_samples)[by_row] / unit
    return found


@pytest.mark.parametrize(
    ("kind", "p"),
    [
        *(("tree", p) for p in (1, 1.5, 2, 3, np.inf)),
        *((kind, 2) for kind in ("product", "bounded")),
    ],
)
def test_a_change_of_unit_changes_no_answer(kind, p):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(200, 3)) * (1, 1, 0.2) + rng.choice([-3, 0, 3], (200, 3)) * (1, 0, 1)
    with forced("scan") as build:
        expected = answers(build(NormSpace(points, p)), 1)
    with forced(kind) as build:
        for exponent in EXPONENTS:
            unit = 2.0**exponent
            for query, found in answers(build(NormSpace(points * unit, p)), unit).items():
                np.testing.assert_allclose(
                    found, expected[query], 1e-9, err_msg=f"{query} {exponent}"
                )


@pytest.mark.parametrize("unit", [1e37, 1e38, 1e39])
def test_chebyshev_keeps_its_nearest_border_points(unit):
    points = np.random.default_rng(0).normal(0, 3, (400, 2))
    given = {"metric": "chebyshev", "min_samples": 6, "border": "nearest"}
    with forced("tree"):
        plain = densiscope.cluster(points, eps=0.7, **given)
        huge = densiscope.cluster(points * unit, eps=0.7 * unit, **given)
    assert huge.labels.tolist() == plain.labels.tolist()
