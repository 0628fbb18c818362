"""The pseudocode shown for a run: the algorithm's lines, then those that drop small clusters."""

from collections.abc import Mapping
from dataclasses import dataclass

from densiscope.api import NONE, Line, Value

CLOSING = (
    Line(
        "drop clusters below the least size",
        "Cluster {cluster} has a size of {value}, and the least size is {least_size}, so it is "
        "dropped: its points are noise.",
    ),
    Line("", "No cluster is below the least size of {least_size}, so none is dropped."),
    Line("", "Every cluster was below the least size of {least_size}, so all is noise."),
    Line(
        "number the others from 0",
        "The clusters that are left, {value} in all, keep their order and are numbered from 0.",
    ),
)
DROP, NONE_DROPPED, ALL_DROPPED, RENUMBER = range(len(CLOSING))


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
