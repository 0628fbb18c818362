"""The report: one HTML file that needs nothing else, and prints well."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from densiscope.api import NOISE, stage
from densiscope.describe.cluster_colours import colour_clusters
from densiscope.describe.findings import TOTALS, Findings, Names
from densiscope.describe.run_record import RunRecord
from densiscope.engine.dataset import Dataset
from densiscope.engine.settings import Settings
from densiscope.engine.table_pipeline import Pipeline
from densiscope.host.atomic import replacing
from densiscope.host.phrases import counted, share
from densiscope.picture.charts.profile_chart import KEY, cell_of
from densiscope.picture.drawing.style import FIRST_CLUSTER_COLOUR, GREY, colour_of
from densiscope.picture.drawing.view import View
from densiscope.picture.render.svg import scene_svg
from densiscope.picture.scenes.run_scenes import result_scene
from densiscope.report.markup import (
    Html,
    chart_cell,
    element,
    frame_table,
    page_wide_parts,
    swatch,
    table,
)
from densiscope.report.methods import methods
from densiscope.storage.exporting import format_of

FORMATS = {".html": "Web page", ".htm": "Web page"}
_MOST_TABLED, _MOST_CHARTED, _MOST_GLANCED, _MOST_ANOMALIES = 200, 20, 8, 10
_CHART_COLUMNS, _MOST_CHART_COLUMNS = 6, 18
_HEAD = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
@page { margin: 16mm }
body { font: 14px/1.45 system-ui, sans-serif; color: #1b1e23; background: #fff;
  max-width: 860px; margin: 2em auto; padding: 0 1em; overflow-wrap: break-word }
h1 { font-size: 1.7em; margin: 0 }
h2 { font-size: 1.2em; margin: 1.6em 0 .4em; break-after: avoid }
h2 + p, p.muted { break-after: avoid }
figure { margin: 1em 0; break-inside: avoid }
figure svg { max-width: 100%; height: auto }
table { border-collapse: collapse; margin: .6em 0 1.2em; font-size: .88em; max-width: 100% }
tr { break-inside: avoid }
th, td { padding: .22em .55em; text-align: left; border-bottom: 1px solid #dfe2e6 }
th { vertical-align: bottom; border-bottom: 1px solid #555; line-height: 1.2 }
td { vertical-align: top; font-variant-numeric: tabular-nums }
.number { text-align: right }
td.number { white-space: nowrap }
td.cluster { white-space: nowrap }
.long { white-space: normal }
.total { font-style: italic; break-before: avoid }
.muted { color: #5d646e }
.swatch { font-style: normal }
.chart { table-layout: fixed; width: 100%; break-inside: avoid }
.chart th:first-child { width: 16% }
.chart div { white-space: nowrap; overflow: hidden; text-overflow: ellipsis; line-height: 1.2 }
.chart svg { display: block; width: 100%; height: 12px }
@media print { body { font-size: 9.5pt; max-width: none; margin: 0; padding: 0 } }
</style>
"""


def save_report(
    findings: Findings,
    path: Path,
    names: Names | None = None,
    *,
    title: str = "",
    record: RunRecord | None = None,
    view: View | None = None,
) -> None:
    """Write the report. The window gives its `record` and `view`, for the same colours and axes."""
    format_of(path, FORMATS)
    data = Path(findings.table.file_name).name
    title = title or (f"Clusters in {data}" if data else "Clusters")
    page = _Page(findings, names or {}, record)
    body = element("body", element("h1", title), *page.sections(view))
    text = f"{_HEAD}{element('title', title)}</head>\n{body}</html>\n"
    with replacing(path) as file:
        file.write(text.encode(errors="replace"))


def glance(findings: Findings, names: Names) -> str:
    """Return HTML with the plot and the largest clusters' profiles, to embed in another page."""
    page = _Page(findings, names, None)
    return element("div", page.outcome(), page.plot(None, 560, 400), *page.sentences(_MOST_GLANCED))


class _Plotted(Pipeline):
    """A pipeline over the findings' table that reuses their dataset, for drawing the plot."""

    def __init__(self, findings: Findings) -> None:
        super().__init__(findings.table, findings.source.registry)
        self._findings = findings

    def dataset(self, settings: Settings) -> Dataset:
        return self._findings.dataset


class _Page:
    """Builds the sections of the report."""

    def __init__(self, findings: Findings, names: Names, record: RunRecord | None) -> None:
        stage("Making the report")
        self._findings, self._run = findings, findings.run
        run = replace(self._run, settings=replace(self._run.settings, columns=findings.columns))
        if not record:
            colours = colour_clusters(run.result, findings.dataset, None).colours
            record = RunRecord(0, run.settings, run, colours, findings.sizes)
        self._record = replace(record, names=dict(names))
        self._clusters, self._count = findings.clusters(names, totals=True), len(findings.sizes)

    def sections(self, view: View | None) -> Iterator[Html]:
        yield self.outcome()
        yield self.plot(view, 820, 560)
        for title, parts in (
            ("Profiles", [*self.sentences(_MOST_TABLED), *self._chart()] if self._count else []),
            ("Cluster table", list(self._table())),
            ("Anomalies", list(self._anomalies())),
            ("Scores", [self._scores()]),
            ("Excluded rows", [self._exclusions()]),
            ("Methods", [element("p", methods(self._findings))]),
        ):
            yield from (element("h2", title), *parts) if parts else ()

    def outcome(self) -> Html:
        used, noise = self._run.used_count, int(self._clusters["size"][-2])
        excluded = f" Excluded: {counted(self._run.excluded_count, 'more row')}."
        return element(
            "p",
            f"{counted(self._count, 'cluster')} in {counted(used, 'row')}. "
            f"Noise, in no cluster: {counted(noise, 'row')} ({share(noise, used)}).",
            excluded if self._run.excluded_count else "",
        )

    def plot(self, view: View | None, width: int, height: int) -> Html:
        source = self._findings.source
        pipeline = source if isinstance(source, Pipeline) else _Plotted(self._findings)
        scene = result_scene(
            pipeline, self._record, view, self._findings.profiles.names.descriptive
        )
        return element("figure", Html(scene_svg(scene, width, height)))

    def sentences(self, most: int) -> Iterator[Html]:
        lines = self._lines(most)[:-1]
        lines = lines if self._clusters["size"][-2] else lines[:-1]
        frame = self._clusters["cluster", "size", "share", "profile"][lines]
        yield from self._note_on_the_rest(most)
        yield frame_table(frame, lambda row: self._label(lines[row]))

    def _lines(self, most: int) -> list[int]:
        """The lines of the largest clusters and of any that are named, and then the totals."""
        is_named = (
            self._clusters["cluster"].is_in([*self._record.names, NOISE]).fill_null(True).to_numpy()
        )
        return np.flatnonzero(is_named | (np.arange(len(is_named)) < most)).tolist()

    def _note_on_the_rest(self, most: int) -> Iterator[Html]:
        shown = len(self._lines(most)) - len(TOTALS)
        if shown < self._count:
            named = ", and those with names" if shown > most else ""
            yield element(
                "p", f"The {most} largest of {self._count:,} clusters{named}.", kind="muted"
            )

    def _colour(self, line: int) -> str:
        cluster = self._clusters["cluster"][line]
        is_grey = cluster in (NOISE, None)
        number = GREY if is_grey else FIRST_CLUSTER_COLOUR + int(self._record.colours[cluster])
        return f"#{colour_of(number, dark=False) & 0xFFFFFF:06x}"

    def _label(self, line: int) -> list[str]:
        cluster, name = self._clusters["cluster"][line], self._clusters["name"][line]
        if line >= self._count:
            return [name]
        text = f"{cluster} {name}" if name else str(cluster)
        return [
            swatch(self._colour(line)),
            element("span", text, kind="long" if len(text) > 22 else ""),
        ]

    def _chart(self) -> Iterator[Html]:
        columns, order = self._findings.profiles.charted, self._findings.order
        lines = [line for line in self._lines(_MOST_CHARTED) if self._clusters["size"][line]]
        if not columns:
            return
        yield element("p", KEY, kind="muted")
        yield from self._note_on_the_rest(_MOST_CHARTED)
        charted = columns[:_MOST_CHART_COLUMNS]
        width = -(-len(charted) // -(-len(charted) // _CHART_COLUMNS))
        for first in range(0, len(charted), width):
            part = charted[first : first + width]
            rows = (
                element(
                    "tr",
                    element("td", *self._label(line)),
                    *(chart_cell(cell_of(c, int(order[line])), self._colour(line)) for c in part),
                    kind="total" if line >= self._count else "",
                )
                for line in lines
            )
            titles = ["cluster", *(each.title for each in part)]
            yield table((element("th", title) for title in titles), rows, "chart")

    def _table(self) -> Iterator[Html]:
        lines = self._lines(_MOST_TABLED)
        frame = self._clusters.drop("name", "profile")[lines]
        longest = max(map(len, self._record.names.values()), default=0)
        yield from self._note_on_the_rest(_MOST_TABLED)
        for part in page_wide_parts(frame, 11 + min(longest, 20)):
            yield frame_table(part, lambda row: self._label(lines[row]), len(TOTALS))

    def _anomalies(self) -> Iterator[Html]:
        frame = self._findings.anomalies(self._record.names, _MOST_ANOMALIES)
        if len(frame):
            text = "The rows furthest from a cluster, each compared with the nearest core point."
            yield element("p", text, kind="muted")
            own = set(self._findings.table.cells.columns)
            last = max(at for at, name in enumerate(frame.columns) if name not in own)
            yield frame_table(frame[:, : last + 1], verbatim=own)

    def _scores(self) -> Html:
        lines = (
            element(
                "tr",
                element("td", name),
                element("td", "none" if value is None else f"{value:.3f}", kind="number"),
                element("td", note),
            )
            for name, value, note in self._findings.scores
        )
        titles = (
            element("th", "score"),
            element("th", "value", kind="number"),
            element("th", "note"),
        )
        return table(titles, lines)

    def _exclusions(self) -> Html:
        if not self._run.excluded_count:
            return element("p", "None.")
        lines = (
            element(
                "tr",
                element("td", reason),
                element("td", f"{len(rows):,}", kind="number"),
                element(
                    "td",
                    ", ".join(str(row + 1) for row in rows[:8]),
                    ", …" if len(rows) > 8 else "",
                ),
            )
            for reason, rows in self._run.exclusions.items()
        )
        titles = (
            element("th", "because"),
            element("th", "rows", kind="number"),
            element("th", "which"),
        )
        return table(titles, lines)
