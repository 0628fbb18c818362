"""What a report says, whether it is a page or a workbook."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from densiscope.api import NONE
from densiscope.describe.cluster_values import rates_among
from densiscope.describe.column_wording import writer_for
from densiscope.describe.findings import Findings, Names
from densiscope.describe.run_descriptions import cluster_noun
from densiscope.describe.sentence_parts import capitalised
from densiscope.describe.stability import TITLES, WEAK_BELOW, with_rounded_stability
from densiscope.describe.typicality import WEAK, has_typicality
from densiscope.engine.edit_language import describe_edits, edits_in
from densiscope.engine.table_pipeline import Pipeline
from densiscope.host.phrases import counted, listed, share

_MOST_COLUMNS_NAMED, _MOST_MEASURES_TOLD, _MOST_WEAK_NAMED = 6, 3, 8
_MOST_ROWS_RESAMPLED = 100_000


class Contents:
    """A run's cluster table with its totals, and the sentences that sum it up.

    Stability takes many runs. Without `resample`, or for a large table, it is given only if it is
    already known. `rates` names the measures that read best as percentages.
    """

    def __init__(self, findings: Findings, names: Names, *, resample: bool = True) -> None:
        self.findings, self.run, self.names = findings, findings.run, dict(names)
        if len(findings.sizes) and self.run.used_count <= _MOST_ROWS_RESAMPLED and resample:
            findings.stability()
        self.stability = findings.known_stability if len(findings.sizes) else None
        self.clusters, self.count = findings.clusters(names, totals=True), len(findings.sizes)
        if self.stability is not None:
            self.clusters = with_rounded_stability(self.clusters)
        self.measures = [name for name, _ in self.run.settings.measures]
        self.rates = rates_among(self.run.settings.measures)
        source = findings.source
        self.shaping = (
            source.shaped(self.run.settings).shaping if isinstance(source, Pipeline) else None
        )
        self.file_name = Path(findings.table.file_name).name
        self.noun = cluster_noun(self.run.settings, source.registry)

    @property
    def key_columns(self) -> list[str]:
        """The columns of the cluster table that a reader wants first, after number and name."""
        return ["size", "share", *self.measures, *(() if self.stability is None else TITLES)]

    def summary(self) -> list[str]:
        """Return what was found, in a few plain sentences."""
        return [
            *self.outcome(),
            *self._note_of_goal(),
            *self._leader(),
            *self._measures(),
            *self._stability(),
            *self._edits(),
        ]

    def outcome(self) -> Iterator[str]:
        """Yield the sentences on the number of clusters, and on the rows that are in none."""
        used, noise = self.run.used_count, int(self.clusters["size"][-2])
        rows = counted(used, "row")
        origin = f" of {self.file_name}" if self.file_name else ""
        if (shaping := self.shaping) and shaping.keys is not None:
            summarised = counted(int((shaping.keys != NONE).sum()), "row")
            yield (
                f"{summarised}{origin} were summarised as {counted(len(shaping.table), 'row')}, "
                f"one for each {shaping.shape.per}. All counts of rows below are of those."
            )
        else:
            rows += origin
        found = counted(self.count, self.noun) if self.count else f"No {self.noun}s"
        columns = listed(self.findings.columns, _MOST_COLUMNS_NAMED)
        yield f"{found} {_was(self.count)} found in {rows}, based on {columns}."
        if noise and self.count:
            left = f"{counted(noise, 'row')} ({share(noise, used)}) {_was(noise)} left"
            yield f"{left} in no {self.noun}, as noise."
        elif self.count:
            yield f"Every one of those rows is in one {self.noun}."
        if (assigned := self.run.result.assigned) is not None and (count := int(assigned.sum())):
            placed = f"{counted(count, 'row')} ({share(count, used)})"
            later = f"{_was(count)} then assigned to one"
            yield f"{placed} fitted no {self.noun} at first, and {later}."
        if has_typicality(self.run.result) and (count := int(self.run.result.extras[WEAK].sum())):
            weak = f"{counted(count, 'text')} ({share(count, used)})"
            yield f"{weak} fitted the topic only loosely, and {_was(count)} marked as weak."
        if excluded := self.run.excluded_count:
            yield f"{counted(excluded, 'more row')} {_was(excluded)} excluded beforehand."

    def _note_of_goal(self) -> Iterator[str]:
        """Yield the note that the window shows under Find, as it may limit what was found."""
        settings = self.run.settings
        goal = self.findings.source.registry.goals.get(settings.find)
        if goal and (note := goal.notes.get(settings.planning.note)):
            yield note

    def _leader(self) -> Iterator[str]:
        if self.count < 2:
            return
        size, rank_by = int(self.clusters["size"][0]), self.run.settings.rank_by.replace('"', "")
        rows = f"{counted(size, 'row')} ({share(size, self.run.used_count)})"
        if rank_by not in ("", "size"):
            yield f"Ranked by {rank_by}, the first is {self._title(0)}, with {rows}."
        else:
            yield f"The largest is {self._title(0)}, with {rows}."

    def _measures(self) -> Iterator[str]:
        """Yield a sentence on the highest and the lowest cluster of each of the first measures."""
        ordered = [self.clusters[name] for name in self.measures]
        ordered = [each for each in ordered if each.dtype.is_numeric() or each.dtype == pl.Duration]
        for column in ordered[:_MOST_MEASURES_TOLD]:
            values = column.head(self.count)
            high, low = values.arg_max(), values.arg_min()
            if high is None or low is None or values[high] == values[low]:
                continue
            write = writer_for(column, is_rate=column.name in self.rates)
            is_news = column[-1] not in (None, values[high], values[low])
            whole = f" For all rows it is {write(column[-1])}." if is_news else ""
            most, least = (
                f"{write(values[at])} in {self._holder(values, at)}" for at in (high, low)
            )
            yield f"The measure “{column.name}” runs from {most} down to {least}.{whole}"

    def _stability(self) -> Iterator[str]:
        if self.stability is None:
            return
        weak = [str(each) for each in np.flatnonzero(self.stability < WEAK_BELOW)]
        if not weak:
            yield f"Every {self.noun} is stable: it was found again in random samples of the rows."
        elif len(weak) == 1:
            called = capitalised(f"{self.noun} {weak[0]}")
            yield f"{called} is weak: it often changed in random samples of the rows."
        else:
            yield (
                f"{counted(len(weak), self.noun)} are weak ({listed(weak, _MOST_WEAK_NAMED)}): "
                "they often changed in random samples of the rows."
            )

    def _edits(self) -> Iterator[str]:
        edits = self.run.settings.edits
        if (count := len(edits_in(edits))) > 1:
            yield (
                f"The {self.noun}s were changed by hand, in {count} edits that are listed with the "
                "method."
            )
        elif count:
            yield describe_edits(edits)

    def _holder(self, values: pl.Series, line: int) -> str:
        """Return the cluster that has the value on this line, or how many have it."""
        ties = int((values == values[line]).sum())
        return self._title(line) if ties == 1 else counted(ties, self.noun)

    def _title(self, line: int) -> str:
        cluster, name = self.clusters["cluster"][line], self.clusters["name"][line]
        numbered = f"{self.noun} {cluster}"
        return numbered if name == f"Cluster {cluster}" else f"“{name}” ({numbered})"


def _was(count: int) -> str:
    return "was" if count == 1 else "were"
