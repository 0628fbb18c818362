"""What Height peaks refuses. Its results are tested with the goal that uses it."""

import numpy as np
import pytest

import densiscope
from densiscope.api import InputError


@pytest.mark.parametrize(("metric", "columns"), [("haversine", 2), ("cosine", 3)])
def test_points_on_a_sphere_are_not_taken_for_a_scan(metric, columns):
    points = np.random.default_rng(0).random((50, columns))
    with pytest.raises(InputError, match="Set `metric` to `euclidean`"):
        densiscope.cluster(points, "height-peaks", metric, eps=0.5)
