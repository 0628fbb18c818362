"""A made-up airborne scan, for the goal of objects."""

import numpy as np

from densiscope.api import Table


def hillside(side: int = 10, points_a_plot: int = 600) -> Table:
    """Return a scan in metres of `side` by `side` plots on a hill, each with a tree or a house.

    The ground has the LAS class 2, and everything else the class 1.
    """
    import polars as pl

    random, plots, width = np.random.default_rng(7), side * side, 16
    plot = np.arange(plots).repeat(points_a_plot)
    place = random.uniform(-width / 2, width / 2, (len(plot), 2))
    offset = place - random.uniform(-1.5, 1.5, (plots, 2))[plot]
    radius, top = random.uniform((2.5, 7), (4.5, 18), (plots, 2))[plot].T
    from_trunk = np.hypot(*offset.T) / radius
    crown = np.where(from_trunk < 1, top - radius * from_trunk**2, 0)
    roof = np.where((np.abs(offset) < (4.5, 3)).all(axis=1), 7 - 0.7 * np.abs(offset[:, 1]), 0)
    height = np.where((random.random(plots) < 0.3)[plot], roof, crown)
    x, y = (place + width * np.column_stack(np.divmod(plot, side))).T
    z = 100 + 0.08 * x + 4 * np.sin(y / 30) + height + random.normal(0, 0.05, len(plot))
    columns = {"x": x.round(2), "y": y.round(2), "z": z.round(2)}
    return Table.from_frame(pl.DataFrame(columns | {"classification": np.where(height, 1, 2)}))
