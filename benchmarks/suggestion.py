"""How good the suggested settings are, and how long they take.

`python -m benchmarks.suggestion [quality | tables | text | honesty | alternatives | algorithms |
hierarchies | speed | fit | fit_hdbscan]`.
Quality is the adjusted Rand index with noise as one group. The two fits find the weights of a
merit, on the fitted families and files only.
"""

import sys
from collections import defaultdict

import numpy as np

import densiscope
from benchmarks import families, problems, workloads
from benchmarks.problems import BUNDLED_TABLES, DATA, read_labelled_table
from benchmarks.timing import print_header, print_row, race
from densiscope.engine.agreement import adjusted_rand
from densiscope.engine.row_samples import take_sample
from densiscope.engine.settings import Settings
from densiscope.engine.sources import Matrix
from densiscope.host.registry import default_registry
from densiscope.suggest.fallback import knee
from densiscope.suggest.group_search import counts_to_try
from densiscope.suggest.trials import WEIGHTS, Survey, Traits
from densiscope_plugins.algorithms import _tuning

FITTED_FILES = ["aggregation", "jain", "3-spiral", "R15", "cluto-t4-8k", "pathbased"]
OTHER_FILES = ["compound", "flame", "D31", "dataset_1", "3clusters", "single-link"]
FITTED_SEEDS, MEASURED_SEEDS = range(40), range(400, 412)


def dataset_of(points, metric="euclidean"):
    return Matrix(points, default_registry()).dataset(Settings(metric=metric))


def generated(chosen, seeds):
    return ((each.__name__, *families.make(each, seed)) for each in chosen for seed in seeds)


def public(names):
    for name in names:
        for path in DATA.glob(f"{name}*"):
            cells = densiscope.read_table(path).cells
            classes = cells[:, -1].cast(str).fill_null("").rank("dense").to_numpy().astype(int)
            yield name, cells[:, :2].cast(float).to_numpy(order="c"), classes


def groups():
    yield "fitted families, new seeds", generated(families.FITTED, MEASURED_SEEDS)
    yield "fitted files", public(FITTED_FILES)
    yield "other families", generated(families.OTHER, MEASURED_SEEDS)
    yield "other files", public(OTHER_FILES)


def all_trials(points, classes):
    """The traits and the quality of everything that the suggestion chooses among."""
    dataset, counts = dataset_of(points), counts_to_try(len(points))
    survey = Survey(take_sample(dataset, len(points)), counts[-1])
    trials = [trial for k in counts for trial in survey.trials(k)]
    quality = [adjusted_rand(classes[dataset.index.rows], trial.labels) for trial in trials]
    return np.array([trial.traits for trial in trials]), np.array(quality)


def compare(titles, measure):
    for group, sets in groups():
        print_header([group, *titles])
        by_name = defaultdict(list)
        for name, points, classes in sets:
            by_name[name].append(measure(points, classes))
        means = {name: np.mean(rows, axis=0) for name, rows in by_name.items()}
        for name, row in means.items():
            print_row(name, *row)
        if means:
            print_row("mean", *np.mean(list(means.values()), axis=0))


def quality():
    def measure(points, classes):
        results = (densiscope.cluster(points, **p) for p in (knee(dataset_of(points), 5), {}))
        found = [adjusted_rand(classes, result.labels) for result in results]
        return [*found, max(*all_trials(points, classes)[1], *found)]

    compare(["knee", "suggested", "best eps and MinPts in hindsight"], measure)


def algorithms():
    names = ["java-dbscan", "gauss-dbscan"]
    compare(names, lambda x, y: [adjusted_rand(y, densiscope.cluster(x, n).labels) for n in names])


def hierarchies():
    """Beside the defaults that scikit-learn has for the two."""
    runs = {
        "hdbscan, size 5": ("hdbscan", {"min_cluster_size": 5}),
        "hdbscan, suggested": ("hdbscan", {}),
        "optics, MinPts 5": ("optics", {"min_samples": 5}),
        "optics, suggested": ("optics", {}),
    }

    def measure(points, classes):
        results = (densiscope.cluster(points, name, **given) for name, given in runs.values())
        return [adjusted_rand(classes, result.labels) for result in results]

    compare(list(runs), measure)


def hdbscan_trials(points, classes):
    index = dataset_of(points).index
    trials, known = _tuning.hdbscan_trials(index, None, None, "eom"), classes[index.rows]
    quality = [adjusted_rand(known[_tuning.probes_of(index)], each.labels) for each in trials]
    return np.array(_tuning.traits_of(trials) if trials else []), np.array(quality)


def labelled_tables():
    for name in (*sorted(path.stem for path in DATA.glob("tables/*.csv")), *BUNDLED_TABLES):
        yield name, *read_labelled_table(name)


def tables():
    print_header(["table", "scale", "reduce", "clusters", "quality"])
    found = []
    for name, points, classes in labelled_tables():
        settings = densiscope.suggest(points)
        result = densiscope.cluster(points, **settings)
        found.append(adjusted_rand(classes, result.labels))
        prepared = (settings.get(key, "none") for key in ("scale", "reduce"))
        print_row(name, *prepared, result.cluster_count, found[-1])
    print_row("mean", "", "", "", np.mean(found))


def text():
    print_header(["input", "quality"])
    for name in ("agnews", "banking", "stackoverflow"):
        print_row(f"topics of {name}", problems.topics(name).quality())
    for metric in ("edit", "names"):
        print_row(f"restaurants under {metric}", problems.restaurants(metric).quality())


def honesty():
    print_header(["rows", "sets without groups", "given several clusters"])
    for rows in (150, 600, 2000):
        sets = [each for seed in (1, 2) for each in families.without_groups(rows, seed)]
        split = [name for name, points in sets if densiscope.cluster(points).cluster_count > 1]
        print_row(rows, len(sets), ", ".join(split) or "none")


def alternatives():
    def measure(points, classes):
        results = (densiscope.cluster(points, **each) for each in densiscope.alternatives(points))
        found = [adjusted_rand(classes, result.labels) for result in results]
        return [found[0], max(found)]

    compare(["suggested", "best alternative"], measure)


def speed():
    print_header(["workload", "with the suggestion, s", "given it, s", "clusters", "noise"])
    chosen = {name: workloads.make(name) for name in workloads.WORKLOADS}
    inputs = {name: (each.points, each.metric) for name, each in chosen.items()}
    digits = next(points for name, points, _ in labelled_tables() if name == "optdigits")
    for name, (points, metric) in (inputs | {"2,000 by 60": (digits[:2000, 2:62], None)}).items():
        found = densiscope.suggest(points, metric=metric)
        times = race(
            lambda p=points, m=metric: densiscope.cluster(p, metric=m),
            lambda p=points, m=metric, f=found: densiscope.cluster(p, **{"metric": m, **f}),
            rounds=2,
            budget=1,
        )
        result = densiscope.cluster(points, **{"metric": metric, **found})
        print_row(name, *times, result.cluster_count, float(np.mean(result.labels < 0)))


def fit():
    print(Traits(*fitted(all_trials, WEIGHTS, FITTED_SEEDS)))


def fit_hdbscan():
    print(_tuning.Traits(*fitted(hdbscan_trials, _tuning.WEIGHTS, FITTED_SEEDS[:14])))


def fitted(trials_of, start, seeds):
    """Maximise the expected quality when a trial is drawn with probability e^merit."""
    from scipy.optimize import minimize
    from scipy.special import softmax

    sets = [*generated(families.FITTED, seeds), *public(FITTED_FILES)]
    tried = [each for _, *labelled in sets if len((each := trials_of(*labelled))[1])]

    scales = np.vstack([traits for traits, _ in tried]).std(axis=0)

    def loss(weights):
        expected = np.mean([softmax(traits @ weights) @ quality for traits, quality in tried])
        return 1e-4 * np.square(weights * scales).sum() - expected

    return minimize(loss, start).x.round(1).tolist()


if __name__ == "__main__":
    measures = quality, tables, text, honesty, alternatives, algorithms, hierarchies, speed
    tasks = {task.__name__: task for task in (*measures, fit, fit_hdbscan)}
    for name in sys.argv[1:] or ["quality", "speed"]:
        tasks[name]()
