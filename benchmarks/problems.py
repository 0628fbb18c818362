"""Inputs with a known good answer, each of a kind that some rule of the suggestion is for.

A problem is a function of a seed. It returns a `Problem`, whose quality is at most 1.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

import densiscope
from benchmarks import families, workloads
from densiscope.engine.agreement import adjusted_rand

DATA = Path(__file__).parents[2] / "shared" / "data"
BUNDLED_TABLES = ("iris", "wine", "breast_cancer", "digits")


class Problem(NamedTuple):
    data: Any
    score: Callable[[np.ndarray], float]  # Of the labels.
    options: dict[str, Any]

    def quality(self, **options) -> float:
        return float(self.score(densiscope.cluster(self.data, **self.options, **options).labels))


def labelled(points, classes, **options):
    """Scored by the adjusted Rand index, with noise as one group."""
    return Problem(points, partial(adjusted_rand, np.asarray(classes)), options)


def groupless(points, **options):
    """Scored 1 for a single cluster, and 0 for several."""
    return Problem(points, lambda labels: labels.max() == 0, options)


def shape(family, seed, algorithm="dbscan"):
    return labelled(*families.make(getattr(families, family), seed), algorithm=algorithm)


def noise(kind, rows, seed):
    return groupless(dict(families.without_groups(rows, seed))[kind])


def read_labelled_table(name):
    if name in BUNDLED_TABLES:
        from sklearn import datasets

        return getattr(datasets, f"load_{name}")(return_X_y=True)
    numbers = densiscope.read_table(DATA / "tables" / f"{name}.csv").cells.cast(float).to_numpy()
    return numbers[:, :-1], numbers[:, -1].astype(int)


def table(name, **options):
    return labelled(*read_labelled_table(name), **options)


def _blobs(rng, sizes, columns, apart):
    classes = np.repeat(np.arange(len(sizes)), sizes)
    centres = rng.normal(size=(len(sizes), columns)) * apart
    return rng.normal(centres[classes]), classes


def distant_group(columns, large, small, seed, apart=20):
    classes = np.repeat([0, 1], [large, small])
    points = np.random.default_rng(seed).normal(size=(len(classes), columns))
    return labelled(points + apart * classes[:, None], classes)


def half_apart(seed):
    """Three groups that overlap, and a fourth with a third of the rows, far from them."""
    rng, classes = np.random.default_rng(seed), np.repeat([0, 1, 2, 3], [130, 130, 130, 200])
    centres = np.vstack([3.3 * np.eye(3, 8), np.full(8, 5)])
    return labelled(rng.normal(centres[classes]), classes)


def blobs_in_many_columns(columns, apart, seed):
    return labelled(*_blobs(np.random.default_rng(seed), [100] * 5, columns, apart), reduce="none")


def turned_into_many_columns(family, seed):
    points, classes = families.make(getattr(families, family), seed)
    axes = np.linalg.qr(np.random.default_rng(seed).normal(size=(6, 2)))[0]
    return labelled(points @ axes.T, classes)


def hotspots(background, seed):
    rng, classes = (
        np.random.default_rng(seed),
        np.repeat([0, 1, 2, 3, -1], [200] * 4 + [background]),
    )
    spots = rng.normal(np.repeat([(20, 20), (70, 30), (40, 80), (80, 75)], 200, 0))
    return labelled(np.vstack([spots, rng.random((background, 2)) * 100]), classes)


def small_groups(count, size, seed):
    classes = np.arange(count).repeat(size)
    return labelled(
        np.random.default_rng(seed).normal(10 * np.c_[np.divmod(classes, 80)], 0.3), classes
    )


def large_shape(family, times, seed, **options):
    """Each point of a set, many times over and slightly moved, so that a sample is searched."""
    points, classes = families.make(getattr(families, family), seed)
    blur = np.ptp(points, axis=0).max() / 150
    moved = np.random.default_rng(seed).normal(points.repeat(times, axis=0), blur)
    return labelled(moved, classes.repeat(times), **options)


def crowd(rows, count, seed=0, is_uneven=False):
    """Many blobs over an even background."""
    rng, side = np.random.default_rng(seed), 21 * count**0.5
    sizes = 1 / (np.arange(count) + 20) if is_uneven else np.ones(count)
    classes = np.where(rng.random(rows) < 0.1, -1, rng.choice(count, rows, p=sizes / sizes.sum()))
    spread = rng.uniform(0.5, 2, (count, 1))[classes]
    points = rng.normal(rng.uniform(0, side, (count, 2))[classes], spread)
    is_noise = classes[:, None] < 0
    return labelled(np.where(is_noise, rng.uniform(0, side, (rows, 2)), points), classes)


def rounded(family, levels, seed, **options):
    points, classes = families.make(getattr(families, family), seed)
    return labelled((points / np.ptp(points, axis=0).max() * levels).round(), classes, **options)


def piles(count, columns, seed):
    """A few different rows, each with many copies."""
    classes = np.arange(count).repeat(20)
    return labelled(np.random.default_rng(seed).normal(size=(count, columns))[classes], classes)


def whole_numbers(levels, rows, columns, seed):
    return groupless(np.random.default_rng(seed).integers(levels, size=(rows, columns)))


def rounded_noise(steps, seed):
    return groupless((np.random.default_rng(seed).normal(size=(3000, 2)) * (steps, 50)).round())


def copied_noise(copies, seed):
    return groupless(np.random.default_rng(seed).normal(size=(600, 2)).repeat(copies, axis=0))


def noise_with_an_outlier(columns, seed):
    points = np.random.default_rng(seed).normal(size=(300, columns))
    return groupless(np.vstack([points, np.full(columns, 40)]))


def embedded_noise(seed):
    return groupless(np.random.default_rng(seed).lognormal(size=(300, 20)), reduce="umap")


def unlike_units(columns, times, seed):
    """The first column has no groups, and a wider range than the others."""
    points, classes = _blobs(rng := np.random.default_rng(seed), [150] * 3, columns, 6)
    points[:, 0] = rng.normal(size=len(points)) * 6 * times
    return labelled(points, classes, reduce="none")


def long_stripes(seed):
    """Positions whose clusters standardising would distort: blobs in a long row."""
    rng, classes = np.random.default_rng(seed), np.arange(12).repeat(50)
    return labelled(rng.normal(np.c_[9 * classes, 0 * classes]), classes)


def skewed_amounts(seed):
    points, classes = _blobs(np.random.default_rng(seed), [150] * 3, 5, 4)
    return labelled(np.exp(points), classes, reduce="none")


def word_counts(seed):
    rng, topics = np.random.default_rng(seed), np.arange(300) % 3
    rates = (np.arange(300) // 100 == topics[:, None]) * rng.uniform(0.05, 0.5, (300, 1))
    return labelled(rng.poisson(rates + 0.004), topics, reduce="none")


def _same_pairs(classes, labels):
    """The adjusted Rand index with each noise point on its own, as suits records of one thing."""
    return adjusted_rand(
        classes, np.where(labels < 0, len(labels) + np.arange(len(labels)), labels)
    )


def restaurants(metric):
    cells = densiscope.read_table(DATA / "restaurant-nophone-training.csv").cells
    classes = cells["unique_id"].rank("dense").to_numpy().astype(int)
    return Problem(cells["name"].to_list(), partial(_same_pairs, classes), {"metric": metric})


def short_names():
    names = ["IBM", "BMW", "HP", "3M", "ACME INC", "Acme Inc"]
    return Problem(names, partial(_same_pairs, np.array([0, 1, 2, 3, 4, 4])), {"metric": "names"})


def misspelt_names(scale=0.2):
    """Scored by how near the number of clusters is to that of names: about one in 11 rows."""
    names = workloads.make("names", scale=scale).points
    return Problem(
        names, lambda labels: 1 - abs(11 * labels.max() / len(names) - 1), {"metric": "edit"}
    )


def houston(algorithm="dbscan"):
    """Scored by the share of clusters that are more than one address, if there are 10 to 250."""
    crimes = densiscope.read_table(DATA / "houston_crime.csv.gz")

    def score(labels):
        rows = crimes.numbers["lat", "lon"].with_columns(label=labels).filter(pl.col("label") >= 0)
        places = rows.unique().group_by("label").len()["len"]
        return (places > 1).mean() if 10 < len(places) < 250 else 0

    return Problem(crimes, score, {"algorithm": algorithm})


def few_rows_of_noise(seed):
    return groupless(np.random.default_rng(seed).normal(size=(35, 4)))


def unequal_rings(seed, **options):
    """A small ring inside a large one, turned into six columns."""
    rng, classes = np.random.default_rng(seed), np.repeat([0, 1], [500, 220])
    angles = rng.uniform(0, families.TURN, len(classes))
    rings = np.c_[np.cos(angles), np.sin(angles)] * np.where(classes, 0.5, 1)[:, None]
    axes = np.linalg.qr(rng.normal(size=(6, 2)))[0]
    return labelled(rng.normal(rings, 0.02) @ axes.T, classes, **options)


def unequal_piles(seed):
    classes = np.repeat(range(4), [130, 30, 20, 20])
    return labelled(np.random.default_rng(seed).normal(size=(4, 5))[classes], classes)


def topics(name, rows=1000):
    """The word weights of short texts, each of which has a known topic."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    texts = pl.read_csv(DATA / "texts" / f"{name}.csv", infer_schema=False).sample(rows, seed=0)
    weights = TfidfVectorizer(min_df=2, stop_words="english").fit_transform(texts[:, 0])
    return labelled(weights, texts[:, -1].rank("dense").to_numpy().astype(int), metric="cosine")


def repeated_addresses(seed):
    """Four neighbourhoods, in which most rows share an address with many others."""
    rng = np.random.default_rng(seed)
    addresses, classes = _blobs(rng, [60] * 4, 2, 8)
    copies = np.minimum(rng.zipf(1.5, len(classes)), 40)
    return labelled(addresses.repeat(copies, axis=0), classes.repeat(copies))


def groups_in_categories(levels, seed, metric=None):
    """Five categories mostly follow the groups. Three columns of numbers mean nothing."""
    rng, classes = np.random.default_rng(seed), np.arange(300) % 3
    codes = np.where(rng.random((5, 300)) < 0.9, classes, rng.integers(levels, size=(5, 300)))
    columns = {f"answer {at}": [f"level {code}" for code in each] for at, each in enumerate(codes)}
    columns |= {name: rng.random(300) * 100 for name in ("spent", "owed", "saved")}
    return labelled(
        pl.DataFrame(columns), classes, columns=list(columns), metric=metric, reduce="none"
    )


def numbers_and_a_long_category(seed):
    """The groups are in the numbers, beside a category that has many values and no meaning."""
    rng = np.random.default_rng(seed)
    points, classes = _blobs(rng, [100] * 3, 8, 5)
    frame = pl.DataFrame(points).with_columns(branch=rng.choice([*"abcdefghijklmnopqrst"], 300))
    return labelled(frame, classes, columns=frame.columns)


def overlapping_in_unlike_units(times, seed):
    points, classes = _blobs(rng := np.random.default_rng(seed), [100] * 3, 8, 1.6)
    points[:, :2] = rng.normal(size=(len(points), 2)) * 1.6 * times
    return labelled(points, classes)
