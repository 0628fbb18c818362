"""The Levenshtein distance, over the characters of one text column or the values of a row."""

from collections.abc import Sequence
from unicodedata import normalize

import numpy as np

from densiscope.api import Array, BlockSpace, Metric, NormSpace, hookimpl
from densiscope_plugins.metrics._sequences import characters, edit_measure, symbol_counts

_BUCKETS = 12


def space(points: Array) -> BlockSpace:
    sequences: Sequence[object]
    symbols: Array
    if points.shape[1] == 1:
        # An accent may be stored in its letter or after it, and must count the same.
        sequences = texts = [normalize("NFC", str(text)) for text in points[:, 0]]
        symbols, lengths = characters(texts)
    else:
        # RapidFuzz compares values by their hashes, and -1 has the same one as -2.
        codes: dict[object, int] = {}
        sequences = [tuple(codes.setdefault(value, len(codes)) for value in row) for row in points]
        symbols, lengths = np.array(sequences).ravel(), np.full(len(points), points.shape[1])
    rows = np.fromiter(sequences, object, len(points))
    # One edit changes the length and the symbol counts by at most 2 in total: a lower bound.
    profiles = np.column_stack([lengths, symbol_counts(symbols, lengths, _BUCKETS)]) / 2
    return BlockSpace(rows, edit_measure(rows, lengths), lower_bound=NormSpace(profiles, 1))


@hookimpl
def densiscope_metrics() -> list[Metric]:
    return [
        Metric(
            "edit",
            space,
            label="Edit distance (text)",
            description="How many insertions, deletions and changes turn one text into another. "
            "With several columns, each row is a sequence of values.",
            takes="sequences",
            unit="edits",
        )
    ]
