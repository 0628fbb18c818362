"""The commands that edit clusters by hand, and the context menu that offers them."""

from functools import partial

from PySide6.QtCore import QEvent, QObject, QPoint
from PySide6.QtGui import QContextMenuEvent, QCursor
from PySide6.QtWidgets import QInputDialog, QMenu, QWidget

from densiscope.api import NOISE
from densiscope.engine.edit_language import MOST_PARTS, NEW
from densiscope.engine.settings import ASSIGN, KEEP
from densiscope.gui.shell.commands import Commands
from densiscope.gui.shell.workspace import Workspace
from densiscope.gui.state.session import Session
from densiscope.gui.views.panels.clusters_panel import ClusterView
from densiscope.gui.widgets.basics import button_text
from densiscope.host.phrases import counted, listed
from densiscope.picture.drawing.shapes import one_line

_MOST_NAMED = 4
_LONGEST_NAME = 50


def _title(cluster: int, names: dict[int, str | None]) -> str:
    name = names.get(cluster)
    return f"Cluster {cluster} ({one_line(name, _LONGEST_NAME)})" if name else f"Cluster {cluster}"


class EditingCommands(QObject):
    """Fills a menu with the edits. A right click on the plot or a table of rows shows them too."""

    def __init__(self, session: Session, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._session, self._workspace, self._editing = session, workspace, session.editing
        self.context_menu = QMenu(workspace)
        workspace.installEventFilter(self)
        workspace.area.menu_wanted.connect(self._show_on_plot)

    def fill(self, menu: QMenu, commands: Commands) -> None:
        self._menu, self._commands = menu, commands
        session, editing, add = self._session, self._editing, partial(commands.add, menu)

        def is_one() -> bool:
            return len(editing.clusters) == 1

        add(
            "cluster.merge",
            "&Merge Clusters",
            editing.merge,
            "Ctrl+J",
            lambda: editing.clusters[1:],
        )
        add("cluster.split", "&Split Cluster", editing.split, "Ctrl+D", is_one)
        add("cluster.split_into", "Split Cluster &Into…", self._ask_for_parts, when=is_one)
        menu.addSeparator()
        add_move = partial(add, when=lambda: editing.has_rows)
        add_move("cluster.move", "Move Rows &To…", self._ask_for_cluster, "Ctrl+Shift+M")
        to_new, to_noise = partial(editing.move, NEW), partial(editing.move, NOISE)
        add_move("cluster.move_to_new", "Make a New &Cluster", to_new, "Ctrl+Shift+N")
        add(
            "cluster.move_to_noise",
            "Make &Noise",
            to_noise,
            "Ctrl+Shift+D",
            lambda: editing.clusters,
        )
        menu.addSeparator()
        add(
            "cluster.assign_noise",
            "&Assign the Noise to Clusters",
            self._toggle_noise,
            when=lambda: session.runs.shown,
            ticked=lambda: session.history.settings.noise == ASSIGN,
        )
        add(
            "cluster.remove_edits",
            "&Remove All Edits",
            editing.remove_all,
            when=lambda: session.history.settings.edits,
        )
        session.inspector.changed.connect(commands.refresh)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() != QEvent.Type.ContextMenu or not isinstance(event, QContextMenuEvent):
            return False
        widget: QWidget | None = self._workspace.childAt(event.pos())
        while widget and not (
            isinstance(widget, ClusterView) or widget is self._session.selection.owner
        ):
            widget = widget.parentWidget()
        if widget:
            self._show(event.globalPos())
        return widget is not None

    def _show_on_plot(self, row: int | None) -> None:
        """Show the menu for the selection or the picked rows, or else for the clicked row."""
        session, shown = self._session, self._session.runs.shown
        if not shown:
            return
        if session.selection.rows is None and not session.inspector.rows:
            session.inspector.pick(row)
        self._show(QCursor.pos(), NOISE if row is None else int(shown.run.result.labels[row]))

    def _show(self, place: QPoint, clicked: int = NOISE) -> None:
        """Show the context menu. It also offers to join the `clicked` cluster, if there is one."""
        menu, editing = self.context_menu, self._editing
        menu.clear()
        self._commands.refresh()
        menu.addAction(button_text(self._describe_choice())).setEnabled(False)
        menu.addSeparator()
        if clicked > NOISE and editing.has_rows and editing.clusters != [clicked]:
            title = button_text(_title(clicked, self._names()))
            menu.addAction(f"Move Rows to {title}").triggered.connect(lambda: editing.move(clicked))
            if editing.clusters and clicked not in editing.clusters:
                merge = menu.addAction(f"Merge with {title}")
                merge.triggered.connect(lambda: editing.merge(clicked))
            menu.addSeparator()
        menu.addActions(self._menu.actions())
        menu.popup(place)

    def _describe_choice(self) -> str:
        rows, picked = self._session.selection.rows, self._session.inspector.rows
        if not (count := len(picked) if rows is None else int(rows.sum())):
            return "Select clusters or rows to edit"
        numbers = [str(each) for each in self._editing.clusters]
        if not numbers:
            return f"{counted(count, 'row')} in no cluster"
        noun = "cluster" if len(numbers) == 1 else "clusters"
        return f"{counted(count, 'row')} in {noun} {listed(numbers, _MOST_NAMED)}"

    def _names(self) -> dict[int, str | None]:
        """The clusters' names as the cluster table shows them, given or default."""
        describer, shown = self._session.describer, self._session.runs.shown
        if describer.record is shown and describer.clusters is not None:
            return dict(describer.clusters["cluster", "name"].iter_rows())
        return dict(shown.names) if shown else {}

    def _toggle_noise(self) -> None:
        history = self._session.history
        value = KEEP if history.settings.noise == ASSIGN else ASSIGN
        history.set("noise", value, self._session.document.table)

    def _ask_for_parts(self) -> None:
        dialog = self._dialog("Split Cluster", "Number of parts:")
        dialog.setInputMode(QInputDialog.InputMode.IntInput)
        dialog.setIntRange(2, MOST_PARTS)

        def split(parts: int) -> None:
            if len(self._editing.clusters) == 1:
                self._editing.split(parts)

        dialog.intValueSelected.connect(split)
        dialog.open()

    def _ask_for_cluster(self) -> None:
        if not (shown := self._session.runs.shown):
            return
        names = self._names()
        places = {
            f"{_title(each, names)}, {counted(int(shown.sizes[each]), 'row')}": each
            for each in range(len(shown.sizes))
        }
        places |= {"A new cluster": NEW, "Noise": NOISE}
        dialog = self._dialog("Move Rows", f"Move {self._describe_choice()} to:")
        dialog.setComboBoxItems(list(places))

        def move(text: str) -> None:
            if self._session.runs.shown is shown:  # Otherwise the numbers mean other clusters.
                self._editing.move(places[text])

        dialog.textValueSelected.connect(move)
        dialog.open()

    def _dialog(self, title: str, question: str) -> QInputDialog:
        dialog = QInputDialog(self._workspace.window())
        dialog.setWindowTitle(title)
        dialog.setLabelText(question)
        dialog.finished.connect(dialog.deleteLater)
        return dialog
