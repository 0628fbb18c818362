"""The edit distance between names, relative to their length, ignoring case and punctuation."""

import numpy as np

from densiscope.api import Array, BlockSpace, Metric, NormSpace, Parameter, UseCase, hookimpl
from densiscope_plugins.metrics._bigrams import BigramSieve
from densiscope_plugins.metrics._plain_text import plain_name
from densiscope_plugins.metrics._sequences import characters, edit_measure, symbol_counts

_BUCKETS = 14
_LONGEST_TO_SIEVE = 120  # On average. Long texts share most bigrams by chance.


def space(texts: Array, ignore_case: bool, ignore_punctuation: bool) -> BlockSpace:
    names = [plain_name(str(text), ignore_case, ignore_punctuation) for text in texts]
    symbols, lengths = characters(names)
    # Every letter of the longer name that the other lacks costs an edit. So the distance is at
    # least half the L1 distance between the two names' letter frequencies.
    shares = symbol_counts(symbols, lengths, _BUCKETS) / (2 * np.maximum(lengths, 1))[:, None]
    rows = np.fromiter(names, object, len(names))
    distances = edit_measure(rows, lengths, relative=True)
    sieve = BigramSieve if len(symbols) <= _LONGEST_TO_SIEVE * len(names) else None
    return BlockSpace(rows, distances, lower_bound=NormSpace(shares, 1), sieve=sieve)


@hookimpl
def densiscope_metrics() -> list[Metric]:
    return [
        Metric(
            "names",
            space,
            label="Names (text)",
            description="Compares spellings: the number of characters to change, as a share of the "
            "longer name, from 0 to 1. A distance of 0.2 is one change in five characters.",
            takes="text",
            unit="",
            alike_within=0.2,
            suits=(
                UseCase(
                    "text",
                    lambda data: 0.8 if data.is_text else 0,
                    "The column holds text",
                    "rows are compared by their spelling",
                ),
            ),
            parameters=(
                Parameter("ignore_case", bool, True, "Ignore case", "ACME is the same as Acme."),
                Parameter(
                    "ignore_punctuation",
                    bool,
                    True,
                    "Ignore punctuation",
                    "I.B.M. is the same as IBM, and Rolls-Royce as Rolls Royce.",
                ),
            ),
        )
    ]
