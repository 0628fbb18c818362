"""Each lesson's points show what its title says."""

import numpy as np
import pytest

import densiscope
from densiscope.api import Action
from densiscope.steps.lessons import LESSONS

BY_ALGORITHM = {each.sample.settings.algorithm: each for each in LESSONS}


def traced(name, instead=None):
    sample = BY_ALGORITHM[name].sample
    points, settings = sample.load().cells.to_numpy().astype(float), sample.settings
    shared = {key: settings.parameters.get(key) for key in ("eps", "min_samples")}
    parameters = shared if instead else settings.parameters
    return densiscope.trace(points, instead or name, settings.metric, **parameters)


def test_the_java_listing_differs_from_the_algorithm_beside_it():
    beside = traced("java-dbscan", BY_ALGORITHM["java-dbscan"].beside)
    assert densiscope.in_step(traced("java-dbscan"), beside).difference.kind == "cluster"


def test_gauss_parts_what_dbscan_joins():
    assert traced("gauss-dbscan").run.result.cluster_count == 2
    assert traced("gauss-dbscan", "dbscan").run.result.cluster_count == 1


@pytest.mark.parametrize("name", ["hdbscan", "optics"])
def test_no_one_eps_finds_the_three_groups(name):
    assert traced(name).run.result.labels.tolist() == [0] * 6 + [1] * 6 + [2] * 6 + [-1]
    points = BY_ALGORITHM[name].sample.load().cells.to_numpy()
    for eps in np.arange(1, 8, 0.25):
        assert densiscope.cluster(points, eps=eps, min_samples=3).cluster_count < 3


def test_gauss_sums_a_density_and_says_why_each_point_is_no_peak():
    trace = traced("gauss-dbscan")
    density, peak = (trace.run.result.extras[name] for name in ("density", "peak"))
    assert sum(trace[at].value for at in range(1, 5)) == pytest.approx(density[0])
    for row in range(19):
        verdict, named = trace[6 + 2 * row], trace.named_rows(7 + 2 * row)
        assert (verdict.row, "is a peak" in verdict.sentence) == (row, peak[row])
        assert peak[row] or density[named["other"]] > density[row]
    assert not trace.state_at(43).visited.any()
    lonely = densiscope.trace([[0], [9]], "gauss-dbscan", eps=1, min_samples=2)
    assert (
        lonely[3].sentence
        == "Row 0 is no peak: it has 1 point within 1, itself included, and MinPts is 2."
    )


def test_only_a_free_point_that_failed_is_marked_so():
    trace = traced("gauss-dbscan")
    failed = {
        step.row
        for step in map(trace.__getitem__, range(len(trace)))
        if step.action is Action.REJECT
    }
    assert failed == set(np.flatnonzero(trace.refusals)) != set()
    assert not traced("dbscan").refusals.any()
