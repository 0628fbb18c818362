"""The Levenshtein distance, over the characters of one text column or the values of a row."""

from collections.abc import Sequence
from unicodedata import normalize

import numpy as np

from densiscope.api import Array, BlockSpace, Floats, Metric, NormSpace, hookimpl

_BUCKETS = 12


def _distances(first: Array, second: Array) -> Array:
    from rapidfuzz.distance import Levenshtein
    from rapidfuzz.process import cdist

    return cdist(first.tolist(), second.tolist(), scorer=Levenshtein.distance, dtype=np.int32)


def _profiles(symbols: Array, lengths: Array) -> Floats:
    """Each sequence's length and its count of each kind of symbol, halved.

    An edit changes at most two of these by one, so their L1 distance is a lower bound.
    """
    _, kind, frequency = np.unique(symbols, return_inverse=True, return_counts=True)
    bucket = np.argsort(np.argsort(-frequency)) % _BUCKETS
    cells = np.repeat(np.arange(len(lengths)), lengths) * _BUCKETS + bucket[kind]
    counts = np.bincount(cells, minlength=len(lengths) * _BUCKETS).reshape(-1, _BUCKETS)
    return np.column_stack([lengths / 2, counts / 2])


def space(points: Array) -> BlockSpace:
    sequences: Sequence[object]
    symbols: Array
    if points.shape[1] == 1:
        # An accent may be stored in its letter or after it, and must count the same.
        sequences = texts = [normalize("NFC", str(text)) for text in points[:, 0]]
        symbols = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), np.uint32)
        lengths = np.array([len(text) for text in texts])
    else:
        # RapidFuzz compares values by their hashes, and -1 has the same one as -2.
        codes: dict[object, int] = {}
        sequences = [tuple(codes.setdefault(value, len(codes)) for value in row) for row in points]
        symbols, lengths = np.array(sequences).ravel(), np.full(len(points), points.shape[1])
    rows = np.fromiter(sequences, object, len(points))
    return BlockSpace(rows, _distances, lower_bound=NormSpace(_profiles(symbols, lengths), 1))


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
