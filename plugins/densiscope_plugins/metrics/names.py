"""The edit distance between names, relative to their length, ignoring case and punctuation."""

import re
from unicodedata import category, normalize

import numpy as np

from densiscope.api import Array, BlockSpace, Metric, NormSpace, Parameter, UseCase, hookimpl
from densiscope_plugins.metrics._bigrams import BigramSieve
from densiscope_plugins.metrics._sequences import characters, edit_measure, symbol_counts

_BUCKETS = 14
_LONGEST_TO_SIEVE = 120  # On average. Long texts share most bigrams by chance.
_INSIDE_WORDS = ".'‘’ʼ`"
_DECIMAL_POINT = re.compile(r"(?<=\d)\.(?=\d)")


class _Punctuation(dict[int, str]):
    """A table for `str.translate`. "I.B.M." becomes one word, and "Rolls-Royce" two."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        if character in _INSIDE_WORDS or category(character) == "Cf":
            return self.setdefault(code, "")
        return self.setdefault(code, " " if category(character)[0] == "P" else character)


_PUNCTUATION = _Punctuation()


def plain(text: str, ignore_case: bool, ignore_punctuation: bool) -> str:
    """Return the text in the normalised form in which names are compared."""
    # An acute accent is often typed for an apostrophe, and NFKC would turn it into a space.
    text = normalize("NFKC", text.replace("´", "'"))
    if ignore_case:
        text = normalize("NFKC", text.casefold())
    words = _DECIMAL_POINT.sub(" ", text).translate(_PUNCTUATION) if ignore_punctuation else text
    # Text that is all punctuation keeps it, or "???" would equal "-".
    return " ".join(words.split() or text.split())


def space(texts: Array, ignore_case: bool, ignore_punctuation: bool) -> BlockSpace:
    names = [plain(str(text), ignore_case, ignore_punctuation) for text in texts]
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
            description="The edits between two names, as a share of the longer one, from 0 to 1. "
            "0.2 allows one edit in five characters.",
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
