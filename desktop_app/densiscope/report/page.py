"""The report: one HTML file that needs nothing else, and prints well."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
import polars as pl

from densiscope.api import NOISE
from densiscope.describe.cluster_colours import colour_clusters
from densiscope.describe.column_wording import shortened
from densiscope.describe.findings import Findings, Names
from densiscope.describe.outlier_scores import is_slow_to_rank
from densiscope.describe.run_descriptions import first_row_numbers
from densiscope.describe.run_record import RunRecord
from densiscope.describe.topic_texts import typical_texts
from densiscope.describe.typicality import TYPICAL_TEXTS, has_typicality
from densiscope.engine.dataset import Dataset
from densiscope.engine.settings import Settings
from densiscope.engine.table_pipeline import Pipeline
from densiscope.host.phrases import counted
from densiscope.picture.charts.profile_chart import KEY, cell_of
from densiscope.picture.drawing.style import cluster_colour
from densiscope.picture.drawing.view import View
from densiscope.picture.render.svg import scene_svg
from densiscope.picture.scenes.run_scenes import result_scene
from densiscope.report.contents import Contents
from densiscope.report.markup import (
    Html,
    chart_cell,
    chart_parts,
    element,
    frame_table,
    heading,
    page_wide_parts,
    swatch,
    table,
)
from densiscope.report.methods import method_sentences

_MOST_TABLED, _MOST_CHARTED, _MOST_GLANCED, _MOST_ANOMALIES = 200, 20, 8, 10
_MOST_SUMMARISED, _MOST_CHART_PARTS, _MOST_UNBROKEN_LINES = 10, 3, 15
_LONGEST_UNBROKEN_LABEL, _WIDEST_LABEL, _LONGEST_TEXT = 22, 30, 400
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
h3 { font-size: 1em; margin: 1em 0 0; break-after: avoid }
h3 + ul { margin: .2em 0 }
h2 + p, p.muted { break-after: avoid }
figure { margin: 1em 0; break-inside: avoid }
figure svg { max-width: 100%; height: auto }
.scrolls { overflow-x: auto }
table { border-collapse: collapse; margin: .6em 0 1.2em; font-size: .88em; max-width: 100% }
tr { break-inside: avoid }
th, td { padding: .22em .55em; text-align: left; border-bottom: 1px solid #dfe2e6 }
th { vertical-align: bottom; border-bottom: 1px solid #555; line-height: 1.2 }
td { vertical-align: top; font-variant-numeric: tabular-nums }
.number { text-align: right }
td.number { white-space: nowrap }
td.cluster { white-space: nowrap }
.long { display: inline-block; vertical-align: top; white-space: normal; width: 13.5em }
.word { white-space: nowrap }
.lead { font-size: 1.08em }
.lead li { margin: .25em 0 }
.total { font-style: italic; break-before: avoid }
.muted { color: #5d646e }
.swatch { font-style: normal }
.chart { table-layout: fixed; break-inside: avoid }
.summary .long { width: auto; max-width: 27em }
.details .long { white-space: nowrap; overflow: hidden; text-overflow: ellipsis }
.chart .long { width: calc(100% - 1.5em); max-height: 2.4em; line-height: 1.2; overflow: hidden }
.short { break-inside: avoid }
.chart td:first-child { white-space: nowrap }
.chart td div { white-space: nowrap; overflow: hidden; text-overflow: ellipsis; line-height: 1.2 }
.chart svg { display: block; width: 100%; height: 12px }
@media print { body { font-size: 9.5pt; max-width: none; margin: 0; padding: 0 }
  .scrolls { overflow-x: visible } figure { text-align: center } figure svg { max-height: 100mm } }
</style>
"""


def page_text(contents: Contents, title: str, record: RunRecord | None, view: View | None) -> str:
    """Return the whole report as HTML."""
    body = element("body", element("h1", title), *_Page(contents, record, view).sections())
    return f"{_HEAD}{element('title', title)}</head>\n{body}</html>\n"


def glance(findings: Findings, names: Names) -> str:
    """Return HTML with the plot and the largest clusters' profiles, to embed in another page."""
    contents = Contents(findings, names, resample=False)
    page, outcome = _Page(contents, None, None), element("p", " ".join(contents.outcome()))
    return element("div", outcome, page.plot(560, 400), *page.sentences(_MOST_GLANCED))


class _Plotted(Pipeline):  # type: ignore[misc]  # It keeps the table's one shape.
    """A pipeline over the findings' table that reuses their dataset, for drawing the plot."""

    def __init__(self, findings: Findings) -> None:
        super().__init__(findings.table, findings.source.registry)
        self._findings = findings

    def dataset(self, settings: Settings) -> Dataset:
        return self._findings.dataset


class _Page:
    """Builds the sections of the report."""

    def __init__(self, contents: Contents, record: RunRecord | None, view: View | None) -> None:
        findings, self._contents = contents.findings, contents
        self._findings, self._run = findings, findings.run
        run = replace(self._run, settings=replace(self._run.settings, columns=findings.columns))
        if not record:
            colours = colour_clusters(run.result, findings.dataset, None).colours
            record = RunRecord(0, run.settings, run, colours, findings.sizes)
        self._record = replace(record, names=contents.names)
        self._clusters, self._count = contents.clusters, contents.count
        pipeline = findings.source if isinstance(findings.source, Pipeline) else _Plotted(findings)
        self._scene = result_scene(
            pipeline, self._record, view, findings.profiles.names.descriptive
        )
        self._colours = self._scene.colours_or(record.colours)

    def sections(self) -> Iterator[Html]:
        yield element("h2", "What was found")
        yield element(
            "ul", *(element("li", each) for each in self._contents.summary()), kind="lead"
        )
        if self._count:
            yield from self._tables(
                ["cluster", *self._contents.key_columns], _MOST_SUMMARISED, "summary"
            )
        yield self.plot(820, 560)
        told = "name", "profile", *(f"typical {place}" for place in range(2, TYPICAL_TEXTS + 1))
        details = [name for name in self._clusters.columns if name not in told]
        for title, parts in (
            ("Typical texts", list(self._typical_texts())),
            ("Profiles", [*self.sentences(_MOST_TABLED), *self._chart()] if self._count else []),
            ("Cluster table", list(self._tables(details, _MOST_TABLED, "details"))),
            ("Anomalies", list(self._anomalies())),
            ("Scores", [self._scores()]),
            ("Excluded rows", [self._exclusions()]),
            ("Methods", [element("p", " ".join(method_sentences(self._findings)))]),
        ):
            if parts:
                yield from (element("h2", title), *parts)

    def plot(self, width: int, height: int) -> Html:
        return element("figure", Html(scene_svg(self._scene, width, height)))

    def sentences(self, most: int) -> Iterator[Html]:
        lines = self._lines(most)[:-1]
        frame = self._clusters["cluster", "size", "share", "profile"][lines]
        yield from self._note_on_the_rest(most)
        yield frame_table(frame, lambda row: self._label(lines[row]))

    def _typical_texts(self) -> Iterator[Html]:
        if not (self._count and has_typicality(self._run.result)):
            return
        texts = typical_texts(self._findings, {}, TYPICAL_TEXTS)
        yield from self._note_on_the_rest(_MOST_TABLED)
        for line in self._lines(_MOST_TABLED):
            if line < self._count:
                cluster, name, size = self._clusters["cluster", "name", "size"].row(line)
                own = texts["text"].filter(texts["cluster"] == cluster)
                title = f"{cluster} {name} ({counted(size, 'text')})"
                yield element("h3", swatch(self._colour(line)), title)
                yield element(
                    "ul", *(element("li", text) for text in shortened(own, _LONGEST_TEXT))
                )

    def _lines(self, most: int) -> list[int]:
        """Return the lines of the first clusters, any that the user named, and the totals."""
        is_shown = self._clusters["cluster"].is_in(list(self._record.names)).fill_null(True)
        is_shown[-2] = self._clusters["size"][-2] > 0
        return np.flatnonzero(
            is_shown.to_numpy() | (np.arange(len(is_shown)) < min(most, self._count))
        ).tolist()

    def _note_on_the_rest(self, most: int) -> Iterator[Html]:
        shown = sum(line < self._count for line in self._lines(most))
        if shown < self._count:
            first = "highest ranked" if self._run.settings.rank_by else "largest"
            named = ", and those that were named by hand" if shown > most else ""
            found = counted(self._count, self._contents.noun)
            yield element("p", f"The {most} {first} of {found}{named}.", kind="muted")

    def _colour(self, line: int) -> str:
        cluster = self._clusters["cluster"][line]
        colour = cluster_colour(self._colours, NOISE if cluster is None else cluster, dark=False)
        return f"#{colour & 0xFFFFFF:06x}"

    def _label(self, line: int) -> list[str]:
        cluster, name = self._clusters["cluster"][line], self._clusters["name"][line]
        if line >= self._count:
            return [name]
        text = str(cluster) if name == f"Cluster {cluster}" else f"{cluster} {name}"
        return [
            swatch(self._colour(line)),
            element("span", text, kind="long" if len(text) > _LONGEST_UNBROKEN_LABEL else ""),
        ]

    def _chart(self) -> Iterator[Html]:
        columns, order = self._findings.profiles.charted, self._findings.order
        lines = [line for line in self._lines(_MOST_CHARTED) if self._clusters["size"][line]]
        if not columns:
            return
        yield element("p", KEY, kind="muted")
        yield from self._note_on_the_rest(_MOST_CHARTED)
        samples = [(each.title, cell_of(each, int(order[-1])).text) for each in columns]
        for widths in islice(chart_parts(samples), _MOST_CHART_PARTS):
            part, columns = columns[: len(widths) - 1], columns[len(widths) - 1 :]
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
            heads = (
                heading(title, style=f"width:{100 * width / sum(widths):.1f}%")
                for title, width in zip(titles, widths, strict=True)
            )
            yield table(
                heads,
                rows,
                "chart",
                f"width:{100 * sum(widths):.1f}%;min-width:{56 * sum(widths):.0f}em",
            )

    def _tables(self, columns: list[str], most: int, kind: str) -> Iterator[Html]:
        """Yield these columns of the cluster table, in as many tables as fit across a page."""
        lines, rates = self._lines(most), self._contents.rates
        frame = self._clusters[columns][lines]
        frame = frame[[each.name for each in frame if each.count() or each.name == "cluster"]]
        longest = max(len(self._clusters["name"][line]) for line in lines)
        totals = sum(line >= self._count for line in lines)
        if len(lines) <= _MOST_UNBROKEN_LINES:
            kind += " short"
        yield from self._note_on_the_rest(most)
        for part in page_wide_parts(frame, min(11 + longest, _WIDEST_LABEL)):
            yield frame_table(
                part, lambda row: self._label(lines[row]), totals, rates=rates, kind=kind
            )

    def _anomalies(self) -> Iterator[Html]:
        if is_slow_to_rank(self._findings.dataset, self._run):
            text = "So many texts take long to rank. To get their list, export the anomalies."
            yield element("p", text, kind="muted")
            return
        frame = self._findings.anomalies(self._record.names, _MOST_ANOMALIES)
        if len(frame):
            text = (
                "The rows furthest from any cluster. Each is compared with the nearest core "
                "point, which is a row well inside a cluster."
            )
            yield element("p", text, kind="muted")
            own = set(self._findings.table.cells.columns)
            last = max(at for at, name in enumerate(frame.columns) if name not in own)
            yield frame_table(frame[:, : last + 1], verbatim=own)

    def _scores(self) -> Html:
        lines = [
            (name, "none" if value is None else f"{value:.3f}", note)
            for name, value, note in self._findings.scores
        ]
        return frame_table(pl.DataFrame(lines, ["score", "value", "note"], orient="row"))

    def _exclusions(self) -> Html:
        lines = [
            (reason, len(rows), first_row_numbers(rows, 8))
            for reason, rows in self._run.exclusions.items()
        ]
        frame = pl.DataFrame(lines, ["because", "rows", "which"], orient="row")
        return frame_table(frame) if self._run.excluded_count else element("p", "None.")
