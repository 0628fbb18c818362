"""Applying the edits that were made by hand, and checking that they still fit."""

import zlib
from collections.abc import Iterable, Mapping, Set
from dataclasses import replace
from typing import Any

import numpy as np

from densiscope.api import EXCLUDED, NOISE, Distances, Flags, InputError, Ints, Result, SparseRows
from densiscope.engine.edit_language import (
    NEW,
    Accept,
    Check,
    Drop,
    Edit,
    Merge,
    Move,
    Split,
    as_text,
    edits_in,
    parse_edits,
    renumbered,
)
from densiscope.engine.refinement import Refinement, commonest_labels, label_map
from densiscope.engine.run import Run
from densiscope.engine.sources import Source
from densiscope.refine.ranking import numbers_by_rank
from densiscope.refine.splitting import natural_parts

_STALE = (
    "The edits were made on other clusters: the data or the settings have changed since. "
    "Leave out the edits, or go back to the data and the settings that they were made with."
)


class StaleEditsError(InputError):
    """The edits were made on other data, or on other clusters."""


def with_edits(source: Source, run: Run, text: str) -> Run:
    """Apply further edits to a refined run. Its setting `edits` then ends with a check."""
    steps, done = parse_edits(text), edits_in(run.settings.edits)
    of_data = _data_checksum(source, run)
    for at, step in enumerate(steps):
        if isinstance(step, Check):
            if step != _check_for(run, of_data):
                raise StaleEditsError(_STALE)
            continue
        try:
            run = edited(source, run, step)
        except InputError as error:
            if any(isinstance(later, Check) for later in steps[at:]):
                raise StaleEditsError(_STALE) from error
            named = "move these rows" if isinstance(step, Move) else step
            raise InputError(f"Cannot {named}. {error}") from None
        done.append(step)
    text = as_text([*done, _check_for(run, of_data)]) if done else ""
    return replace(run, settings=replace(run.settings, edits=text))


def with_same_edits(source: Source, run: Run, earlier: Run) -> Run:
    """Apply the edits of `earlier` to an unedited run whose clusters may have other numbers.

    Each edit is rewritten with the numbers that its clusters have in `run`.
    """
    assert run.refinement and earlier.refinement
    if not np.array_equal(run.refinement.members, earlier.refinement.members):
        raise StaleEditsError(_STALE)
    start = replace(earlier.refinement, edited=())
    stage = replace(earlier, result=start.result_with(start.unedited), refinement=start)
    stage = replace(stage, settings=replace(earlier.settings, edits=""))
    for edit in edits_in(earlier.settings.edits):
        is_shared = (stage.result.labels > NOISE) & (run.result.labels > NOISE)
        old, new = commonest_labels(stage.result.labels[is_shared], run.result.labels[is_shared])
        try:
            run = edited(source, run, renumbered(edit, dict(zip(old, new.tolist(), strict=True))))
        except (InputError, KeyError) as error:
            raise StaleEditsError(_STALE) from error
        stage = edited(source, stage, edit)
    return with_edits(source, run, "")


def edited(source: Source, run: Run, edit: Edit) -> Run:
    """Return a refined run after one more edit. Its setting `edits` ends with no check."""
    refinement, count = run.refinement, run.result.cluster_count
    assert refinement
    labels, members = run.result.labels.copy(), refinement.members
    match edit:
        case Merge(clusters) | Drop(clusters):
            rows = rows_in(run.result, clusters)
            labels[rows] = min(clusters) if isinstance(edit, Merge) else NOISE
        case Accept(clusters):
            rows = rows_in(run.result, clusters)
        case Split(cluster, part_count):
            rows = rows_in(run.result, [cluster])
            # Assigned noise does not decide, so the parts are the same with and without it.
            deciding = rows & (members | moved_rows(refinement, edits_in(run.settings.edits)))
            parts = natural_parts(source.dataset(run.settings), rows, deciding, part_count)
            labels[rows] = np.where(parts, count + parts - 1, cluster)
        case Move(_, to):
            rows = edit.flags(len(labels))
            if len(excluded := np.flatnonzero(rows & (labels == EXCLUDED))):
                reason = next(why for why, some in run.exclusions.items() if excluded[0] in some)
                raise InputError(f"Row {excluded[0] + 1:,} (from 1) was not clustered: {reason}.")
            require_clusters(count, [] if to in (NOISE, NEW) else [to])
            labels[rows] = count if to == NEW else to
    run = replace(
        run,
        settings=replace(run.settings, edits=as_text([run.settings.edits, edit])),
        result=refinement.result_with(_without_gaps(labels)),
        refinement=replace(refinement, edited=(*refinement.edited, np.packbits(rows))),
    )
    if not run.settings.rank_by:
        return run
    labels = numbers_by_rank(source, run).take(run.result.labels)
    return replace(run, result=replace(run.result, labels=labels))


def moved_rows(refinement: Refinement, edits: Iterable[Edit]) -> Flags:
    """Flag the rows that were moved by hand."""
    moved = np.zeros(len(refinement.unedited), bool)
    for at, edit in enumerate(edits):
        if isinstance(edit, Move):
            moved |= refinement.rows_edited_by(at)
    return moved


def rows_in(result: Result, clusters: Iterable[int]) -> Flags:
    """Flag the rows of some clusters, or raise `InputError` if there is no such cluster."""
    count, clusters = result.cluster_count, list(clusters)
    require_clusters(count, clusters)
    is_wanted = np.zeros(count + 2, bool)
    is_wanted[clusters] = True
    return is_wanted.take(result.labels)


def require_clusters(count: int, clusters: Iterable[object]) -> None:
    """Raise `InputError` unless each of `clusters` is the number of one of `count` clusters."""
    for cluster in clusters:
        is_whole = isinstance(cluster, int | np.integer) and not isinstance(cluster, bool)
        if not (is_whole and 0 <= cluster < count):  # type: ignore[operator]
            known = f"They are numbered 0 to {count - 1}." if count else "There are none."
            raise InputError(f"There is no cluster {cluster!r}. {known}")


def move_of(result: Result, rows: Flags, to: int) -> Edit:
    """Return the edit that moves the flagged rows.

    Whole clusters that go to noise are dropped, as that can also be carried over to another file.
    """
    if not rows.any():
        raise InputError("There are no rows to move.")
    chosen = np.bincount(result.labels[rows] - EXCLUDED)
    clusters = (np.flatnonzero(chosen) + EXCLUDED).tolist()
    if to == NOISE < clusters[0] and np.array_equal(rows, rows_in(result, clusters)):
        return Drop(tuple(clusters))
    return Move.of(rows, to)


def flags_of(rows: Any, row_count: int) -> Flags:
    """Turn a caller's mask, or positions from 0, into flags, or raise `InputError`."""
    given = np.atleast_1d(np.asarray(sorted(rows) if isinstance(rows, Set) else rows))
    if given.dtype == bool and given.shape == (row_count,):
        return given
    if given.size and (given.ndim > 1 or given.dtype.kind not in "iu"):
        raise InputError(f"rows must be positions from 0, or a mask with {row_count:,} entries.")
    if len(outside := given[(given < 0) | (given >= row_count)]):
        raise InputError(f"There is no row {outside[0]}. They are numbered 0 to {row_count - 1}.")
    flags = np.zeros(row_count, bool)
    flags[given.astype(np.intp)] = True
    return flags


def names_after(names: Mapping[int, str], before: Run, after: Run) -> dict[int, str]:
    """Return the clusters' names after the latest edit, which turned `before` into `after`.

    A name stays with the rows that were not touched, or else goes with most of its rows. Of merged
    clusters, the largest that has a name gives it.
    """
    assert after.refinement
    touched, found = after.refinement.rows_edited_by(-1), []
    order = np.argsort(before.result.labels, kind="stable") if names else np.empty(0, int)
    ordered = before.result.labels[order]
    for cluster, name in names.items():
        rows = order[slice(*np.searchsorted(ordered, np.array([cluster, cluster + 1], np.int32)))]
        stayed = rows[~touched[rows]]
        labels = after.result.labels[stayed if len(stayed) else rows]
        heir = int(np.bincount(labels - NOISE).argmax()) + NOISE
        found.append((len(stayed) > 0, len(rows), heir, name))
    return {heir: name for _, _, heir, name in sorted(found) if heir != NOISE}


def _without_gaps(labels: Ints) -> Ints:
    """Give the numbers of clusters that are gone to the last clusters. The rest keep theirs."""
    is_used = np.bincount(labels - EXCLUDED, minlength=2)[2:] > 0
    count = int(is_used.sum())
    if count == len(is_used):
        return labels
    numbers = label_map(np.arange(len(is_used)))
    numbers[count + np.flatnonzero(is_used[count:])] = np.flatnonzero(~is_used[:count])
    return numbers.take(labels)


def _check_for(run: Run, of_data: int) -> Check:
    """The check of a run's clusters. It leaves out assigned noise, so `noise` may be changed."""
    assert run.refinement
    labels = np.where(run.refinement.members, run.result.labels, NOISE).astype("<i4")
    return Check(f"{zlib.crc32(labels.data, of_data):08x}")


def _data_checksum(source: Source, run: Run) -> int:
    """A checksum of the values that were clustered, before any scaling."""
    values = source.rows(run.settings).values
    values = values.matrix if isinstance(values, Distances) else values
    array = np.asarray(values.values if isinstance(values, SparseRows) else values)
    if array.dtype.kind not in "biuf":
        return zlib.crc32("\0".join(map(str, array.ravel().tolist())).encode(errors="replace"))
    checksum = 0
    for part in np.array_split(array, 1 + array.size // 1_000_000):
        # Single precision hides the last digits, in which two ways of reading a file may differ.
        with np.errstate(over="ignore"):
            rounded = np.nan_to_num(np.ascontiguousarray(part, "<f4") + 0, copy=False)
        checksum = zlib.crc32(rounded.data, checksum)
    return checksum
