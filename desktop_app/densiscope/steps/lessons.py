"""Lessons: for each algorithm, a few points on which stepping through shows what it adds."""

from functools import partial
from typing import NamedTuple

from densiscope.api import Table
from densiscope.engine.settings import Settings
from densiscope.storage.sample_data import SAMPLES, Sample

_SAMPLES = {each.name: each for each in SAMPLES}
# Two knots, and a thin bridge that is still dense enough for DBSCAN.
_BRIDGED = (
    *((3, 7), (4, 5), (3, 5), (4, 6), (5, 5), (4, 4), (2, 4), (5, 3)),
    *((7, 6), (8, 4), (9, 6), (10, 4)),
    *((13, 5), (12, 5), (13, 6), (14, 5), (13, 3), (15, 7), (15, 4)),
)
# The two tight groups are closer to each other than the points of the loose group are.
_UNEVEN = (
    *((2, 3), (3, 3), (2, 4), (3, 4), (2, 5), (1, 4)),
    *((6, 3), (7, 3), (6, 4), (7, 4), (7, 5), (8, 4)),
    *((17, 2), (21, 3), (16, 7), (20, 8), (24, 7), (19, 12)),
    (4, 17),
)


class Lesson(NamedTuple):
    """`beside` names an algorithm to step through at the same time, for contrast."""

    title: str
    sample: Sample
    beside: str = ""


def _table(points: tuple[tuple[int, int], ...]) -> Table:
    import polars as pl

    return Table.from_frame(pl.DataFrame(points, ["x", "y"], orient="row"))


def _sample(name: str, points: tuple[tuple[int, int], ...], settings: Settings) -> Sample:
    return Sample(name, "", partial(_table, points), settings)


_GAUSS = Settings("gauss-dbscan", parameters={"eps": 2.5, "min_samples": 3, "k": 4, "ratio": 0.6})
_HDBSCAN = Settings("hdbscan", parameters={"min_cluster_size": 5, "min_samples": 3})
_OPTICS = Settings("optics", parameters={"min_samples": 3, "xi": 0.3, "min_cluster_size": 5})
LESSONS = (
    Lesson("DBSCAN grows clusters from core points", _SAMPLES["19 points"]),
    Lesson("Java-faithful DBSCAN stops after two hops", _SAMPLES["One-point cluster"], "dbscan"),
    Lesson("Gauss-DBSCAN separates clusters that touch", _sample("Two peaks", _BRIDGED, _GAUSS)),
    Lesson("HDBSCAN finds tight and loose clusters", _sample("Three groups", _UNEVEN, _HDBSCAN)),
    Lesson("OPTICS shows clusters as valleys", _sample("Three groups", _UNEVEN, _OPTICS)),
)
