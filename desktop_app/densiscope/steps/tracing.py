"""An algorithm's steps, stored as changes, with the state after any number of them."""

from collections.abc import Callable
from dataclasses import InitVar, dataclass, replace
from functools import cached_property, partial
from itertools import islice
from string import Formatter

import numpy as np

from densiscope.api import (
    EXCLUDED,
    NOISE,
    NONE,
    Action,
    Array,
    Flags,
    Floats,
    InputError,
    Ints,
    Line,
    PluginError,
    Result,
    Value,
    checkpoint,
    require_memory,
    stage,
)
from densiscope.describe.sentence_parts import capitalised, spoken, unit_of
from densiscope.engine.dataset import Dataset
from densiscope.engine.refinement import Refinement
from densiscope.engine.run import Run, algorithm_arguments, find_hierarchy, refinement_of
from densiscope.host.guards import cancellable, guarding
from densiscope.host.phrases import counted
from densiscope.host.registry import Registry
from densiscope.steps import pseudocode
from densiscope.steps.closing import closing_steps, lines_shown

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
    # Not a field, so that steps are compared, printed and converted by their five values alone.
    tell: InitVar[Callable[[], str] | None] = None

    def __post_init__(self, tell: Callable[[], str] | None) -> None:
        object.__setattr__(self, "tell", tell)

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle the finished sentence, so that a copy does not carry the whole trace."""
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

    A row in a cluster that is neither `core` nor `border` has still to be looked at. With a
    hierarchy, `branches` has the branch that each row has come down to, or fell out of.
    """

    labels: Ints
    visited: Flags
    core: Flags
    noise: Flags
    queue: Ints
    centre: int
    seed: int
    branches: Ints | None
    border: Flags


def _as_found(run: Run, own: Result) -> Run:
    """The run as it was before it was finished."""
    return replace(run, result=own, refinement=Refinement.none(own))


class Trace:
    """The steps of a run.

    `trace[i]` is a step, counted from 0, with its own `sentence`. The state "at" `n` is that
    after `n` steps. Closing steps drop clusters, assign the noise and apply edits, if the
    settings ask. `renumbering` has what becomes of each label that the algorithm gave.
    `unit` is that of eps.
    """

    def __init__(
        self, dataset: Dataset, run: Run, registry: Registry, unit: str | None = None
    ) -> None:
        self.dataset, self.run, self.unit = dataset, run, unit_of(dataset, unit)
        self.algorithm = registry.algorithms[run.settings.algorithm]
        self.radius = self.algorithm.radius_in(run.settings.parameters)
        culprit = registry.algorithms.culprit(self.algorithm.name)
        self._refinement = refinement = refinement_of(dataset, run, registry)
        self.renumbering, self._whole = refinement.renumbering, refinement.own
        self._lines = self.algorithm.pseudocode or (Line(""),)
        steps = self._record(culprit)
        closing = closing_steps(run, refinement, int(dataset.rows_of(0)))
        self._closed_at = {step.line: len(steps) + at + 1 for at, step in enumerate(closing)}
        drops = sum(step.action is Action.DROP for step in closing)
        self._renumbered_at = len(steps) + drops + 1 if drops or run.settings.rank_by else 0
        shifted = [step._replace(line=step.line + len(self._lines)) for step in closing]
        self._steps = steps = np.append(steps, np.array(shifted, _STEP)) if closing else steps
        self._lines += pseudocode.closing_lines(lines_shown(run))
        self.listing = pseudocode.listing_of(self._lines, run.settings.parameters)
        action, rows = steps["action"], steps["point"]
        self._times = {kind: np.flatnonzero(action == kind).astype(np.int32) for kind in Action}
        self._first = {}
        for kind in (Action.QUERY, Action.CORE, Action.NOISE):
            checkpoint()
            self._first[kind] = np.full(dataset.points.row_count, _NEVER, np.int32)
            np.minimum.at(self._first[kind], rows[self._times[kind]], self._times[kind])
        # The step after a row's query decides the row. A row that is never queried has no such
        # step.
        queried = self._first[Action.QUERY]
        self._verdicts = np.where(queried == _NEVER, NONE, np.minimum(queried, len(self) - 2) + 1)
        self._drops = np.full(len(self.renumbering), _NEVER, np.int32)
        self._drops[steps["cluster"][self._times[Action.DROP]]] = self._times[Action.DROP]
        joins = self._times[Action.JOIN]
        self._joined_rows, self._joined_clusters = rows[joins], steps["cluster"][joins]
        self._queued_rows = rows[self._times[Action.ENQUEUE]]
        offers = self._times[Action.OFFER]
        self._offered_rows, self._offers = rows[offers], steps["value"][offers]
        self.hierarchy = find_hierarchy(dataset, _as_found(run, self._whole), registry)
        self._parted, self._kept = (
            self._branch_times(kind, culprit) for kind in (Action.PART, Action.KEEP)
        )
        if not np.array_equal(self._own_labels_at(len(self)), self._whole.labels):
            raise PluginError(f"{culprit} has steps that do not end in its own result.")
        firsts = np.unique(self._joined_clusters, return_index=True)[1]
        starts = joins[firsts], *(self._times[k] for k in (Action.PART, Action.KEEP, Action.DROP))
        self.cluster_starts: Ints = np.sort(np.concatenate(starts)) + 1
        """The number of steps after which each cluster or branch begins, or is dropped."""

    def _branch_times(self, kind: Action, culprit: str) -> Ints:
        """Return, for each branch of the hierarchy, the number of its first step of this kind."""
        times = np.full(len(self.hierarchy or ()), _NEVER, np.int32)
        branches = self._steps["cluster"][self._times[kind]]
        if ((branches < 0) | (branches >= len(times))).any():
            raise PluginError(f"{culprit} has a step with no such branch.")
        np.minimum.at(times, branches, self._times[kind])
        return times

    def _record(self, culprit: str) -> Array:
        """Run the algorithm's `steps`, check them, and return them as a structured array."""
        if self.algorithm.steps is None:
            raise InputError(f"{culprit} does not describe its steps.")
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
                if chunk["point"].min() < 0 or chunk["line"].max() >= len(self._lines):
                    raise PluginError(f"{culprit} has a step with no such point or line.")
                if chunk["action"].max() > max(Action) or Action.DROP.value in chunk["action"]:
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
        return self._finished(self._own_labels_at(step), step)

    def is_renumbered(self, step: int) -> bool:
        """Whether the clusters have the numbers of `renumbering` by then, not the algorithm's."""
        return step >= self._renumbered_at

    def assigned_at(self, step: int) -> Flags:
        """Flags the rows of noise that the closing steps have put in a cluster by then."""
        firsts = (
            self._closed_at.get(line, _NEVER) for line in (pseudocode.ASSIGN, pseudocode.EDIT)
        )
        if step < min(firsts):
            return np.zeros(len(self._whole.labels), bool)
        return (self.labels_at(step) > NOISE) & ~self._refinement.members

    def colours_at(self, step: int, colours: Ints) -> Ints:
        """The colour of each cluster after that many steps, from the result's. Some are `NONE`."""
        if step == len(self) or not self.run.settings.is_refined:
            return colours
        own: Ints = np.append(colours, NONE)[self._destinations[:EXCLUDED]]
        if not self.is_renumbered(step):
            return own
        numbers = self.renumbering[:EXCLUDED]
        return own[numbers > NOISE][np.argsort(numbers[numbers > NOISE])]

    @cached_property
    def _destinations(self) -> Ints:
        return self._refinement.destinations(self.run.result.labels)

    def _finished(self, labels: Ints, step: int) -> Ints:
        """Return the algorithm's labels after whichever closing steps have been taken."""
        if step >= self._closed_at.get(pseudocode.EDIT, _NEVER):
            return self.run.result.labels.copy()
        if step >= self._closed_at.get(pseudocode.ASSIGN, _NEVER):
            return self._refinement.unedited.copy()
        return self._without_dropped(labels, step)

    def _without_dropped(self, labels: Ints, step: int) -> Ints:
        if self.is_renumbered(step):
            return self.renumbering[labels]
        if not self._done(Action.DROP, step):
            return labels
        return np.where(self._drops[labels] < step, NOISE, labels)

    def _own_labels_at(self, step: int) -> Ints:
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
        own = self._own_labels_at(step)
        labels, visited = self._finished(own, step), self._first[Action.QUERY] < step
        core, noise = self._first[Action.CORE] < step, self._first[Action.NOISE] < step
        placed = own >= 0
        # Its verdict on a row may come one step before the row joins.
        if not self.algorithm.ordering:
            placed |= visited & ~noise & (self._whole.labels >= 0)
        # A row that no step marks as core takes its role from the result, once it is placed and
        # judged.
        judged = placed & (self._verdicts < step) & (self._first[Action.CORE] == _NEVER)
        core |= judged & self._whole.core
        dropped = (own >= 0) & ((labels == NOISE) | (self._without_dropped(own, step) == NOISE))
        return State(
            labels,
            visited,
            core & ~dropped,
            (noise | dropped) & (labels == NOISE),
            self._queue(step, visited),
            *self._focus(step),
            self._branches(self._parted < step) if self.hierarchy else None,
            judged & ~core & ~dropped,
        )

    @cached_property
    def decisions(self) -> Ints:
        """For each row, the number of steps after which its label no longer changes."""
        times = self._first[Action.NOISE].copy()
        times.put(self._joined_rows, self._times[Action.JOIN])  # The last one wins.
        if self.hierarchy:
            kept = self._branches(self._kept < _NEVER)
            times[kept != NONE] = self._kept[kept[kept != NONE]]
        drops = self._drops[self._whole.labels]
        times = np.minimum(np.where(drops == _NEVER, times, drops), len(self) - 1) + 1
        refinement = self._refinement
        if assigning := self._closed_at.get(pseudocode.ASSIGN):
            times[(refinement.unedited > NOISE) & ~refinement.members] = assigning
        for edit in range(len(refinement.edited)):
            times[refinement.rows_edited_by(edit)] = len(self)
        return times

    def decided_at(self, row: int) -> int:
        return int(self.decisions[row])

    def first_times(self, action: Action) -> Ints:
        """Return, for each row, the number of steps up to its first step of this kind, or 0 if
        none.
        """
        firsts, times = np.zeros(self.dataset.points.row_count, np.int32), self._times[action][::-1]
        firsts.put(self._steps["point"][times], times + 1)
        return firsts

    @cached_property
    def refusals(self) -> Ints:
        """For each row that is turned away before it is visited or placed, the number of steps up
        to then. Every other row has 0.
        """
        refused, joined = self.first_times(Action.REJECT), self.first_times(Action.JOIN)
        refused[(refused > self._first[Action.QUERY]) | ((joined > 0) & (joined < refused))] = 0
        return refused

    def offers_at(self, step: int) -> Floats:
        """For each row, the value of its latest `OFFER` in that many steps, or NaN."""
        latest = np.full(self.dataset.points.row_count, np.nan)
        count = self._done(Action.OFFER, step)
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
        """Return a sentence on what step number `step`, from 1, did. `name` gives a row's title."""
        self._check(step)
        if step == 0:
            return "No point has been visited yet."
        last, template = self[step - 1], self._template(step)
        extras = {key: values[last.row].item() for key, values in self.run.result.extras.items()}
        facts: dict[str, Value] = {
            "least_size": self.run.settings.least_size,
            "distance": last.value,
        }
        facts |= {**self.run.settings.parameters, **extras, "value": last.value}
        distances = {each.name for each in self.algorithm.parameters if each.is_distance}
        distances |= {*(self.algorithm.ordering or ())[1:], *({"distance"} - self._own_words)}
        words = {
            key: spoken(value, unit=self.unit if key in distances else "")
            for key, value in facts.items()
        }
        words |= {key: name(row) for key, row in self.named_rows(step).items()}
        words["cluster"] = str(last.cluster)
        if "{count}" in template:
            centre = self._focus(step)[0]
            words["count"] = self._count(last.row if centre == NONE else centre)
        with guarding(self._sentences_culprit):
            return capitalised(template.format_map(words))

    def named_rows(self, step: int) -> dict[str, int]:
        """The rows that a step's sentence names, each under its word in the template."""
        self._check(step)
        if step == 0:
            return {}
        last = self[step - 1]
        centre, seed = (last.row if row == NONE else row for row in self._focus(step))
        rows = {"point": last.row, "centre": centre, "seed": seed}
        with guarding(self._sentences_culprit):
            used = {field for _, field, _, _ in Formatter().parse(self._template(step))}
            if "other" in used - self._own_words:
                rows["other"] = int(self.dataset.rows_of(int(last.value)))
        return {word: row for word, row in rows.items() if word in used}

    @property
    def _own_words(self) -> set[str]:
        return {*self.run.settings.parameters, *self.run.result.extras}

    @property
    def _sentences_culprit(self) -> str:
        return f"A sentence of the algorithm {self.algorithm.name!r}"

    def _template(self, step: int) -> str:
        last = self[step - 1]
        return self._lines[last.line].sentence or f"{last.action.name.title()}: {{point}}."

    def _check(self, step: int) -> None:
        if not 0 <= step <= len(self):
            raise InputError(f"step must be from 0 to {len(self)}, not {step}.")

    def _count(self, row: int) -> str:
        rows, weights = self.neighbours(row), self.dataset.weights
        if weights is None:
            return counted(len(rows), "point")
        return f"a weight of {spoken(weights[self.dataset.points_of(rows)].sum(), 6)}"

    def _done(self, kind: Action, step: int) -> int:
        """Return how many of the first `step` steps are of this kind."""
        return int(np.searchsorted(self._times[kind], np.int32(step)))

    def _latest(self, kind: Action, step: int) -> int:
        done = self._done(kind, step)
        return int(self._times[kind][done - 1]) if done else NONE

    def _focus(self, step: int) -> tuple[int, int]:
        """Return the row being queried and the current seed after `step` steps, each or `NONE`."""
        seed, finish = (self._latest(kind, step) for kind in (Action.SEED, Action.FINISH))
        query = max(self._latest(kind, step) for kind in (Action.QUERY, Action.MEASURE))
        centre = self[query].row if query > max(seed, finish) else NONE
        return centre, NONE if seed == NONE else self[seed].row
