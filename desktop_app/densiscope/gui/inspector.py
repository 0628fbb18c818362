"""Why a picked point is where it is, or why two are together."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QObject, Signal

from densiscope.gui.aids import EpsAids, usable
from densiscope.gui.plot.layout import Layout
from densiscope.gui.plot.scene import Overlay, links_from
from densiscope.gui.session import Session
from densiscope.pipeline import Dataset, Run

if TYPE_CHECKING:
    from densiscope.analysis.landscape import Landscape

Name = Callable[[int], str]
_MOST_CHAIN_LINKS = 5000


class Inspector(QObject):
    changed = Signal()

    def __init__(self, session: Session, aids: EpsAids) -> None:
        super().__init__(session)
        self._session, self._aids = session, aids
        self.rows: tuple[int, ...] = ()
        self.sentences: list[str] = []
        self.overlay = Overlay()
        self._layout: Layout | None = None
        session.opened.connect(self.clear)
        session.result_changed.connect(self._explain)
        session.view_changed.connect(self._follow_layout)
        aids.changed.connect(self._follow_aids)

    def pick(self, row: int | None, *, second: bool = False) -> None:
        first = self.rows[:1] if second and self.rows[:1] != (row,) else ()
        self.rows = () if row is None else (*first, row)
        self._aids.want("chain", len(self.rows) == 2)
        self._explain()

    def clear(self) -> None:
        self.pick(None)

    def _follow_layout(self) -> None:
        if self._session.layout is not self._layout:
            self._explain()

    def _follow_aids(self) -> None:
        if len(self.rows) == 2:
            self._explain()

    def _explain(self) -> None:
        session, rows, landscape = self._session, self.rows, self._aids.landscape
        pipeline, shown, layout = session.pipeline, session.shown, session.layout
        self._layout = layout
        session.jobs.cancel("explain")
        ringed = Overlay(layout.position(list(rows))) if layout else Overlay()
        waiting = len(rows) == 2 and not landscape
        self._take((["Finding the chain between the two points…"] * waiting, ringed))
        if not (rows and pipeline and shown and layout and usable(session, shown)) or waiting:
            return
        run, name = shown.run, session.namer()

        def work() -> tuple[list[str], Overlay]:
            if len(rows) == 2 and landscape:
                return _together(landscape, run, layout, rows, name)
            return _alone(pipeline.dataset(run.settings), run, layout, rows[0], name)

        session.jobs.start("explain", work, self._take)

    def _take(self, explained: tuple[list[str], Overlay]) -> None:
        self.sentences, self.overlay = explained
        self.changed.emit()


def _alone(
    dataset: Dataset, run: Run, layout: Layout, row: int, name: Name
) -> tuple[list[str], Overlay]:
    from densiscope.analysis.explain import explain_point

    why = explain_point(dataset, run, row)
    outline = None if why.role == "excluded" else layout.outline(dataset, run.settings, row)
    claimed = why.role == "border" and why.claimed_by is not None
    return why.sentences(name), Overlay(
        layout.position([row]),
        outline,
        links=links_from(layout, row, why.neighbours) if outline is None else None,
        chain=links_from(layout, row, np.array([why.claimed_by])) if claimed else None,
    )


def _together(
    landscape: Landscape, run: Run, layout: Layout, rows: tuple[int, ...], name: Name
) -> tuple[list[str], Overlay]:
    both, ringed = f"{name(rows[0])} and {name(rows[1])}", layout.position(list(rows))
    chain = landscape.chain(rows[0], rows[1], float(run.settings.parameters["eps"] or 0))
    if chain is None:
        return [f"No eps puts {both} in one cluster."], Overlay(ringed)
    first, second = run.result.labels[list(rows)]
    same = first == second >= 0
    said = [f"{both} are both in cluster {first}." if same else f"{both} are not in one cluster."]
    under = "" if run.settings.algorithm == "dbscan" else "Under plain DBSCAN: "
    links, eps = len(chain.rows) - 1, f"{chain.parting_eps:.6g}"
    if chain.together:
        said.append(f"{under}A chain of {links:,} links joins them, and breaks below eps {eps}.")
        if not same and not under:
            said.append("One end is a border point, which the border rule has put elsewhere.")
    else:
        said.append(f"{under}A chain of {links:,} links would join them from eps {eps}.")
    weakest = f"Its weakest link is from {name(chain.weakest[0])} to {name(chain.weakest[1])}"
    sparse = (
        "" if chain.sparse is None else f", where {name(chain.sparse)} needs that eps to be core"
    )
    path = layout.position(np.append(chain.rows[:: 1 + links // _MOST_CHAIN_LINKS], chain.rows[-1]))
    return [*said, f"{weakest}{sparse}."], Overlay(
        ringed,
        chain=np.stack([path[:-1], path[1:]], axis=1),
        weakest=layout.position(list(chain.weakest))[None],
    )
