"""The time left that is shown for long searches, on a clock that only the tests move."""

from itertools import pairwise
from unittest import mock

import numpy as np
import pytest

from densiscope.api import NormSpace, checkpoint, progress, stage
from densiscope.api.progress import Monitor, with_progress
from densiscope.index import neighbour_lists
from densiscope.index.choosing import build_index


@pytest.fixture
def after():
    """Gives a function that lets seconds pass, reports a fraction, and returns the text shown."""
    with mock.patch.object(progress, "monotonic", return_value=0) as clock:
        monitor = Monitor()

        def after(seconds, fraction):
            clock.return_value += seconds
            checkpoint(fraction)
            return monitor.describe()

        with monitor.watching():
            stage("Linking")
            yield after


def test_the_time_left_follows_from_the_pace_so_far(after):
    assert after(30, 0) == "Linking"
    assert after(1, 0.1) == "Linking"
    assert after(4, 0.25) == "Linking, about 15 s left"
    assert after(115, 0.4) == "Linking, about 3 min left"


def test_each_pass_over_the_data_is_timed_by_itself(after):
    after(0, 0), after(0.1, 0.9), after(0, 0)  # Too short to be counted.
    assert after(50, 0.5) == "Linking, about 50 s left"
    assert after(50, 0) == "Linking, pass 2"
    assert after(3, 0.25) == "Linking, pass 2, about 9 s left"
    stage("Choosing")
    assert after(4, 0.5) == "Choosing, about 4 s left"


def test_nested_work_reports_its_share_of_the_whole(after):
    shown = [after(10, 1) for _ in with_progress("ab") for _ in with_progress("cd")]
    assert shown == [f"Linking, about {left} s left" for left in (30, 20, 10, 1)]
    assert after(10, 0.5) == "Linking, about 50 s left"


def reported_by(work):
    fractions = []

    class Recorder(Monitor):
        def advance(self, fraction):
            super().advance(fraction)
            fractions.append(self.fraction)

    with Recorder().watching():
        work()
    return fractions


def test_a_search_by_only_the_last_points_is_still_cut_into_chunks():
    index = build_index(NormSpace(np.random.default_rng(0).random((100_000, 8))))
    fractions = reported_by(lambda: index.nearest(1, asking=np.arange(len(index)) > 99_000))
    assert np.diff(sorted([*fractions, 1])).max() < 0.1


def test_a_search_in_batches_never_starts_its_progress_again():
    index = build_index(NormSpace(np.random.default_rng(0).random((900, 50))))
    with mock.patch.object(neighbour_lists, "_CELLS_AT_ONCE", 1000):
        fractions = reported_by(lambda: index.core_distances(10))
    assert fractions[-1] >= 0.9
    assert all(later >= earlier - 0.1 for earlier, later in pairwise(fractions))
