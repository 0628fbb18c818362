"""Turning the current settings into runs, in the background."""

from dataclasses import replace
from weakref import WeakSet

from PySide6.QtCore import Signal

from densiscope.describe.run_record import RunRecord
from densiscope.engine.checking import missing_plugins
from densiscope.engine.run import Run
from densiscope.engine.setting_changes import comparable_algorithms, with_algorithm
from densiscope.engine.settings import UNREDUCED, Settings
from densiscope.goals.goal_changes import with_goal
from densiscope.goals.next_goal import with_next_goal
from densiscope.goals.planning import planned
from densiscope.gui.state.model import Model, Shared
from densiscope.gui.state.notices import Notice, Offer
from densiscope.gui.state.plot_model import PlotModel
from densiscope.gui.state.runs import MOST_COMPARED
from densiscope.refine.chain import finished_record
from densiscope.refine.refinishing import can_refinish
from densiscope.suggest.advice import Advice, advise
from densiscope.suggest.suggester import Suggester


class Runner(Model):
    """Starts a run whenever the settings are edited, and shows its result and its advice."""

    alternatives_wanted = Signal()

    def __init__(self, shared: Shared, view: PlotModel) -> None:
        super().__init__(shared)
        self._view = view
        self.advises = True  # Off while sketching, when a notice would shift the plot.
        self._outdated: WeakSet[RunRecord] = WeakSet()  # Their plugins may have changed since.
        self._history.edited.connect(self._follow_edit)
        self._notices.changed.connect(self._drop_preview_on_error)

    def run(self) -> None:
        """Cluster afresh with the current settings, in place of any run that is under way."""
        self._outdated.update(self._runs.records)
        self._update()

    def _update(self) -> None:
        pipeline, settings = self._document.pipeline, self._history.settings
        if not pipeline:
            return
        self._jobs.cancel("compare", "refine")
        if self.report_missing_plugin():
            self._jobs.cancel("cluster")
            return

        def settle() -> Settings:
            return pipeline.settle(planned(pipeline, settings))

        quick = bool(settings.columns) and not settings.planning.is_due
        self._jobs.start("cluster", settle, self._cluster, failed=self._fail, inline=quick)

    def restore(self, record: RunRecord) -> None:
        """Show an earlier run, and go back to its settings."""
        self._jobs.cancel("cluster", "compare", "refine")
        self._history.change_without_run(record.asked)
        self._document.set_modified(True)
        self._view.lay_out(record.asked)
        self._show(record, Advice(reason) if (reason := self._describe_reason(record)) else None)
        self.report_missing_plugin()

    def adopt(self, record: RunRecord) -> None:
        """Show a run that was computed elsewhere, such as an alternative, and use its settings."""
        self.restore(self._runs.keep(record))

    def other_algorithms(self) -> list[tuple[str, str]]:
        """Return the title and name of each algorithm that the shown run can be compared with."""
        pipeline, shown = self._document.pipeline, self._runs.shown
        others = comparable_algorithms(shown.asked, pipeline.registry) if pipeline and shown else []
        return [(each.label or each.name, each.name) for each in others]

    def compare_algorithms(self, name: str | None = None) -> None:
        """Run the named algorithm, or else the most similar algorithms, beside the shown run."""
        pipeline, runs, before = self._document.pipeline, self._runs, self._runs.colouring
        names = [name] if name else [each for _, each in self.other_algorithms()[:MOST_COMPARED]]
        if not (pipeline and runs.shown and names):
            return
        # Side by side, they need one preparation.
        asked = replace(runs.shown.asked, left_open=(), edits="")
        others = [with_algorithm(asked, each, pipeline.registry) for each in names]

        def done(records: list[RunRecord]) -> None:
            beside = dict.fromkeys([*runs.compared, *map(runs.keep, records)])
            runs.compare(list(beside)[-(MOST_COMPARED if name else len(records)) :])

        self._jobs.start(
            "compare",
            lambda: [finished_record(pipeline, pipeline.settle(each), before) for each in others],
            done,
        )

    def cancel(self) -> None:
        """Cancel the jobs that show progress, and say so if the plot is left with an old result."""
        stale = self._jobs.is_running("cluster") and self._runs.shown
        shown = self._runs.shown
        if self._jobs.is_running("refine") and shown and shown.run.reason.is_provisional:
            offer = Offer("Try it", self.run)
            self._notices.show(Notice(self._describe_reason(shown), offer=offer))
        self._jobs.cancel_visible()
        self._runs.show_preview(None)
        if stale:
            text = "Cancelled. The plot shows the last result, not these settings."
            self._notices.show(Notice(text, offer=Offer("Run", self.run)))

    def report_missing_plugin(self) -> bool:
        """Show an error if the settings need a missing plugin. Returns whether they do."""
        assert self._document.pipeline
        missing = missing_plugins(self._history.settings, self._document.pipeline.registry)
        if missing:
            stored = " The stored result is shown." if self._runs.shown else ""
            names = " and ".join(missing)
            self._notices.report(f"The plugin for {names} is missing or switched off.{stored}")
        return bool(missing)

    def _follow_edit(self) -> None:
        self._document.set_modified(True)
        self._update()

    def _cluster(self, settings: Settings) -> None:
        """Start clustering. If the suggestion has a slow stage, a quick result is shown first."""
        assert self._document.pipeline
        self._history.replace_current(settings)  # A goal may have chosen another shape.
        suggester = Suggester(self._document.pipeline, settings)
        if not len(self._document.table):  # An empty sketch.
            self._view.lay_out(settings)
            return
        if not (suggester.is_needed and suggester.asked.left_open and self._view.layout):
            self._view.lay_out(settings)
        # Edits fit only the final result, so no quick one is shown before it.
        quickly = settings.reduce == UNREDUCED and not settings.edits
        self._start("cluster", suggester, quickly=quickly)

    def _run_to_refinish(self, settings: Settings) -> Run | None:
        """Return an earlier run that spares running the algorithm for these settings, if any."""
        shown = self._runs.shown
        usable = [
            each
            for each in self._runs.records
            if each not in self._outdated and can_refinish(each, settings)
        ]
        same = [each for each in usable if each.asked.edits == settings.edits]
        if shown in usable:
            return (shown if shown in same or not same else same[-1]).run
        return same[-1].run if same and settings.edits else None

    def _start(self, channel: str, suggester: Suggester, *, quickly: bool) -> None:
        pipeline, before = self._document.pipeline, self._runs.colouring
        settings = self._history.settings
        quick_one = self._runs.shown if channel == "refine" else None
        earlier = self._run_to_refinish(settings)
        assert pipeline

        def work() -> tuple[RunRecord, Advice | None]:
            run = earlier or suggester.run(quickly=quickly)
            record = finished_record(pipeline, settings.prepared_like(run.settings), before, run)
            advice = next(iter(advise(pipeline, record.run)), None)
            return record, with_next_goal(pipeline, record.run, advice)

        def done(found: tuple[RunRecord, Advice | None]) -> None:
            record, advice = found
            goes_on = record.run.reason.is_provisional
            if quick_one and not record.repeats(quick_one):
                self._runs.forget(quick_one)
            if record.asked != self._history.settings:
                self._history.replace_current(record.asked)
            self._view.lay_out(record.asked)
            if goes_on:
                advice = Advice(self._describe_reason(record))
            record = self._runs.keep(record)
            self._outdated.discard(record)
            self._show(record, advice)
            if goes_on:
                self._start("refine", suggester, quickly=False)

        self._jobs.start(channel, work, done, failed=self._fail)

    def _describe_reason(self, record: RunRecord) -> str:
        assert self._document.pipeline
        return record.run.reason.describe(self._document.pipeline.registry)

    def _show(self, record: RunRecord, advice: Advice | None) -> None:
        self._notices.show_after_run(self._notice_for(advice) if advice and self.advises else None)
        self._runs.show(record)

    def _notice_for(self, advice: Advice) -> Notice:
        if not (remedy := advice.remedy):
            return Notice(advice.text)
        accept = {
            "metric": lambda: self._history.set_metric(remedy.value),
            "scale": lambda: self._history.set_scale(remedy.value),
            "find": lambda: self._history.change(with_goal(self._history.settings, remedy.value)),
            "suggestion": self._history.suggest,
            "alternatives": self.alternatives_wanted.emit,
        }
        return Notice(advice.text, offer=Offer(remedy.label, accept[remedy.setting]))

    def _fail(self, message: str) -> None:
        if self._runs.shown:
            message += " The last result is still shown."
        self._notices.report(message)

    def _drop_preview_on_error(self) -> None:
        notice = self._notices.current
        if (
            notice
            and notice.is_error
            and self._runs.preview
            and not self._jobs.is_running("cluster")
        ):
            self._runs.show_preview(None)
