"""HDBSCAN and OPTICS beside their fastest peers.

`python -m benchmarks.hierarchies [TASK...]`, where a task is one of the functions listed at the
end. Every time but those of `changes` includes building the index.
"""

import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import cycle
from statistics import geometric_mean

import numpy as np

import densiscope
from benchmarks import workloads
from benchmarks.suggestion import dataset_of
from benchmarks.timing import peak_memory, print_header, print_row, race, seconds
from densiscope.engine.agreement import adjusted_rand
from densiscope.engine.run import find_hierarchy, run_settings
from densiscope.engine.settings import Settings
from densiscope.host.registry import default_registry
from densiscope.landscape.eps_landscape import Landscape
from densiscope.landscape.k_distances import curve

NAMES = ["blobs2d", "uniform2d", "hotspots2d", "surfaces3d", "blobs5d", "blobs16d"]
OVERLAPPING = "overlapping16d"
MIN_SAMPLES = 10
SETTINGS = {"min_cluster_size": 50, "min_samples": MIN_SAMPLES}


def overlapping_groups(count, seed=1):
    """Six Gaussian groups in 16 columns, so close that a search can skip few pairs."""
    random = np.random.default_rng(seed)
    return random.normal(random.normal(0, 1.2, (6, 16))[random.integers(6, size=count)], 1)


def beside(peer, check, contest, names=NAMES):
    """`contest(name)` gives our work, the peer's, and a way to compare their answers."""
    print_header(["workload", "ours, s", f"{peer}, s", "times faster", check])
    ratios = []
    for name in names:
        *contenders, compare = contest(name)
        answers = {}
        keeping = (lambda w=work, a=answers: a.update({w: w()}) for work in contenders)
        ours, theirs = race(*keeping, rounds=3, budget=12)
        ratios.append(theirs / ours)
        print_row(name, ours, theirs, ratios[-1], compare(*answers.values()))
    print_row("geometric mean", "", "", geometric_mean(ratios), "")


def points_of(name):
    return overlapping_groups(50_000) if name == OVERLAPPING else workloads.make(name).points


def hdbscan(names=NAMES):
    from hdbscan_rs import HDBSCAN

    def contest(name):
        points = points_of(name)
        return (
            lambda: densiscope.cluster(points, "hdbscan", **SETTINGS).labels,
            lambda: np.asarray(HDBSCAN(**SETTINGS).fit_predict(points)),
            adjusted_rand,
        )

    beside("hdbscan-rs", "adjusted Rand index", contest, names)


def tree(names=NAMES):
    """Core distances and the spanning tree. The peer's `M` leaves the point itself out."""
    from quitefastmst import mst_euclid

    def ours(points):
        index = dataset_of(points).index
        return index.spanning_tree(index.core_distances(MIN_SAMPLES)).distance

    def contest(name):
        points = points_of(name)
        return (
            partial(ours, points),
            lambda: mst_euclid(points, M=MIN_SAMPLES - 1)[0],
            lambda a, b: np.allclose(a, np.sort(b), rtol=1e-6, atol=1e-6),
        )

    beside("quitefastmst", "same lengths", contest, names)


def optics():
    from sklearn.cluster import OPTICS

    def contest(name):
        work = workloads.make(name, scale=20_000 / len(workloads.make(name).points))
        settings = {"min_samples": MIN_SAMPLES, "max_eps": 2 * work.eps}

        def compare(ours, theirs):
            if work.points.shape[1] > 15:  # There its default search has errors that break ties.
                theirs = OPTICS(**settings, algorithm="kd_tree").fit(work.points)
            same_order = np.array_equal(np.argsort(ours.extras["order"]), theirs.ordering_)
            return same_order and np.array_equal(ours.labels, theirs.labels_)

        return (
            lambda: densiscope.cluster(work.points, "optics", **settings),
            lambda: OPTICS(**settings).fit(work.points),
            compare,
        )

    beside("scikit-learn", "same order and labels", contest)


def overlapping():
    """HDBSCAN on 50,000 points beside its peers, then the work over all eps on 100,000."""
    hdbscan([OVERLAPPING])
    tree([OVERLAPPING])
    print_header(["100,000 points", "hdbscan, s", "optics, s", "landscape at MinPts 500, s"])
    one_group = np.random.default_rng(1).normal(size=(100_000, 16))
    for name, points in ("six groups", overlapping_groups(100_000)), ("one group", one_group):
        runs = (
            partial(densiscope.cluster, points, "hdbscan", **SETTINGS),
            partial(densiscope.cluster, points, "optics", min_samples=MIN_SAMPLES),
            lambda p=points: Landscape(dataset_of(p), 500),
        )
        print_row(name, *race(*runs, rounds=2, budget=4))


def whole_workloads():
    print_header(
        ["workload", "optics, no max_eps, s", "optics, suggested, s", "hdbscan, suggested, s"]
    )
    for name in NAMES:
        run = partial(densiscope.cluster, workloads.make(name).points)
        runs = partial(run, "optics", min_samples=MIN_SAMPLES), partial(run, "optics")
        print_row(name, *race(*runs, partial(run, "hdbscan"), rounds=2, budget=3))


def changes():
    """With the spanning tree at hand, as in the window."""
    print_header(["workload", "other min_cluster_size, ms", "its hierarchy, ms", "a branch, ms"])
    for name in NAMES[:4]:
        print_row(name, *(1000 * each for each in _change(workloads.make(name).points)))


def _change(points):
    dataset, registry, sizes = dataset_of(points), default_registry(), cycle([15, 20, 25])

    def run():
        parameters = SETTINGS | {"min_cluster_size": next(sizes)}
        return run_settings(dataset, Settings("hdbscan", parameters=parameters), {}, registry)

    hierarchy = partial(find_hierarchy, dataset, run(), registry)
    return race(run, hierarchy, partial(hierarchy().points_in, 1))


def memory():
    print_header(["points", "s", "bytes a point"])
    for scale in (1, 10):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            print_row(f"{scale},000,000", *fresh.submit(_measure_memory, scale).result())


def _measure_memory(scale):
    points, times = workloads.make("blobs2d", scale=scale).points, []
    densiscope.cluster(points[:5000], "hdbscan", **SETTINGS)  # Loads the compiled code.
    run = partial(densiscope.cluster, points, "hdbscan", **SETTINGS)
    size = peak_memory(lambda: times.append(seconds(run)))
    return times[0], round(size / len(points))


def large_min_samples():
    print_header(["100,000 points at MinPts 5,000", "landscape, s", "k-distance curve, s"])
    for name, scale in ("blobs2d", 0.1), ("uniform2d", 0.1), ("blobs5d", 1 / 3), ("blobs16d", 1):
        points = workloads.make(name, scale=scale).points
        aids = (lambda a=aid, p=points: a(dataset_of(p), 5000) for aid in (Landscape, curve))
        print_row(name, *race(*aids, rounds=2, budget=4))


if __name__ == "__main__":
    with_peers = hdbscan, tree, optics, overlapping
    alone = whole_workloads, changes, memory, large_min_samples
    tasks = {task.__name__: task for task in with_peers + alone}
    for chosen in sys.argv[1:] or tasks:
        tasks[chosen]()
