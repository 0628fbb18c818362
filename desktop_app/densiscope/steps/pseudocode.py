"""The pseudocode shown for a run: the algorithm's lines, then those that finish its result."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from densiscope.api import NONE, Line, Value

_CLOSING = (
    Line(
        "drop clusters below the minimum size",
        "Cluster {cluster} has a size of {value}, and the minimum size is {least_size}, so it is "
        "dropped: its points are noise.",
    ),
    Line("", "No cluster is below the minimum size of {least_size}, so none is dropped."),
    Line("", "Every cluster was below the minimum size of {least_size}, so all is noise."),
    Line(
        "drop clusters that fail the condition",
        "Cluster {cluster} does not meet the condition to keep it, so it is dropped: its points "
        "are noise.",
    ),
    Line("", "Every cluster that is left meets the condition, so none is dropped."),
    Line("", "No cluster meets the condition, so all is noise."),
    Line(
        "number the others from 0",
        "The clusters that are left, {value} in all, keep their order and are numbered from 0.",
    ),
    Line(
        "number the clusters by rank",
        "The clusters, {value} in all, are numbered from 0 in order of rank.",
    ),
    Line(
        "assign the noise",
        "The points of noise, {value} in all, join the nearest clustered point's cluster.",
    ),
    Line("apply the edits", "The edits that were made by hand, {value} in all, are applied."),
)
TOO_SMALL, NOT_KEPT, RENUMBER, RANK, ASSIGN, EDIT = 0, 3, 6, 7, 8, 9
NONE_DROPPED, ALL_DROPPED = 1, 2  # How far these lines lie after `TOO_SMALL` and `NOT_KEPT`.


def closing_lines(used: Collection[int]) -> tuple[Line, ...]:
    """The lines that finish a result. Code that is not among the `used` lines is not shown."""
    return tuple(
        line if at in used or not line.code else Line(line.code, only_if=("", ""))
        for at, line in enumerate(_CLOSING)
    )


@dataclass(frozen=True)
class Listing:
    """The lines of `code` to show, and for each `Line` the index of the code to highlight, or
    `NONE`.
    """

    code: tuple[str, ...]
    places: tuple[int, ...]


def listing_of(lines: tuple[Line, ...], parameters: Mapping[str, Value]) -> Listing:
    """Return the pseudocode without the lines that do not apply under these parameters."""
    code: list[str] = []
    places: list[int] = []
    for line in lines:
        if line.sentence and not line.code and places:
            places.append(places[-1])
        elif line.only_if in [None, *parameters.items()]:
            places.append(len(code))
            code.append(line.code)
        else:
            places.append(NONE)
    return Listing(tuple(code), tuple(places))
