"""Phrases that say how each noise row differs from the nearest cluster."""

import numpy as np
import polars as pl

from densiscope.api import NONE, Floats, Ints, NormSpace, checkpoint
from densiscope.columns.cell_samples import as_text
from densiscope.describe.clustered_table import Clustered
from densiscope.describe.column_wording import dates, directions, joined, numerals, shortened
from densiscope.describe.telling_terms import terms_apart
from densiscope.describe.variables import category_of, is_readable, measure_of
from densiscope.engine.dataset import Dataset
from densiscope.engine.embedding import Embedding

_MOST_TOLD = 3
_LEAST_PART = 0.35  # A difference is mentioned if it is at least this share of the largest.


def differences(clustered: Clustered, dataset: Dataset, rows: Ints, nearest: Ints) -> pl.Series:
    """Return a phrase for each row on how it differs from its `nearest` row, largest gap first."""
    is_alone, table = nearest == NONE, clustered.table
    nearest = np.where(is_alone, rows, nearest)
    if name := clustered.text_column:
        others = shortened(as_text(table.cells[name].gather(nearest)))
        found = joined(f"Nearest {'text' if clustered.has_topics else 'spelling'} “", others, "”")
    elif clustered.matrix is not None:
        found = terms_apart(clustered.matrix, rows, nearest, _MOST_TOLD)
    elif clustered.is_by_distances:
        found = joined("Nearest to ", clustered.titles(nearest))
    elif clustered.map_axes and len(clustered.columns) == 2:
        latitudes, longitudes = (measure_of(table, name).values for name in clustered.map_axes)
        east = (longitudes[rows] - longitudes[nearest] + 180) % 360 - 180
        east *= np.cos(np.radians(latitudes[rows]))
        found = joined("Lies to the ", directions(latitudes[rows] - latitudes[nearest], east))
    else:
        found = _by_columns(clustered, dataset, rows, nearest)
    return found.zip_with(pl.Series(~is_alone), pl.Series(["There is no cluster to join"]))


def _by_columns(clustered: Clustered, dataset: Dataset, rows: Ints, nearest: Ints) -> pl.Series:
    """Return, for each row, the columns that differ most from its `nearest` row, with values."""
    names = [name for name in clustered.columns if is_readable(clustered.table, name)]
    measured, seen = set(clustered.measured), _as_measured(clustered, dataset)
    places = [dataset.points.places_of(each) for each in (rows, nearest)]
    # Only the largest so far are kept, as there may be thousands of columns.
    gaps, which = np.zeros((_MOST_TOLD, len(rows))), np.full((_MOST_TOLD, len(rows)), NONE)
    for at, name in enumerate(names):
        checkpoint(at / len(names))
        if name in seen:
            gap = np.abs(seen[name][places[0]] - seen[name][places[1]])
        elif name in measured:
            values = measure_of(clustered.table, name).values
            gap = np.nan_to_num(np.abs(values[rows] - values[nearest]) / (_spread(values) or 1))
        else:
            codes = category_of(clustered.table, name).codes
            gap = (codes[rows] != codes[nearest]).astype(float)
        column = np.full(len(rows), at)
        for slot in range(_MOST_TOLD):
            is_larger = np.flatnonzero(gap > gaps[slot])
            gap[is_larger], gaps[slot, is_larger] = gaps[slot, is_larger], gap[is_larger]
            column[is_larger], which[slot, is_larger] = which[slot, is_larger], column[is_larger]
    which[gaps < _LEAST_PART * gaps[0]] = NONE
    phrases, entries = [pl.Series([None], dtype=pl.String)], np.zeros(which.shape, np.intp)
    for at in np.unique(which[which != NONE]):
        checkpoint()
        slots, lines = np.nonzero(which == at)
        entries[slots, lines] = sum(map(len, phrases)) + np.arange(len(lines))
        write = _numbers_apart if names[at] in measured else _words_apart
        phrases.append(write(clustered, names[at], rows[lines], nearest[lines]))
    every = pl.concat(phrases)
    return joined(*(every.gather(slot) for slot in entries), separator=", ")


def _as_measured(clustered: Clustered, dataset: Dataset) -> dict[str, Floats]:
    """Return the scaled columns by name, if the metric is a norm of exactly these columns."""
    dataset = dataset.source if isinstance(dataset, Embedding) else dataset
    space, points = dataset.space, dataset.points
    if not (isinstance(space, NormSpace) and np.may_share_memory(space.points, points.values)):
        return {}
    categories = points.recipe.categories
    names = [name for at, name in enumerate(clustered.columns) if at not in categories]
    if points.values.shape[1:] != (len(names) + sum(map(len, categories.values())),):
        return {}
    return {name: points.values[:, at] for at, name in enumerate(names)}


def _spread(values: Floats) -> float:
    """Return the range of the middle 80% of the values, or their whole range if that is zero."""
    sample = values[:: 1 + len(values) // 5000]
    sample = np.sort(sample[~np.isnan(sample)])
    if not len(sample):
        return 0
    tenth = len(sample) // 10
    return float(sample[-1 - tenth] - sample[tenth] or sample[-1] - sample[0])


def _numbers_apart(clustered: Clustered, name: str, rows: Ints, nearest: Ints) -> pl.Series:
    measure = measure_of(clustered.table, name)
    own, other = measure.values[rows], measure.values[nearest]
    # There must be digits enough to tell the two apart.
    small_gap = float(np.quantile(np.nan_to_num(np.abs(own - other)), 0.1)) or np.inf
    spread = min(_spread(measure.values), 10 * small_gap)
    write = dates if measure.is_date else numerals
    texts = [write(each, spread).replace("", "missing") for each in (own, other)]
    return joined(f"{name} ", texts[0], " (against ", texts[1], ")")


def _words_apart(clustered: Clustered, name: str, rows: Ints, nearest: Ints) -> pl.Series:
    category = category_of(clustered.table, name)
    words = joined("“", shortened(category.words), "”").append(pl.Series(["missing"]))
    own, other = (words.gather(category.codes[each]) for each in (rows, nearest))
    return joined(f"{name} ", own, " (against ", other, ")")
