"""Clustering beside its peers, index build included: python -m benchmarks.clustering [PART ...]"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from statistics import geometric_mean

import numpy as np

import densiscope
from benchmarks.problems import DATA
from benchmarks.shapes import AWKWARD, DIMENSIONS, OWN, make
from benchmarks.timing import peak_memory, print_header, print_row, race, seconds
from benchmarks.workloads import Workload
from densiscope.api import NormSpace, Space
from densiscope.host.registry import default_registry
from densiscope.index.choosing import build_index

LARGE = ["blobs2d", "uniform2d", "hotspots2d", "surfaces3d", "blobs5d", "blobs16d", *OWN]
ALGORITHMS = ["dbscan", "java-dbscan", "gauss-dbscan"]


def ours(work: Workload, algorithm: str = "dbscan") -> np.ndarray:
    settings = {"eps": work.eps, "min_samples": work.min_samples}
    return densiscope.cluster(work.points, algorithm, work.metric, **settings).labels


def package(work: Workload) -> None:
    import dbscan

    dbscan.DBSCAN(work.points, work.eps, work.min_samples)


def scikit_learn(work: Workload) -> np.ndarray:
    from rapidfuzz.distance import Levenshtein
    from rapidfuzz.process import cdist
    from sklearn.cluster import DBSCAN

    points, eps, metric = work.points, work.eps, work.metric
    if metric == "haversine":
        points, eps = np.radians(points), eps / 6_371_008.8
    if metric == "edit":
        names, metric = points.tolist(), "precomputed"
        points = cdist(names, names, scorer=Levenshtein.distance, workers=2, dtype=np.uint8)
    return DBSCAN(eps, min_samples=work.min_samples, metric=metric, n_jobs=2).fit_predict(points)


def against(peer, names: list[str], seed: int, algorithm: str = "dbscan") -> list[float]:
    print_header([algorithm, "Densiscope, s", f"{peer.__name__}, s", "Ratio"])
    ratios = []
    for name in names:
        work = make(name, seed)
        ours(work, algorithm)
        own, theirs = race(partial(ours, work, algorithm), partial(peer, work))
        ratios.append(theirs / own)
        print_row(name, own, theirs, ratios[-1])
    return ratios


def dbscan(seed: int) -> None:
    print_row("geometric mean", "", "", geometric_mean(against(package, LARGE, seed)))
    against(package, ["small2d"], seed)


def dimensions(seed: int) -> None:
    against(package, list(DIMENSIONS)[:-1], seed)
    against(scikit_learn, ["blobs30d"], seed)  # The package stops at 20 dimensions.


def real(seed: int) -> None:
    """Public files, in metres or feet. Houston's 86,000 crimes are at 24,000 addresses."""

    def columns(file: str, *names: str) -> np.ndarray:
        numbers = densiscope.read_table(DATA / file).numbers.select(names).drop_nulls().drop_nans()
        return numbers.to_numpy(order="c", writable=True)

    houston = columns("houston_crime.csv.gz", "lon", "lat") * (96_600, 110_900)
    autzen, topography = (columns(file, *"xyz") for file in ("autzen_trim.laz", "Topography.laz"))
    print_header(["File", "Points", "eps", "Densiscope, s", "package, s", "Ratio"])
    for name, points, radii in [
        ("Houston", houston, (10, 50, 300)),
        ("autzen", autzen, (3, 10)),
        ("Topography", topography, (2, 5)),
    ]:
        for eps in radii:
            work = Workload(points, eps, 10)
            own, theirs = race(partial(ours, work), partial(package, work), rounds=20)
            print_row(name, f"{len(points):,}", eps, own, theirs, theirs / own)


def algorithms(seed: int) -> None:
    against(package, ["blobs2d", "hotspots2d", "surfaces3d"], seed, "java-dbscan")
    against(package, LARGE, seed, "gauss-dbscan")


def metrics(seed: int) -> None:
    against(scikit_learn, ["cityblock2d", "geo", "embeddings384d", "names"], seed)


def exactness(seed: int) -> None:
    print_header(["Workload", "Labels that differ from scikit-learn's"])
    for name in [*LARGE, "cityblock2d", "geo", "embeddings384d", "names"]:
        work = make(name, seed)
        print_row(name, int((ours(work) != scikit_learn(work)).sum()))


def nearest(seed: int) -> None:
    from scipy.spatial import cKDTree

    def our_search() -> None:
        build_index(NormSpace(points)).nearest(10)

    points = make("blobs2d", seed).points
    own, theirs = race(our_search, lambda: cKDTree(points).query(points, 10, workers=2))
    print_header(["Work", "Densiscope, s", "cKDTree, s", "Ratio"])
    print_row("10 nearest of 1M", own, theirs, theirs / own)


def minkowski(seed: int) -> None:
    """Each p beside Euclidean, each at an eps that gives the middle point ten neighbours."""
    powers = 1.2, 1.5, 2.5, 3, 7.5
    print_header(["Workload", "Euclidean, s", *(f"p = {p}, times that" for p in powers)])
    for name in ["blobs2d", "uniform2d", "surfaces3d", "blobs5d", "blobs16d"]:
        points = make(name, seed).points
        run = partial(densiscope.cluster, points, "dbscan", "minkowski", min_samples=10)
        runs = [partial(run, p=p, eps=_median_reach(NormSpace(points, p))) for p in (2, *powers)]
        euclidean, *others = race(*runs, rounds=3, budget=1)
        print_row(name, euclidean, *(each / euclidean for each in others))


def _wide_rows(seed: int, count: int) -> dict[str, np.ndarray]:
    """Rows of 384 columns: in topics, with no structure, and sorted along a noisy curve."""
    rng = np.random.default_rng(seed)
    topics = np.float64(make("embeddings384d", seed, count / 30_000).points)
    waves = np.sin(np.outer(np.linspace(0, 1, count), rng.uniform(0, 60, 384)))
    return {
        "topics": topics / np.linalg.norm(topics, axis=1, keepdims=True),
        "structureless": rng.standard_normal((count, 384)),
        "curve": waves + rng.normal(0, 1, (count, 384)) / np.arange(1, 385) ** 0.5,
    }


def wide_nearest(seed: int) -> None:
    from sklearn.neighbors import NearestNeighbors

    def our_search(points: np.ndarray) -> None:
        build_index(NormSpace(points)).nearest(15)

    def their_search(points: np.ndarray) -> None:
        NearestNeighbors(n_neighbors=15, n_jobs=2).fit(points).kneighbors(points)

    print_header(["15 nearest of 50,000 by 384", "Densiscope, s", "scikit-learn, s", "Ratio"])
    for name, points in _wide_rows(seed, 50_000).items():
        our_search(points[:10_000])
        own, theirs = race(partial(our_search, points), partial(their_search, points), budget=5)
        print_row(name, own, theirs, theirs / own)


def wide(seed: int) -> None:
    """DBSCAN on wide rows, at an eps that gives the middle point ten neighbours."""
    print_header(["30,000 by 384", "Densiscope, s", "scikit-learn, s", "Ratio"])
    for name, points in _wide_rows(seed, 30_000).items():
        work = Workload(points, _median_reach(NormSpace(points)), 10)
        own, theirs = race(partial(ours, work), partial(scikit_learn, work), rounds=3, budget=5)
        print_row(name, own, theirs, theirs / own)


def _median_reach(space: Space) -> float:
    index = build_index(space)
    asking = np.arange(len(index)) % (1 + len(index) // 1000) == 0
    return float(np.median(index.nearest(10, asking=asking).distances[:, -1]))


def awkward(seed: int) -> None:
    print_header(["Shape, 1M points", *(f"{name}, times blobs2d" for name in ALGORITHMS)])
    ordinary = make("blobs2d", seed)
    shapes = {name: make(name, seed) for name in AWKWARD}
    shapes["MinPts 3000"] = replace(ordinary, eps=2.0, min_samples=3000)
    for name, work in shapes.items():
        pairs = ((partial(ours, work, a), partial(ours, ordinary, a)) for a in ALGORITHMS)
        print_row(name, *(np.divide(*race(*pair, rounds=3)) for pair in pairs))


def aids(seed: int) -> None:
    from densiscope.engine.dataset import dataset_of
    from densiscope.engine.settings import Settings
    from densiscope.landscape.eps_landscape import Landscape
    from densiscope.prepare.points import Rows

    def landscape(points):  # With a new index each time, since one keeps its latest tree.
        return Landscape(dataset_of(Rows(points), Settings(), default_registry()), 10)

    print_header(["Shape, 1M points", "Suggestion, s", "Landscape, s"])
    for name in ["blobs2d", *AWKWARD]:
        points = make(name, seed).points
        works = partial(densiscope.suggest, points), partial(landscape, points)
        print_row(name, *race(*works, rounds=2, budget=3))


def sizes(seed: int) -> None:
    """Each metric, at an eps that gives the middle point ten neighbours."""
    counts = 1000, 100_000, 1_000_000, 10_000_000
    print_header(["Seconds", *(f"{count:,}" for count in counts)])
    cases = [("euclidean", "blobs2d", algorithm) for algorithm in ALGORITHMS]
    cases += [
        (name, "blobs2d", "dbscan")
        for name in ("cityblock", "chebyshev", "minkowski", "mahalanobis")
    ]
    cases += [("cosine", "galaxies3d", "dbscan"), ("sine", "galaxies3d", "dbscan")]
    for metric, shape, algorithm in [
        *cases,
        ("haversine", "geo", "dbscan"),
        ("edit", "names", "dbscan"),
    ]:
        usual, times = len(make(shape, seed).points), []
        for count in counts[: 2 if metric == "edit" else None]:
            work = make(shape, seed, max(count / usual, 0.02))
            work = replace(work, points=work.points[:count], metric=metric)
            if metric != "edit":
                power = {"p": 3} if metric == "minkowski" else {}
                space = default_registry().metrics[metric].space(work.points, **power)
                work = replace(work, eps=_median_reach(space))
            times.append(race(partial(ours, work, algorithm), rounds=3, budget=1)[0])
        print_row(f"{algorithm}, {metric}", *times, *[""] * (len(counts) - len(times)))


def _trace_alone(algorithm: str, seed: int, scale: float) -> tuple[int, float, int]:
    def trace(work: Workload) -> None:
        lengths.append(len(densiscope.trace(work.points, algorithm, eps=work.eps, min_samples=10)))

    lengths: list[int] = []
    trace(make("blobs2d", seed, 0.01))
    work = make("blobs2d", seed, scale)
    grown = peak_memory(partial(trace, work))
    return lengths[-1], seconds(partial(trace, work)), grown // len(work.points)


def traces(seed: int) -> None:
    print_header(["Trace", "Points", "Steps", "Seconds", "Peak bytes a point"])
    for algorithm in ALGORITHMS:
        for scale in (0.1, 1):
            with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                steps, time, size = fresh.submit(_trace_alone, algorithm, seed, scale).result()
            print_row(algorithm, f"{scale * 1e6:,.0f}", f"{steps:,}", time, size)


def _alone(name: str, seed: int, scale: float, widen: float) -> tuple[int, float, int]:
    ours(make(name, seed, 0.2))
    work = make(name, seed, scale)
    work = replace(work, eps=work.eps * widen)
    grown = peak_memory(partial(ours, work))
    return len(work.points), min(seconds(partial(ours, work)) for _ in range(3)), grown


def memory(seed: int, cases: list[tuple[str, float, float]] | None = None) -> None:
    print_header(["Workload", "eps times", "Points", "Seconds", "MB beyond input", "Bytes a point"])
    usual = [("blobs2d", 1, widen) for widen in (0.01, 1, 30, 1e4)] + [("blobs2d", 10, 1)]
    for name, scale, widen in cases or [*usual, ("embeddings384d", 1, 1), ("names", 1, 1)]:
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            count, time, grown = fresh.submit(_alone, name, seed, scale, widen).result()
        print_row(name, f"{widen:g}", f"{count:,}", time, grown // 10**6, grown // count)


def huge(seed: int) -> None:
    memory(seed, [("blobs2d", 100, 1)])


if __name__ == "__main__":
    usual = [dbscan, dimensions, algorithms, metrics, nearest, awkward, memory]
    others = [real, aids, sizes, minkowski, wide, wide_nearest, traces, exactness, huge]
    parts = {part.__name__: part for part in [*usual, *others]}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of: {', '.join(parts)}")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for part in [parts[name] for name in arguments.parts] or usual:
        part(arguments.seed)
