"""Every command of the window: its menu, its key, and when it is available."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QKeySequence

from densiscope import snippets
from densiscope.gui.dialogs import plugins
from densiscope.gui.dialogs.help import HelpDialog
from densiscope.samples import SAMPLES

if TYPE_CHECKING:
    from densiscope.gui.window import MainWindow

_Key = QKeySequence.StandardKey
Keys = str | QKeySequence.StandardKey | tuple[str | QKeySequence.StandardKey, ...]


class Menus(QObject):
    """`menus["Export Rows"]` is the action of that name."""

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window, self._session = window, window.session
        self._actions: dict[str, QAction] = {}
        self._conditions: list[tuple[QAction, Callable[[], object]]] = []
        self._ticks: list[tuple[QAction, Callable[[], bool]]] = []
        for title, build in (
            ("&File", self._file),
            ("&Edit", self._edit),
            ("&View", self._view),
            ("&Cluster", self._cluster),
            ("&Steps", self._steps),
            ("&Plugins", self._plugins),
            ("&Help", self._help),
        ):
            self._menu = window.menuBar().addMenu(title)
            build()
        session = self._session
        for signal in (
            *(session.settings_changed, session.result_changed, session.selection_changed),
            *(session.view_changed, session.jobs.changed, window.player.changed),
        ):
            signal.connect(self.refresh)

    def __getitem__(self, name: str) -> QAction:
        return self._actions[name]

    def refresh(self) -> None:
        for action, condition in self._conditions:
            action.setEnabled(bool(condition()))
        for action, is_on in self._ticks:
            action.setChecked(is_on())
        self["Play or Pause"].setIconText("Pause" if self._window.player.playing else "Play")

    def _add(
        self,
        text: str,
        act: Callable[[], object],
        keys: Keys = (),
        when: Callable[[], object] | None = None,
        *,
        ticked: Callable[[], bool] | None = None,
        short: str = "",
    ) -> QAction:
        name = text.replace("&", "").removesuffix("…")
        action = self._actions[name] = QAction(text, self)
        shortcuts = []
        for key in keys if isinstance(keys, tuple) else (keys,):
            shortcuts += (
                [QKeySequence(key)] if isinstance(key, str) else QKeySequence.keyBindings(key)
            )
        action.setShortcuts(list({each.toString(): each for each in shortcuts}.values()))
        key_text = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        action.setToolTip(f"{name} ({key_text})" if key_text else name)
        action.setIconText(short)
        action.triggered.connect(lambda: act())
        action.triggered.connect(self.refresh)
        if when:
            self._conditions.append((action, when))
        if ticked:
            action.setCheckable(True)
            self._ticks.append((action, ticked))
        self._menu.addAction(action)
        return action

    def _has_data(self) -> object:
        return self._session.pipeline

    def _has_result(self) -> object:
        return self._session.shown

    def _file(self) -> None:
        window, add, documents = self._window, self._add, self._window.documents
        exports, session = window.exports, self._session
        add("&Open…", documents.choose, _Key.Open, short="Open")
        add("Open with Op&tions…", partial(documents.choose, with_options=True), "Ctrl+Shift+O")
        self.recent = self._menu.addMenu("Open &Recent")
        self.recent.aboutToShow.connect(self._list_recent)
        samples = self._menu.addMenu("Open Sa&mple")
        for sample in SAMPLES:
            samples.addAction(sample.name).triggered.connect(
                lambda _=False, s=sample: documents.open_sample(s)
            )
        self._menu.addSeparator()
        add("&Save Project", documents.save, _Key.Save, self._has_data)
        add("Save Project &As…", partial(documents.save, ask=True), "Ctrl+Shift+S", self._has_data)
        self._menu.addSeparator()
        add("&Export Rows…", exports.rows, "Ctrl+E", self._has_result, short="Export")
        add(
            "Export Se&lected Rows…",
            partial(exports.rows, selected=True),
            when=lambda: session.shown and session.selection is not None,
        )
        add("Export &Cluster Table…", exports.clusters, when=self._has_result)
        add("Export &Plot…", exports.plot, "Ctrl+Shift+E", lambda: session.layout)
        self._menu.addSeparator()
        add("&Quit", window.close, "Ctrl+Q").setMenuRole(QAction.MenuRole.QuitRole)

    def _list_recent(self) -> None:
        documents = self._window.documents
        self.recent.clear()
        for path in documents.recent:
            action = self.recent.addAction(str(path).replace("&", "&&"))
            action.triggered.connect(lambda _=False, chosen=path: documents.open(chosen))
        if not documents.recent:
            self.recent.addAction("Nothing yet").setEnabled(False)

    def _edit(self) -> None:
        window, add, session = self._window, self._add, self._session
        add("&Undo", session.undo, _Key.Undo, lambda: session.past)
        add("&Redo", session.redo, (_Key.Redo, "Ctrl+Y"), lambda: session.undone)
        self._menu.addSeparator()
        add("&Paste Table", window.documents.paste, _Key.Paste)
        add(
            "Copy as &Command",
            partial(window.exports.copy_as, snippets.as_command),
            when=self._has_result,
        )
        add(
            "Copy as P&ython",
            partial(window.exports.copy_as, snippets.as_python),
            when=self._has_result,
        )
        self._menu.addSeparator()
        add("Clear &Selection", window.clear_selection, "Esc", self._has_data)

    def _view(self) -> None:
        window, add, area = self._window, self._add, self._window.area
        for number, tool in enumerate(("Pan", "Rectangle", "Lasso")):
            text, key = (f"&{tool}" + " Selection" * bool(number)), "Ctrl+Shift+" + tool[0]
            in_use = partial(lambda name: area.plot.box.tool == name, tool.lower())
            add(
                text,
                partial(area.set_tool, tool.lower()),
                key,
                self._has_data,
                ticked=in_use,
                short=tool,
            )
        self._menu.addSeparator()
        add("Zoom &In", partial(area.zoom, 1 / 1.5), (_Key.ZoomIn, "Ctrl+="), self._has_data)
        add("Zoom &Out", partial(area.zoom, 1.5), _Key.ZoomOut, self._has_data)
        add("&Fit All Points", area.fit, "Ctrl+0", self._has_data, short="Fit")
        add(
            "Equal &Aspect",
            lambda: self._session.set_view(equal_aspect=not area.equal_aspect),
            when=self._has_data,
            ticked=lambda: area.equal_aspect,
        )
        self._menu.addSeparator()
        for number, name in enumerate(window.DRAWERS, 1):
            is_open = partial(lambda own: window.drawer == own, name)
            add(
                name,
                partial(window.toggle_drawer, name),
                f"Ctrl+{number}",
                self._has_data,
                ticked=is_open,
            )
        self._menu.addSeparator()
        add("Reset La&yout", window.reset_layout)

    def _cluster(self) -> None:
        window, add, session = self._window, self._add, self._session
        add("&Run", session.run, ("Ctrl+R", "F5"), self._has_data)
        add("Cancel", window.cancel, "Ctrl+.", lambda: session.jobs.progress)
        self._menu.addSeparator()
        add("&Columns…", window.choose_columns, "Ctrl+L", self._has_data)
        add("&Suggest Settings", session.suggest, "Ctrl+G", self._has_data)
        add(
            "Compare &All Three Algorithms",
            window.compare_algorithms,
            "Ctrl+Shift+A",
            self._has_result,
        )

    def _steps(self) -> None:
        window, player = self._window, self._window.player
        stepping = lambda: window.drawer == "Steps"  # noqa: E731
        self._add(
            "Step &Through",
            partial(window.toggle_drawer, "Steps"),
            "Ctrl+T",
            self._has_result,
            ticked=stepping,
            short="Step through",
        )
        self._menu.addSeparator()
        add = partial(self._add, when=lambda: player.trace)
        self.transport = [
            add("&Start", partial(player.jump, 0), "Home", short="|◀"),
            add("P&revious Cluster", partial(player.step_cluster, -1), "PgUp", short="◀◀"),
            add("Step &Back", partial(player.step, -1), "Left", short="◀"),
            self._add(
                "&Play or Pause", player.toggle, "Space", lambda: player.active, short="Play"
            ),
            add("Step &Forwards", partial(player.step, 1), "Right", short="▶"),
            add("&Next Cluster", partial(player.step_cluster, 1), "PgDown", short="▶▶"),
            add("&End", player.to_end, "End", short="▶|"),
        ]
        self._menu.addSeparator()
        add("S&lower", lambda: player.set_speed(player.speed / 2), "[")
        add("F&aster", lambda: player.set_speed(player.speed * 2), "]")
        add(
            "Follow the &Current Point",
            lambda: player.set_follow(not player.follow),
            "F",
            ticked=lambda: player.follow,
        )
        add("Save as &GIF…", window.exports.animation, "Ctrl+Shift+G", short="Save GIF…")

    def _plugins(self) -> None:
        window, session = self._window, self._session
        self._add("&Manage…", lambda: plugins.PluginsDialog(session, window).open())
        self._add("Open &Folder", partial(plugins.open_folder, session))
        self._add("&Reload", partial(plugins.reload, session), "Ctrl+Shift+F5")
        self._add("&Write a Plugin", lambda: HelpDialog(window, "plugins.md").show())

    def _help(self) -> None:
        self._add("Ma&nual", lambda: HelpDialog(self._window).show(), _Key.HelpContents)
        self._add("&About Densiscope", self._window.show_about).setMenuRole(
            QAction.MenuRole.AboutRole
        )
