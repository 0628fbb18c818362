"""Playing two traces of the same rows side by side, and finding where they first differ."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from densiscope.api import EXCLUDED, NOISE, NONE, Action, InputError, Ints, checkpoint, stage
from densiscope.steps.tracing import Trace

_SHARED_ACTIONS = Action.SEED, Action.QUERY, Action.CORE, Action.NOISE, Action.JOIN
_AT_ONCE = 1 << 16


@dataclass(frozen=True)
class Difference:
    """The two decide `row` differently, each after so many of its own `steps`.

    `kind` is "noise" if only one has it in a cluster; "cluster" if only one has it in the cluster
    of the row `other`; and "role" if the clusters are all the same, but only one calls it core.
    """

    kind: str
    row: int
    other: int | None
    steps: tuple[int, int]


class InStep:
    """Two traces that advance together, so that every step of each is shown in its own order.

    Where both do the same thing to the same row they do it at the same position, as often as their
    orders allow. Between two such positions each spreads its steps evenly.

    Doing the same work in another order is no difference, and nor are the clusters' numbers. Each
    trace settles the rows in some order, and the two results group the first few of those alike.
    The `difference` is at the row that ends the shorter such run. Both decide that row at
    `difference_position`. Both are None if the results are the same.
    """

    def __init__(self, first: Trace, second: Trace) -> None:
        self.traces = first, second
        ours, theirs = (each.run.result.labels for each in self.traces)
        if len(ours) != len(theirs) or ((ours == EXCLUDED) != (theirs == EXCLUDED)).any():
            raise InputError("Two traces go in step only if they are of the same rows.")
        stage("Lining up the steps")
        used = np.flatnonzero(ours != EXCLUDED)
        times = [each.decisions[used] for each in self.traces]
        self._order, other_order = used[np.lexsort(times[::-1])], used[np.lexsort(times)]
        agreed = min(
            map(self._grouped_alike, (self._order, other_order)), key=lambda run: len(run[0])
        )
        self.difference = self._grouping_difference(*agreed) or self._role_difference()
        self._meetings = self._find_meetings()
        self._positions = np.append(0, np.diff(self._meetings).max(axis=0).cumsum())
        self.difference_position: int | None = None
        if self.difference:
            self.difference_position = max(map(self.position_of, self.difference.steps, (0, 1)))

    def __len__(self) -> int:
        return int(self._positions[-1])

    def steps_at(self, position: int) -> tuple[int, int]:
        """Return how many steps each trace has made at a shared position, from 0 to `len`."""
        if not 0 <= position <= len(self):
            raise InputError(f"position must be from 0 to {len(self)}, not {position}.")
        after = max(1, int(np.searchsorted(self._positions, position)))
        start, stop = self._positions[after - 1 : after + 1].tolist()
        first, second = (
            low + (high - low) * (position - start) // (stop - start)
            for low, high in self._meetings[:, after - 1 : after + 1].tolist()
        )
        return first, second

    def position_of(self, step: int, side: int = 0) -> int:
        """Return the first shared position at which trace `side` has made `step` steps."""
        return int(self.positions_of(np.array([step]), side)[0])

    def positions_of(self, steps: Ints, side: int = 0) -> Ints:
        own, positions = self._meetings[side], self._positions
        after = np.searchsorted(own, steps).clip(1)
        made, gap = steps - own[after - 1], np.maximum(own[after] - own[after - 1], 1)
        found: Ints = positions[after - 1] - made * (positions[after - 1] - positions[after]) // gap
        return found

    def counterparts(self) -> Ints:
        """Return, for each cluster of the second result, the matching cluster of the first, or
        `NONE`.

        Two clusters match if they begin with the same row.
        """
        ours, theirs = (each.run.result.labels[self._order] for each in self.traces)
        both = (ours >= 0) & (theirs >= 0)
        ours, theirs = ours[both], theirs[both]
        alike = _first_occurrences(ours) == _first_occurrences(theirs)
        matched = np.full(self.traces[1].run.result.cluster_count, NONE, np.int32)
        matched[theirs[alike]] = ours[alike]
        return matched

    def verdict(self, name: Callable[[int], str] = "row {}".format) -> str:
        """Return a sentence on the first difference, or that there is none. `name` gives a row's
        title.
        """
        found = self.difference
        if not found:
            return "They never differ: the clusters, the core points and the noise are the same."
        titles = [each.algorithm.label or each.algorithm.name for each in self.traces]
        titles = titles if titles[0] != titles[1] else ["the first", "the second"]
        result, row = self.traces[0].run.result, found.row
        opening = f"They first differ at {name(row)}"
        if found.other is not None:
            first_does = result.labels[row] == result.labels[found.other]
            does = f"puts it in one cluster with {name(found.other)}"
            does_not = "keeps the two apart"
        elif found.kind == "noise":
            first_does = result.labels[row] != NOISE
            does, does_not = "puts it in a cluster", "leaves it as noise"
        else:
            opening = f"The clusters are the same, but the roles first differ at {name(row)}"
            first_does = result.core[row]
            does, does_not = "makes it a core point", "a border point"
        one, other = titles if first_does else titles[::-1]
        return f"{opening}: {one} {does}, and {other} {does_not}."

    def _grouped_alike(self, order: Ints) -> tuple[Ints, int | None]:
        """Return the longest prefix of `order` that both results group alike, and the next row."""
        ours, theirs = (_first_occurrences(each.run.result.labels[order]) for each in self.traces)
        if not (differs := ours != theirs).any():
            return order, None
        return order[: differs.argmax()], int(order[differs.argmax()])

    def _grouping_difference(self, earlier: Ints, row: int | None) -> Difference | None:
        if row is None:
            return None
        first, second = self.traces
        ours, theirs = (each.run.result.labels for each in self.traces)
        steps = first.decided_at(row), second.decided_at(row)
        if NOISE in (ours[row], theirs[row]):
            return Difference("noise", row, None, steps)
        witnesses = earlier[(ours[earlier] == ours[row]) != (theirs[earlier] == theirs[row])]
        # Prefer a row that the step's sentence names: the core point through which `row` was
        # reached.
        named = *first.named_rows(steps[0]).values(), *second.named_rows(steps[1]).values()
        other = next((each for each in named if each in witnesses), int(witnesses[0]))
        return Difference("cluster", row, other, steps)

    def _role_difference(self) -> Difference | None:
        ours, theirs = (each.run.result for each in self.traces)
        differs = (ours.core != theirs.core) & (ours.labels >= 0)
        if not differs.any():
            return None
        first, second = map(_settled_at, self.traces)
        row = int(np.flatnonzero(differs)[first[differs].argmin()])
        return Difference("role", row, None, (int(first[row]), int(second[row])))

    def _find_meetings(self) -> Ints:
        """Return the step counts at which the traces are synchronised: an array row per trace."""
        shared = np.hstack(
            [np.array([each.first_times(kind) for each in self.traces]) for kind in _SHARED_ACTIONS]
        )
        shared = shared[:, shared.all(axis=0)]
        if self.difference:
            parting = np.array(self.difference.steps)[:, None]
            is_clear = (shared < parting).all(axis=0) | (shared > parting).all(axis=0)
            shared = np.hstack([shared[:, is_clear], parting])
        shared = shared[:, np.argsort(shared[0])]
        ends = [[len(each)] for each in self.traces]
        return np.hstack([[[0], [0]], shared[:, _longest_increasing(shared[1])], ends]).astype(
            np.int64
        )


def _first_occurrences(labels: Ints) -> Ints:
    """Return, for each label, the index at which its cluster first occurs, or `NONE` for noise."""
    firsts = np.full(labels.max(initial=NOISE) + 2, NONE)
    firsts.put(labels[::-1], np.arange(len(labels))[::-1])  # The last one wins.
    firsts[NOISE] = NONE
    return firsts[labels]


def _settled_at(trace: Trace) -> Ints:
    """For each row, the number of steps after which it has both its cluster and its role."""
    verdicts = np.maximum(trace.first_times(Action.QUERY) + 1, trace.first_times(Action.CORE))
    return np.maximum(verdicts, trace.decisions).clip(max=len(trace))


def _longest_increasing(values: Ints) -> Ints:
    """Return the indices of a longest increasing subsequence."""
    least_ends: list[int] = []
    levels = np.empty(len(values), np.int32)
    for start in range(0, len(values), _AT_ONCE):
        checkpoint(start / len(values))
        found = []
        for value in values[start : start + _AT_ONCE].tolist():
            found.append(level := bisect_left(least_ends, value))
            least_ends[level : level + 1] = (value,)
        levels[start : start + _AT_ONCE] = found
    places, wanted = np.empty(len(least_ends), np.intp), len(least_ends) - 1
    for place, level in zip(range(len(values) - 1, -1, -1), levels[::-1].data, strict=True):
        if level == wanted:
            places[wanted], wanted = place, wanted - 1
    return places
