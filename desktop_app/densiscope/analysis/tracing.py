"""An algorithm's steps, stored as changes, with the state after any number of them."""

from collections.abc import Callable
from dataclasses import InitVar, dataclass
from functools import partial
from itertools import islice

import numpy as np

from densiscope.api import (
    EPS,
    EXCLUDED,
    NOISE,
    NONE,
    Action,
    Array,
    Flags,
    Floats,
    InputError,
    Ints,
    PluginError,
    checkpoint,
    readable,
    require_memory,
    stage,
)
from densiscope.engine.dataset import Dataset
from densiscope.engine.run import Run, algorithm_arguments, find_hierarchy
from densiscope.host.guards import cancellable, guarding
from densiscope.host.phrases import counted
from densiscope.host.registry import Registry

_STEP = np.dtype(
    [("action", "u1"), ("point", "i4"), ("cluster", "i4"), ("line", "u1"), ("value", "f8")]
)
_STEPS_AT_ONCE = 10_000
_NEVER = np.iinfo(np.int32).max


@dataclass(frozen=True)
class TraceStep:
    """One step. Its `sentence` is worked out when it is asked for, since it may need a search."""

    action: Action
    row: int
    cluster: int
    line: int
    value: float
    # Not a field, so steps compare, print and convert by their five values alone.
    tell: InitVar[Callable[[], str] | None] = None

    def __post_init__(self, tell: Callable[[], str] | None) -> None:
        object.__setattr__(self, "tell", tell)

    def __reduce__(self) -> tuple[object, ...]:
        """A copy keeps its sentence, and not the whole trace."""
        values = self.action, self.row, self.cluster, self.line, self.value
        return TraceStep, (*values, partial(str, self.sentence))

    @property
    def sentence(self) -> str:
        """What this step did, in words."""
        tell: Callable[[], str] | None = vars(self)["tell"]
        return tell() if tell else ""


@dataclass(frozen=True, eq=False)
class State:
    """The rows after some steps. `centre` is the row last queried, until its seed's turn ends.

    With a hierarchy, `branches` has the branch that each row has come down to, or fell out of.
    """

    labels: Ints
    visited: Flags
    core: Flags
    noise: Flags
    queue: Ints
    centre: int
    seed: int
    branches: Ints | None


class Trace:
    """The steps of a run.

    `trace[i]` is a step, counted from 0, with its own `sentence`. The state "at" `n` is that
    after `n` steps.
    """

    def __init__(self, dataset: Dataset, run: Run, registry: Registry) -> None:
        self.dataset, self.run = dataset, run
        self.algorithm = registry.algorithms[run.settings.algorithm]
        self.radius = self.algorithm.radius_in(run.settings.parameters)
        culprit = registry.algorithms.culprit(self.algorithm.name)
        self._steps = steps = self._record(culprit)
        action, rows = steps["action"], steps["point"]
        self._times = {kind: np.flatnonzero(action == kind).astype(np.int32) for kind in Action}
        self._first = {}
        for kind in (Action.QUERY, Action.CORE, Action.NOISE):
            checkpoint()
            self._first[kind] = np.full(dataset.points.row_count, _NEVER, np.int32)
            np.minimum.at(self._first[kind], rows[self._times[kind]], self._times[kind])
        joins = self._times[Action.JOIN]
        self._joined_rows, self._joined_clusters = rows[joins], steps["cluster"][joins]
        self._queued_rows = rows[self._times[Action.ENQUEUE]]
        offers = self._times[Action.OFFER]
        self._offered_rows, self._offers = rows[offers], steps["value"][offers]
        self.hierarchy = find_hierarchy(dataset, run, registry)
        self._parted, self._kept = (
            self._branch_times(kind, culprit) for kind in (Action.PART, Action.KEEP)
        )
        if not np.array_equal(self.labels_at(len(self)), run.result.labels):
            raise PluginError(f"{culprit} has steps that do not end in its own result.")
        firsts = np.unique(self._joined_clusters, return_index=True)[1]
        starts = joins[firsts], self._times[Action.PART], self._times[Action.KEEP]
        self.cluster_starts: Ints = np.sort(np.concatenate(starts)) + 1
        """The number of steps after which each cluster, or branch, has its first point."""

    def _branch_times(self, kind: Action, culprit: str) -> Ints:
        """When each branch of the hierarchy has its step of one kind."""
        times = np.full(len(self.hierarchy or ()), _NEVER, np.int32)
        branches = self._steps["cluster"][self._times[kind]]
        if ((branches < 0) | (branches >= len(times))).any():
            raise PluginError(f"{culprit} has a step with no such branch.")
        np.minimum.at(times, branches, self._times[kind])
        return times

    def _record(self, culprit: str) -> Array:
        if self.algorithm.steps is None:
            raise InputError(f"{culprit} does not describe its steps.")
        if self.run.settings.least_size > 1:
            raise InputError("The steps show every cluster that forms. Clear the least size first.")
        dataset = self.dataset
        require_memory(200 * len(dataset), f"Tracing {len(dataset):,} points")
        arguments = algorithm_arguments(
            self.algorithm, self.run.settings.parameters, dataset.weights
        )
        stored, decided = bytearray(), 0
        deciding = [Action.QUERY] if self.algorithm.ordering else [Action.JOIN, Action.NOISE]
        with guarding(culprit):
            steps = iter(cancellable(self.algorithm.steps)(dataset.index, **arguments))
            while len(chunk := cancellable(np.fromiter)(islice(steps, _STEPS_AT_ONCE), _STEP)):
                if not stored:
                    stage("Recording the steps")
                lines = max(1, len(self.algorithm.pseudocode))
                if chunk["point"].min() < 0 or chunk["line"].max() >= lines:
                    raise PluginError(f"{culprit} has a step with no such point or line.")
                if chunk["action"].max() > max(Action):
                    raise PluginError(f"{culprit} has a step with no such action.")
                chunk["point"] = dataset.rows_of(chunk["point"])
                require_memory(2 * len(stored), f"Tracing {len(dataset):,} points")
                stored += chunk.tobytes()
                decided += int(np.isin(chunk["action"], deciding).sum())
                checkpoint(min(1, decided / len(dataset)))
        return np.frombuffer(stored, _STEP)

    def __len__(self) -> int:
        return len(self._steps)

    @property
    def has_queue(self) -> bool:
        return len(self._queued_rows) + len(self._offered_rows) > 0

    def __getitem__(self, number: int) -> TraceStep:
        action, row, cluster, line, value = self._steps[number].tolist()
        tell = partial(self.sentence, number % len(self) + 1)
        return TraceStep(Action(action), row, cluster, line, value, tell)

    def labels_at(self, step: int) -> Ints:
        """The labels after that many steps, with -1 also for the rows not yet assigned."""
        self._check(step)
        labels = np.full(self.dataset.points.row_count, NOISE, np.int32)
        for rows in self.dataset.points.exclusions.values():
            labels[rows] = EXCLUDED
        joins = self._done(Action.JOIN, step)
        labels.put(self._joined_rows[:joins], self._joined_clusters[:joins])  # The last one wins.
        if self.hierarchy and self._done(Action.KEEP, step):
            kept = self._branches(self._kept < step)
            labels[kept != NONE] = self.hierarchy.labels[kept[kept != NONE]]
        return labels

    def state_at(self, step: int) -> State:
        labels = self.labels_at(step)
        visited = self._first[Action.QUERY] < step
        core = self._first[Action.CORE] < step
        if self._done(Action.KEEP, step):
            core |= self._branches(self._kept < step) != NONE
        return State(
            labels,
            visited,
            core,
            (self._first[Action.NOISE] < step) & (labels == NOISE),
            self._queue(step, visited),
            *self._focus(step),
            self._branches(self._parted < step) if self.hierarchy else None,
        )

    def decided_at(self, row: int) -> int:
        """The number of steps after which a row has its final label."""
        joins = self._times[Action.JOIN][self._joined_rows == row]
        time = joins[-1] if len(joins) else self._first[Action.NOISE][row]
        if self.hierarchy and (kept := self._branches(self._kept < _NEVER)[row]) != NONE:
            time = self._kept[kept]
        return min(int(time) + 1, len(self))

    def offers_at(self, step: int) -> Floats:
        """For each row, the value of its latest `OFFER` in that many steps, or NaN."""
        latest, count = (
            np.full(self.dataset.points.row_count, np.nan),
            self._done(Action.OFFER, step),
        )
        latest.put(self._offered_rows[:count], self._offers[:count])
        return latest

    def _queue(self, step: int, visited: Flags) -> Ints:
        queued = self._queued_rows[: self._done(Action.ENQUEUE, step)]
        if self._done(Action.OFFER, step):
            latest = self.offers_at(step)
            rows = np.flatnonzero(~(np.isnan(latest) | visited))
            queued = np.append(rows[np.argsort(latest[rows], kind="stable")], queued)
        waiting: Ints = queued[~visited[queued]]
        return waiting

    def _branches(self, flagged: Flags) -> Ints:
        """For each row, the nearest flagged branch at or above its last one."""
        assert self.hierarchy
        nearest = np.append(self.hierarchy.nearest_above(flagged), NONE).astype(np.int32)
        return nearest.take(self.hierarchy.last_branches)

    def neighbours(self, row: int) -> Ints:
        """The rows within the algorithm's radius of a row, or at distance zero if it has none."""
        (pairs,) = self.dataset.index.pairs_within(self.radius or 0, self.dataset.points_of([row]))
        rows: Ints = self.dataset.rows_of(pairs.target)
        return rows

    def sentence(self, step: int, name: Callable[[int], str] = "row {}".format) -> str:
        """What the last of that many steps did, in words. `name` says what to call a row."""
        self._check(step)
        if step == 0:
            return "No point has been visited yet."
        last = self[step - 1]
        lines = self.algorithm.pseudocode
        template = (
            lines and lines[last.line].sentence
        ) or f"{last.action.name.title()}: {{point}}."
        centre, seed = (last.row if row == NONE else row for row in self._focus(step))
        extras = {key: values[last.row] for key, values in self.run.result.extras.items()}
        facts = {**self.run.settings.parameters, **extras, "value": last.value}
        words = {key: _spoken(value) for key, value in facts.items()}
        words |= {"point": name(last.row), "centre": name(centre), "seed": name(seed)}
        words["cluster"] = str(last.cluster)
        if "{count}" in template:
            words["count"] = self._count(centre)
        if self.radius and self.dataset.metric.unit:
            words[EPS.name] += f" {self.dataset.metric.unit}"
        with guarding(f"A sentence of the algorithm {self.algorithm.name!r}"):
            return template.format_map(words)

    def _check(self, step: int) -> None:
        if not 0 <= step <= len(self):
            raise InputError(f"step must be from 0 to {len(self)}, not {step}.")

    def _count(self, row: int) -> str:
        rows, weights = self.neighbours(row), self.dataset.weights
        if weights is None:
            return counted(len(rows), "point")
        return f"a weight of {readable(weights[self.dataset.points_of(rows)].sum(), 6)}"

    def _done(self, kind: Action, step: int) -> int:
        return int(np.searchsorted(self._times[kind], np.int32(step)))

    def _latest(self, kind: Action, step: int) -> int:
        done = self._done(kind, step)
        return int(self._times[kind][done - 1]) if done else NONE

    def _focus(self, step: int) -> tuple[int, int]:
        query, seed, finish = (
            self._latest(kind, step) for kind in (Action.QUERY, Action.SEED, Action.FINISH)
        )
        centre = self[query].row if query > max(seed, finish) else NONE
        return centre, NONE if seed == NONE else self[seed].row


def _spoken(value: object) -> str:
    if isinstance(value, float) and not (value.is_integer() and abs(value) < 1e15):
        return readable(value)
    return readable(value, 15) if isinstance(value, float) else str(value)
