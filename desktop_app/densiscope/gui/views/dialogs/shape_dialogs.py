"""The dialogs that shape the table: derived columns, and one row for each key."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtWidgets import QWidget

from densiscope.engine.settings import Settings
from densiscope.engine.shape_changes import with_shape
from densiscope.engine.source_rows import describe_summarising
from densiscope.expressions.formulas import NamedFormulas
from densiscope.goals.goal_changes import with_goal
from densiscope.gui.state.session import Session
from densiscope.gui.views.dialogs.formulas_dialog import FormulasDialog, Preview
from densiscope.gui.widgets.basics import STRETCH, button, label, row
from densiscope.gui.widgets.combo_box import combo, set_items
from densiscope.host.phrases import counted
from densiscope.shape.example_formulas import derived_examples, summary_examples
from densiscope.shape.repeated_keys import key_columns, repeated_key
from densiscope.shape.shaping import Shape, Shaping

_MOST_COLUMNS_SHOWN = 6


def change_shape(session: Session, changed: Settings) -> None:
    """Change to settings of another shape, as one undoable step."""
    pipeline, history = session.document.pipeline, session.history
    assert pipeline
    if pipeline.shaped(changed) is pipeline:
        return
    old, has_goal = history.settings, changed.find != Settings.find
    if has_goal and (changed.per, changed.summaries) != (old.per, old.summaries):
        # The goal plans afresh for the user's key, and does not put its own key back.
        planning = old.planning
        filled = tuple(name for name in planning.filled if name not in ("per", "summaries"))
        changed = replace(changed, planning=replace(planning, filled=filled))
        changed = with_goal(with_shape(old, changed, pipeline), changed.find)
        chosen = (*changed.planning.chosen, "per")
        planning = replace(changed.planning, parameters=planning.parameters, chosen=chosen)
        history.change(replace(changed, planning=planning))
    elif "columns" in old.planning.filled:
        history.change(changed)
    else:
        history.change(with_shape(old, changed, pipeline))


class _ShapeDialog(FormulasDialog):
    """Previews shapes of the document's table, and hands the last preview to the pipeline."""

    def __init__(
        self, session: Session, parent: QWidget, setting: str, hint: str, example: tuple[str, str]
    ) -> None:
        super().__init__(session, parent, setting, hint, example)
        assert session.document.pipeline
        self._pipeline = session.document.pipeline
        self._previewed: dict[Shape, Shaping] = {}

    def _settings_with(self, formulas: NamedFormulas) -> Settings:
        raise NotImplementedError

    def _describe(self, shaping: Shaping) -> Preview:
        raise NotImplementedError

    def previewer(self, formulas: NamedFormulas) -> Callable[[], Preview]:
        pipeline, settings = self._pipeline, self._settings_with(formulas)

        def work() -> Preview:
            shaping = pipeline.try_shape(settings)
            self._previewed = {settings.shape: shaping}
            return self._describe(shaping)

        return work

    def apply(self, formulas: NamedFormulas) -> None:
        settings = self._settings_with(formulas)
        if shaping := self._previewed.get(settings.shape):
            self._pipeline.keep_shape(settings.shape, shaping)
        change_shape(self.session, settings)


class DeriveDialog(_ShapeDialog):
    def __init__(self, session: Session, parent: QWidget) -> None:
        hint = (
            "Each line adds a column. A formula may use the columns above it. A name such as "
            "x [nm] gives the column its unit."
        )
        super().__init__(session, parent, "derive", hint, ("margin", "Profit / Sales"))
        source = self._pipeline.shaping.source
        self.offer_columns(source.cells.columns)
        self.offer_examples(derived_examples(source))
        self.editor.lines[-1].name.setFocus()
        self.refresh()

    def _settings_with(self, formulas: NamedFormulas) -> Settings:
        settings = self.session.history.settings
        if formulas == settings.derive or not settings.per:
            return replace(settings, derive=formulas)
        # The usual summaries follow the columns. Edited ones stay.
        usual = self._pipeline.in_shape(settings.shape._replace(summaries=())).shaping.shape
        summaries = () if settings.summaries == usual.summaries else settings.summaries
        return replace(settings, derive=formulas, summaries=summaries)

    def _describe(self, shaping: Shaping) -> Preview:
        table, derive = shaping.derived, shaping.shape.derive
        read = Shape(derive).source_columns(shaping.source) or shaping.source.cells.columns
        names = [name for name, _ in derive]
        gaps = [
            f"{name} is empty in {counted(count, 'row')}."
            for name in names
            if (count := table.cells[name].null_count())
        ]
        return Preview(table.cells[[*names, *read[:_MOST_COLUMNS_SHOWN]]], " ".join(gaps))


class PerDialog(_ShapeDialog):
    """Lets the user choose the key in `key`, and edit the summaries."""

    def __init__(self, session: Session, parent: QWidget) -> None:
        hint = (
            "Rows that share a value, such as a customer ID, are combined into one row with the "
            "columns below. The combined rows are clustered, and each original row gets the "
            "cluster of its combined row."
        )
        super().__init__(session, parent, "summaries", hint, ("spend", "sum(amount)"))
        table, current = self._pipeline.shaping.derived, session.history.settings.per
        self.key = combo("One row for each", lambda _: self._use_usual())
        names = dict.fromkeys([*key_columns(table), *filter(None, [current])])
        items = [("Row of the file", None), *((name, name) for name in names)]
        set_items(self.key, items, current or repeated_key(table))
        self.usual = button("Reset", self._use_usual, "Go back to the automatic summaries")
        self.top.addLayout(row(label("One row for each"), self.key, STRETCH))
        self.tools.addWidget(self.usual)
        self.offer_columns(table.cells.columns)
        self.offer_examples(summary_examples(table))
        if current:
            self.refresh()
        else:
            self._use_usual()

    def _use_usual(self) -> None:
        """Fill in the usual summaries for the chosen key."""
        session, pipeline, has_key = self.session, self._pipeline, bool(self.key.currentData())
        for widget in (self.editor, self.columns, self.examples, self.usual):
            widget.setEnabled(has_key)
        self.editor.set_formulas(())
        self.confirm.setEnabled(False)
        settings = self._settings_with(())

        def show(shaping: Shaping) -> None:
            pipeline.keep_shape(settings.shape, shaping)
            self.editor.set_formulas(shaping.shape.summaries)
            self.refresh()

        session.jobs.start(
            self.CHANNEL,
            lambda: pipeline.try_shape(settings),
            show,
            failed=self.outcome.setText,
            quiet=True,
            inline=session.document.is_small,
        )

    def _settings_with(self, formulas: NamedFormulas) -> Settings:
        return replace(
            self.session.history.settings, per=self.key.currentData(), summaries=formulas
        )

    def _describe(self, shaping: Shaping) -> Preview:
        return Preview(shaping.table.cells, " ".join(describe_summarising(shaping)))
