"""Every command of the window: its menu, its key, and when it is available."""

from functools import partial
from typing import Any

from PySide6.QtCore import QObject, QSettings
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu

from densiscope.expressions.row_lists import condition_for_rows
from densiscope.filter.row_filter import rows_where
from densiscope.gui.shell.commands import Commands, add_listing
from densiscope.gui.shell.documents import Documents
from densiscope.gui.shell.editing_commands import EditingCommands
from densiscope.gui.shell.exports import Exports
from densiscope.gui.shell.help_commands import HelpCommands
from densiscope.gui.shell.player_commands import add_player_commands
from densiscope.gui.shell.plot_commands import PlotCommands
from densiscope.gui.shell.reuse_commands import Reuse
from densiscope.gui.shell.sketch_commands import SketchCommands
from densiscope.gui.shell.teaching_commands import add_teaching_commands
from densiscope.gui.shell.workspace import Workspace
from densiscope.gui.state.session import Session
from densiscope.gui.views.dialogs.about_dialog import AboutDialog
from densiscope.gui.views.dialogs.measures_dialog import MeasuresDialog
from densiscope.gui.views.dialogs.plugins_dialog import (
    PluginsDialog,
    install_from_menu,
    open_folder,
)
from densiscope.gui.views.drawers import DRAWERS, RUNS, STEPS, Drawer
from densiscope.gui.widgets import theme
from densiscope.scripting.snippets import as_command, as_python
from densiscope.storage.sample_data import SAMPLES

_Key = QKeySequence.StandardKey


class Menus(QObject):
    """Fills a window's menus, and keeps their actions in `commands`."""

    def __init__(
        self,
        window: QMainWindow,
        menus: list[QMenu],
        session: Session,
        workspace: Workspace,
        documents: Documents,
        exports: Exports,
        preferences: QSettings,
    ) -> None:
        super().__init__(window)
        self._window, self._session, self._workspace = window, session, workspace
        self._documents, self._exports = documents, exports
        self._preferences = preferences
        self.commands, self._manual = Commands(self), HelpCommands(window, workspace)
        builders = self._file, self._edit, self._view, self._cluster, self._steps, self._plugins
        for menu, build in zip(menus, (*builders, self._help), strict=True):
            self._menu = menu
            build()
        for signal in (
            *(session.history.changed, session.runs.shown_changed, session.selection.changed),
            *(session.view.changed, session.jobs.changed, session.player.changed),
            *(session.runs.names_changed, workspace.drawer_changed, session.streets.changed),
        ):
            signal.connect(self.commands.refresh)

    def _add(self, *arguments: Any, **keywords: Any) -> QAction:
        """Add a command to the menu that is being filled."""
        return self.commands.add(self._menu, *arguments, **keywords)

    def _add_drawer(
        self, id: str, text: str, drawer: Drawer, keys: str, short: str = "", icon: str = ""
    ) -> None:
        self._add(
            id,
            text,
            partial(self._workspace.toggle_drawer, drawer.id),
            keys,
            lambda: self._has_data() and drawer.suits(self._session),
            ticked=lambda: self._workspace.drawer == drawer.id,
            short=short,
            icon=icon,
        )

    def _has_data(self) -> object:
        return self._session.document.pipeline

    def _has_result(self) -> object:
        return self._session.runs.shown

    def _file(self) -> None:
        add, documents, exports, session = self._add, self._documents, self._exports, self._session
        add("file.new_sketch", "New S&ketch", documents.new_sketch, _Key.New, short="Sketch")
        add("file.open", "&Open…", documents.choose, _Key.Open, short="Open", icon="folder-open")
        with_options = partial(documents.choose, with_options=True)
        add("file.open_with_options", "Open with Op&tions…", with_options, "Ctrl+Shift+O")
        add_listing(
            self._menu,
            "Open &Recent",
            lambda: [(str(path), path) for path in documents.recent],
            documents.open,
            if_empty="Nothing yet",
        )
        samples = self._menu.addMenu("Open Sa&mple")
        for sample in SAMPLES:
            samples.addAction(sample.name).triggered.connect(
                lambda _=False, s=sample: documents.open_sample(s)
            )
        self._menu.addSeparator()
        add("file.save", "&Save Project", documents.save, _Key.Save, self._has_data)
        save_as = partial(documents.save, ask=True)
        add("file.save_as", "Save Project &As…", save_as, "Ctrl+Shift+S", self._has_data)
        self._menu.addSeparator()
        add_export = partial(add, when=self._has_result)
        add_export("file.export_rows", "&Export Rows…", exports.rows, "Ctrl+E")
        add(
            "file.export_selected",
            "Export Se&lected Rows…",
            partial(exports.rows, selected=True),
            when=lambda: session.runs.shown and session.selection.rows is not None,
        )
        add(
            "file.export_summarised",
            "Export Summarised Ta&ble…",
            exports.summarised,
            when=lambda: session.runs.shown and session.runs.shown.run.settings.per,
        )
        add_export("file.export_clusters", "Export &Cluster Table…", exports.clusters)
        add_export("file.export_anomalies", "Export A&nomalies…", exports.anomalies)
        add_export("file.export_report", "Export Report…", exports.report)
        add(
            "file.export_plot",
            "Export &Plot…",
            exports.plot,
            "Ctrl+Shift+E",
            lambda: session.view.layout,
        )
        self._menu.addSeparator()
        add("file.quit", "&Quit", self._window.close, "Ctrl+Q").setMenuRole(
            QAction.MenuRole.QuitRole
        )

    def _edit(self) -> None:
        add, names, copy_as = self._add, self._session.names, self._exports.copy_as
        add("edit.undo", "&Undo", names.undo, _Key.Undo, names.can_undo, icon="undo-2")
        add("edit.redo", "&Redo", names.redo, (_Key.Redo, "Ctrl+Y"), names.can_redo, icon="redo-2")
        self._menu.addSeparator()
        add("edit.paste", "&Paste Table", self._documents.paste, _Key.Paste)
        SketchCommands(self._session, self._workspace, self._documents).fill(
            self._menu.addMenu("S&ketch"), self.commands
        )
        add_copy = partial(add, when=self._has_result)
        add_copy("edit.copy_clusters", "Copy Cluster &Table", self._exports.copy_clusters)
        add_copy("edit.copy_command", "Copy as &Command", partial(copy_as, as_command))
        add_copy("edit.copy_python", "Copy as P&ython", partial(copy_as, as_python))
        self._menu.addSeparator()
        add("edit.search", "Search the Ro&ws", self._workspace.search.begin, "F3", self._has_data)
        add(
            "edit.clear_selection", "Clear &Selection", self._clear_selection, "Esc", self._has_data
        )

    def _clear_selection(self) -> None:
        self._session.inspector.clear()
        self._session.selection.clear()

    def _view(self) -> None:
        PlotCommands(self._session, self._workspace.area, self._preferences).fill(
            self._menu, self.commands
        )
        self._menu.addSeparator()
        for drawer in DRAWERS:
            title = drawer.title.title().replace("Eps", "eps")
            self._add_drawer(f"drawer.{drawer.id}", title, drawer, drawer.keys)
        self._menu.addSeparator()
        appearances = self._menu.addMenu("Appearan&ce")
        for name in theme.APPEARANCES:
            self.commands.add(
                appearances,
                f"view.appearance.{name}",
                "Match the &System" if name == theme.SYSTEM else f"&{name.title()}",
                partial(self._choose_appearance, name),
                ticked=partial(lambda own: theme.appearance() == own, name),
            )
        self._add("view.reset_layout", "Reset La&yout", self._workspace.reset_layout)

    def _choose_appearance(self, name: str) -> None:
        theme.set_appearance(name)
        self._preferences.setValue("appearance", name)

    def _cluster(self) -> None:
        add, session, history = self._add, self._session, self._session.history
        add(
            "cluster.run",
            "&Run",
            session.runner.run,
            ("Ctrl+R", "F5"),
            self._has_data,
            icon="refresh-cw",
        )
        add("cluster.cancel", "Cancel", self._cancel, "Ctrl+.", lambda: session.jobs.progress)
        self._menu.addSeparator()
        panel = self._workspace.settings
        add("cluster.columns", "&Columns…", panel.choose_columns, "Ctrl+L", self._has_data)
        add("cluster.derive", "&Derived Columns…", panel.derive_columns, when=self._has_data)
        add("cluster.per", "One Row per Ke&y…", panel.choose_key, when=self._has_data)
        add("cluster.filter", "&Filter Rows…", panel.choose_rows, "Ctrl+F", self._has_data)
        add(
            "cluster.only_selected",
            "Cluster &Only the Selected Rows",
            self._keep_selected,
            "Ctrl+Shift+F",
            lambda: session.selection.rows is not None,
        )
        use_all = partial(history.set_filter, "")
        add("cluster.all_rows", "Cluster A&ll Rows", use_all, when=lambda: history.settings.where)
        add(
            "cluster.suggest",
            "&Suggest Settings",
            history.suggest,
            "Ctrl+G",
            lambda: self._has_data() and history.algorithm and history.algorithm.deciding_parameter,
        )
        self.editing = EditingCommands(session, self._workspace)
        self.editing.fill(self._menu.addMenu("&Edit Clusters"), self.commands)
        others = session.runner.other_algorithms
        add("cluster.compare", "Compare &Algorithms", self._compare, "Ctrl+Shift+A", others)
        add_listing(self._menu, "Compare &With", others, self._compare)
        add(
            "cluster.measures",
            "Measure, Ran&k and Keep…",
            lambda: MeasuresDialog(session, self._window).open(),
            when=self._has_result,
        )
        self._menu.addSeparator()
        reuse = Reuse(session, self._window, self._documents)
        add("cluster.label_new", "Label &New Rows…", reuse.label_new_rows, when=self._has_result)
        add("cluster.many_files", "Cluster &Many Files…", reuse.many_files, when=self._has_result)

    def _keep_selected(self) -> None:
        """Narrow the filter to the selected rows.

        A lasso also selects rows that the filter excludes, so the old filter is applied as well.
        """
        session, rows = self._session, self._session.selection.rows
        assert session.document.pipeline and rows is not None
        shaping, where = session.document.pipeline.shaping, session.history.settings.where
        table, rows = shaping.derived, shaping.spread(rows, False)

        def work() -> str:
            return condition_for_rows(rows & rows_where(table, where) if where else rows)

        session.selection.clear()
        session.jobs.start("filter", work, session.history.set_filter)

    def _cancel(self) -> None:
        self._session.runner.cancel()
        if self._session.inspector.awaits_chain:
            self._session.inspector.clear()
        self._window.statusBar().showMessage("Cancelled", 3000)

    def _compare(self, name: str | None = None) -> None:
        self._workspace.show_drawer(RUNS.id)
        self._session.runner.compare_algorithms(name)

    def _steps(self) -> None:
        self._add_drawer(
            "steps.show", "Step &Through", STEPS, "Ctrl+T", "Step through", "footprints"
        )
        self._menu.addSeparator()
        menu, commands, workspace = self._menu, self.commands, self._workspace
        add_player_commands(menu, commands, self._session.player, workspace, self._exports)
        add_teaching_commands(menu, commands, self._session, workspace, self._documents)

    def _plugins(self) -> None:
        add, window = self._add, self._window
        plugins, notices = self._session.plugins, self._session.notices
        add("plugins.manage", "&Manage…", lambda: PluginsDialog(plugins, notices, window).open())
        add(
            "plugins.install",
            "&Install a Plugin…",
            partial(install_from_menu, plugins, notices, window),
        )
        add("plugins.open_folder", "Open &Folder", partial(open_folder, notices))
        add("plugins.reload", "&Reload", plugins.reload, "Ctrl+Shift+F5")
        add("plugins.help", "&Write a Plugin", partial(self._manual.open, "plugins.md"))

    def _help(self) -> None:
        add, window = self._add, self._window
        self._manual.fill(self._menu, self.commands)
        about = add("help.about", "&About Densiscope", lambda: AboutDialog(window).open())
        about.setMenuRole(QAction.MenuRole.AboutRole)
