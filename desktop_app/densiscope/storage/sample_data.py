"""The data sets that the empty window offers."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.resources import files
from pathlib import Path

import numpy as np

from densiscope.api import Floats, Ints, Table
from densiscope.engine.settings import UNCHOSEN, Settings
from densiscope.storage.sample_customers import shop_customers
from densiscope.storage.sample_records import suppliers
from densiscope.storage.sample_scan import hillside
from densiscope.storage.sample_tickets import help_desk_messages
from densiscope.storage.sample_track import courier_day


@dataclass(frozen=True)
class Sample:
    name: str
    description: str
    load: Callable[[], Table]
    settings: Settings = field(default_factory=Settings)

    def picture(self, *, dark: bool) -> Path:
        """Return the path of the sample's thumbnail, which `benchmarks.sample_pictures` draws."""
        name = f"{self.name.lower().replace(' ', '-')}{'-dark' if dark else ''}.png"
        return Path(str(files("densiscope_resources") / "pictures" / name))


def _shipped(name: str, first_row: int = 0) -> Table:
    """Read a sample that ships with the app, with the row `first_row` moved to the top."""
    import polars as pl

    frame = pl.read_csv((files("densiscope_resources") / "samples" / name).read_bytes())
    return Table.from_frame(frame[[first_row, *(r for r in range(len(frame)) if r != first_row)]])


def _generated(points: Floats, classes: Ints) -> Table:
    import polars as pl

    order = np.random.default_rng(0).permutation(len(points))
    x, y = points[order].round(4).T
    return Table.from_frame(pl.DataFrame({"x": x, "y": y, "class": classes[order]}))


def _moons() -> Table:
    random = np.random.default_rng(1)
    lower, angle = random.integers(2, size=1000), random.uniform(0, np.pi, 1000)
    arcs = np.column_stack([np.cos(angle), np.sin(angle)])
    points = np.where(lower[:, None], (1, 0.5) - arcs, arcs)
    return _generated(points + random.normal(0, 0.06, points.shape), lower)


def _rings() -> Table:
    random = np.random.default_rng(2)
    ring = random.choice(3, 1500, p=[1 / 6, 2 / 6, 3 / 6])
    angle, radius = random.uniform(0, 2 * np.pi, 1500), random.normal(1 + ring, 0.07)
    return _generated(radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)]), ring)


def _blobs(centres: Floats, spreads: Floats, count: int, stray_share: float) -> Table:
    random = np.random.default_rng(3)
    blob = random.integers(len(centres), size=count)
    points = centres[blob] + random.standard_normal((count, 2)) * spreads[blob, None]
    stray = random.random(count) < stray_share
    points[stray] = random.uniform(points.min(axis=0), points.max(axis=0), (stray.sum(), 2))
    return _generated(points, np.where(stray, -1, blob))


def _varied() -> Table:
    centres = np.array([(0, 0), (3.2, 0.6), (10, 1), (1.5, 6.5), (9, 8)])
    return _blobs(centres, np.array([0.25, 0.35, 1.0, 0.7, 0.5]), 1500, 0.05)


def _million() -> Table:
    """Blobs in the pattern of a sunflower's seeds, which keeps them evenly apart."""
    turn = np.arange(1, 121)
    angle = turn * np.pi * (3 - np.sqrt(5))
    centres = 8 * np.sqrt(turn)[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    return _blobs(centres, np.random.default_rng(4).uniform(1, 2, 120), 1_000_000, 0.05)


def _bay() -> Table:
    """Made-up reports round San Francisco Bay: hotspots that each last a while, among strays."""
    import polars as pl

    random = np.random.default_rng(5)
    hotspots = np.array(
        [  # Longitude, latitude, spread east and north in km, first and last day, and count.
            (-122.425, 37.765, 1.1, 1.1, 0, 365, 700),
            (-122.245, 37.810, 1.3, 0.7, 20, 170, 420),
            (-122.275, 37.875, 0.6, 0.6, 230, 340, 240),
            (-122.085, 37.665, 0.7, 1.4, 120, 260, 330),
            (-121.985, 37.550, 0.9, 0.9, 280, 365, 260),
            (-121.890, 37.335, 1.7, 1.2, 60, 365, 650),
            (-122.150, 37.435, 0.8, 0.6, 0, 90, 220),
            (-122.320, 37.550, 0.6, 0.7, 170, 230, 180),
            (-122.040, 37.960, 1.0, 0.8, 90, 200, 240),
        ]
    )
    spot = random.permutation(np.arange(len(hotspots)).repeat(hotspots[:, 6].astype(int)))
    is_stray = random.random(len(spot)) < 0.12
    spreads = np.where(is_stray[:, None], 3.5, hotspots[spot, 2:4]) / (88, 111)
    longitude, latitude = random.normal(hotspots[spot, :2], spreads).round(5).T
    first, last = np.where(is_stray[:, None], (0, 365), hotspots[spot, 4:6]).T
    days = random.uniform(first, last, len(spot))
    time = np.datetime64("2025-01-01", "ms") + (days * 1440).astype("m8[m]")
    kind = random.choice(["noise", "litter", "parking"], len(spot), p=[0.5, 0.3, 0.2])
    columns = {"time": time, "latitude": latitude, "longitude": longitude, "kind": kind}
    return Table.from_frame(pl.DataFrame(columns).sort("time"))


def _solids() -> Table:
    """A scan of two linked rings, a ball and a spring, with dust between them."""
    import polars as pl

    random = np.random.default_rng(6)

    def tube(count: int, turns: float, radius: float, rise: float, thickness: float) -> Floats:
        along, around = random.uniform(0, 2 * np.pi, (2, count)) * [[turns], [1]]
        out = radius + thickness * np.cos(around)
        height = thickness * np.sin(around) + rise * along / (2 * np.pi)
        return np.column_stack([out * np.cos(along), out * np.sin(along), height])

    ball = random.standard_normal((12_000, 3))
    solids = [
        tube(25_000, 1, 2, 0, 0.45) + (-1, -2, 2.5),
        tube(25_000, 1, 2, 0, 0.45)[:, [0, 2, 1]] + (1, -2, 2.5),
        1.2 * ball / np.linalg.norm(ball, axis=1, keepdims=True) + (3, 3, 1.2),
        tube(28_000, 4, 1.2, 1.2, 0.22) + (-2.5, 3, 0.2),
        random.uniform((-4, -4.5, 0), (4.2, 4.5, 5.2), (600, 3)),
    ]
    classes = np.repeat([0, 1, 2, 3, -1], [len(each) for each in solids])
    order = random.permutation(len(classes))
    x, y, z = random.normal(np.vstack(solids), 0.01)[order].round(4).T
    return Table.from_frame(pl.DataFrame({"x": x, "y": y, "z": z, "class": classes[order]}))


_TEXTBOOK = {"eps": 3.0, "min_samples": 4}
SAMPLES = (  # Those of the tutorials come first.
    Sample(
        "Iris",
        "Natural groups among 150 flowers (Anderson; Fisher, 1936)",
        partial(_shipped, "iris.csv"),
        UNCHOSEN,
    ),
    Sample(
        "Customer segments",
        "Made-up shoppers, and how many of each kind left",
        shop_customers,
        replace(UNCHOSEN, find="segments"),
    ),
    Sample(
        "Hotspots on a map",
        "A year of made-up complaints around San Francisco Bay",
        _bay,
        replace(UNCHOSEN, find="hotspots"),
    ),
    Sample(
        "Stays on a route",
        "A made-up GPS log: where two vans stopped",
        courier_day,
        replace(UNCHOSEN, find="stays"),
    ),
    Sample(
        "Objects in a scan",
        "A made-up laser scan of trees and houses on a hill",
        hillside,
        replace(UNCHOSEN, find="objects"),
    ),
    Sample(
        "Duplicate suppliers",
        "Made-up firms, each written in several ways",
        suppliers,
        replace(UNCHOSEN, find="duplicates"),
    ),
    Sample(
        "Topics of tickets",
        "Made-up messages to a help desk. Needs a one-time download",
        help_desk_messages,
        replace(UNCHOSEN, find="topics"),
    ),
    Sample("Moons", "Two shapes that no straight line can separate", _moons),
    Sample("Rings", "Clusters inside clusters", _rings),
    Sample("Varied densities", "Tight and loose blobs among stray points", _varied),
    Sample(
        "Solids in 3-D",
        "Linked rings, a ball and a spring: drag to turn them",
        _solids,
        Settings(parameters={"eps": 0.15, "min_samples": 10}),
    ),
    Sample("A million points", "120 blobs, with every point drawn", _million),
    Sample(
        "19 points",
        "A teaching example, small enough to follow step by step",
        partial(_shipped, "example.csv"),
        Settings(parameters=_TEXTBOOK),
    ),
    Sample(
        "One-point cluster",
        "A teaching example of where a simplified DBSCAN goes wrong",
        partial(_shipped, "example.csv", first_row=13),
        Settings("java-dbscan", "cityblock", parameters=_TEXTBOOK),
    ),
)
