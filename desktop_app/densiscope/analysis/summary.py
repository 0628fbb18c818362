"""The cluster table: one row for each cluster, in the data's own units."""

import numpy as np
import polars as pl

from densiscope.api import NOISE, Array, Floats, Ints, Kind, Table, checkpoint
from densiscope.engine.dataset import Dataset
from densiscope.engine.run import Run
from densiscope.prepare.columns import numbers_of

_MOST_COLUMNS = 12


def cluster_table(table: Table, dataset: Dataset, run: Run) -> pl.DataFrame:
    """Return each cluster's size, core count, typical row, and centre and extent by column.

    A centre is the mean of the cluster's rows, and an extent their highest less their lowest.

    The typical row is the core point nearest the centre, or for text the commonest one.
    """
    count = run.result.cluster_count
    rows = np.flatnonzero(run.result.labels > NOISE)
    labels, core = run.result.labels[rows].astype(np.intp), run.result.core[rows]
    sizes = np.bincount(labels, minlength=count)
    numeric = [
        name
        for name in run.settings.columns
        if dataset.metric.takes == "numbers" or name in table.numbers.columns
    ]
    measures: dict[str, pl.Series] = {}
    remoteness = ~core * float(_MOST_COLUMNS + 1)  # Puts every core point before every other.
    for name in numeric[:_MOST_COLUMNS] if dataset.metric.takes != "text" else ():
        checkpoint()
        values = numbers_of(table, name).to_numpy()[rows]
        is_longitude = dataset.metric.is_geographic and name == run.settings.columns[1]
        west = 0 if is_longitude and values.max(initial=0) > 180 else -180
        if is_longitude:
            values = _unwrapped(values, labels, count)
        centre = np.bincount(labels, values, count) / np.maximum(sizes, 1)
        extent = -_lowest(-values, labels, count) - _lowest(values, labels, count)
        values -= centre[labels]
        values /= np.where(extent > 0, extent, 1)[labels]
        remoteness += np.square(values, out=values)
        # The last digits of a sum or a difference are rounding error.
        middle = pl.Series((centre - west) % 360 + west if is_longitude else centre).round_sig_figs(
            12
        )
        if table.columns[name].kind is Kind.DATETIME:
            middle = (middle.round().cast(pl.Int64, strict=False) * 1000).cast(pl.Datetime("ms"))
        measures[f"{name} centre"] = middle
        measures[f"{name} extent"] = pl.Series(extent).round_sig_figs(10)

    is_text = dataset.metric.takes != "numbers" and len(run.settings.columns) == 1
    if is_text:
        texts = table.cells[run.settings.columns[0]]
        copies = texts.to_frame().select(pl.len().over(pl.first())).to_series()
        remoteness += 1 / copies.to_numpy()[rows]
    best = np.flatnonzero(remoteness == _lowest(remoteness, labels, count)[labels])
    counts = {
        "cluster": np.arange(count),
        "size": sizes,
        "core": sizes - np.bincount(labels[~core], minlength=count),
    }
    representative = pl.Series(_lowest(rows[best] + 1.0, labels[best], count))
    typical = representative.cast(pl.Int64, strict=False)
    described = {"typical": texts.gather(typical - 1)} if is_text else {}
    described |= {"typical row": typical, **measures}
    # A plugin may skip a label, which then has nothing to describe.
    return pl.DataFrame(counts | described).with_columns(
        pl.when(pl.col("size") > 0).then(pl.exclude(*counts))
    )


def _lowest(values: Array, labels: Ints, count: int) -> Floats:
    lowest = np.full(count, np.inf)
    np.minimum.at(lowest, labels, values)
    return lowest


def _unwrapped(longitudes: Floats, labels: Ints, count: int) -> Floats:
    """Longitudes that run on past the antimeridian, each cluster's around its mean direction."""
    angles = np.radians(longitudes, dtype=np.float32)
    east, north = (np.bincount(labels, part(angles), count) for part in (np.sin, np.cos))
    turns = np.round((longitudes - np.degrees(np.arctan2(east, north))[labels]) / 360)
    unwrapped: Floats = longitudes - 360 * turns
    return unwrapped
