"""What a finished run remembers of the steps between the algorithm's result and its own."""

from dataclasses import dataclass

import numpy as np

from densiscope.api import EXCLUDED, NOISE, Array, Flags, Ints, Result


@dataclass(frozen=True, eq=False)
class Refinement:
    """The algorithm's `own` result, and what `refine/` then did to it.

    `renumbering` maps each of the algorithm's labels to its label once clusters are dropped and
    ranked; see `label_map`. `unedited` has each row's label just before the edits.
    `edited` has the rows that each edit acted on, as packed bits.
    """

    own: Result
    renumbering: Ints
    unedited: Ints
    edited: tuple[Array, ...] = ()

    @classmethod
    def none(cls, result: Result) -> "Refinement":
        """The refinement of a result that is just as the algorithm gave it."""
        return cls(result, renumbering_without(np.zeros(result.cluster_count, bool)), result.labels)

    @property
    def members(self) -> Flags:
        """Flags the rows that the algorithm put in a cluster that was not dropped."""
        return (self.renumbering > NOISE).take(self.own.labels)

    def result_with(self, labels: Ints) -> Result:
        """The result with these final labels. A clustered row that is no member is `assigned`."""
        own, members, is_clustered = self.own, self.members, labels > NOISE
        assigned = is_clustered & ~members
        # An algorithm may call a row core and yet leave it as noise.
        core = own.core & ((members & is_clustered) | ((own.labels == NOISE) & ~is_clustered))
        return Result(labels, core, own.extras, assigned=assigned if assigned.any() else None)

    def rows_edited_by(self, edit: int) -> Flags:
        return np.unpackbits(self.edited[edit], count=len(self.unedited)).view(bool)

    def edits_of(self, row: int) -> list[int]:
        """The positions of the edits that acted on a row."""
        return [at for at, bits in enumerate(self.edited) if bits[row // 8] >> 7 - row % 8 & 1]

    def destinations(self, labels: Ints) -> Ints:
        """Map each of the algorithm's labels to the final label that most of its rows have."""
        if not self.edited:
            return self.renumbering
        members, found = self.members, self.renumbering.copy()
        clusters, commonest = commonest_labels(self.own.labels[members], labels[members])
        found[clusters] = commonest
        return found


def label_map(numbers: Ints) -> Ints:
    """Return an array that maps each label to a new label, given each cluster's new number.

    The last two entries are for `EXCLUDED` and `NOISE`, which index from the end and stay the same.
    """
    return np.append(numbers, [EXCLUDED, NOISE]).astype(np.int32)


def renumbering_without(is_dropped: Flags) -> Ints:
    """The `label_map` that makes noise of the flagged clusters, keeping the rest in order."""
    return label_map(np.where(is_dropped, NOISE, np.cumsum(~is_dropped) - 1))


def commonest_labels(clusters: Ints, labels: Ints) -> tuple[Ints, Ints]:
    """Return the distinct `clusters`, and the commonest of `labels` among the rows of each."""
    pairs = clusters.astype(np.int64) << 32 | labels - EXCLUDED
    pairs, counts = np.unique(pairs, return_counts=True)
    pairs = pairs[np.argsort(-counts, kind="stable")]
    distinct, firsts = np.unique(pairs >> 32, return_index=True)
    return distinct, (pairs[firsts] & 0xFFFFFFFF) + EXCLUDED
