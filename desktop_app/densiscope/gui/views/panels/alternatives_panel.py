"""The Alternatives panel: thumbnails of different clusterings, which a click adopts."""

from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QFontMetrics, QIcon, QImage, QPixmap
from PySide6.QtWidgets import QSizePolicy, QWidget

from densiscope.describe.run_descriptions import cluster_noun, describe_settings
from densiscope.gui.state.alternatives_model import Offered
from densiscope.gui.state.session import Session
from densiscope.gui.widgets import theme
from densiscope.gui.widgets.basics import (
    STRETCH,
    ToolButton,
    button_text,
    column,
    is_dark,
    label,
    row,
    tooltip,
)
from densiscope.host.phrases import counted, share
from densiscope.picture.render.figure import thumbnail
from densiscope.suggest.alternatives import MOST_ALTERNATIVES

_PICTURE = QSize(200, 140)


def _on_two_lines(text: str, metrics: QFontMetrics, room: int) -> str:
    words = text.split()
    fitting = range(len(words), 0, -1)
    count = next((n for n in fitting if metrics.horizontalAdvance(" ".join(words[:n])) <= room), 1)
    lines = filter(None, (" ".join(words[:count]), " ".join(words[count:])))
    return "\n".join(metrics.elidedText(line, Qt.TextElideMode.ElideRight, room) for line in lines)


class AlternativesPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._model = session, session.alternatives
        self._drawn: dict[int, tuple[Offered, bool]] = {}
        self.status = label(muted=True)
        self.cards = [ToolButton() for _ in range(MOST_ALTERNATIVES)]
        for place, card in enumerate(self.cards):
            card.setCheckable(True)
            card.setStyleSheet(theme.CARD)
            card.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
            card.setIconSize(_PICTURE)
            policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Expanding)
            policy.setRetainSizeWhenHidden(True)
            card.setSizePolicy(policy)
            card.clicked.connect(partial(self._adopt, place))
        self.tools = row(self.status, STRETCH)
        self.setLayout(column(self.tools, row(*self.cards)))
        self.setFocusProxy(self.cards[0])
        self._model.changed.connect(self._refresh)
        session.runner.alternatives_wanted.connect(lambda: self._model.want(True))
        session.jobs.changed.connect(self._say_status)

    def showEvent(self, event: object) -> None:
        self._model.want(True)

    def hideEvent(self, event: object) -> None:
        self._model.want(False)

    def _adopt(self, place: int, *_: object) -> None:
        self._session.runner.adopt(self._model.found[place].record)

    def _say_status(self) -> None:
        text = "Click a result to use it."
        if self._model.is_searching:
            text = "Looking for results that differ…"
        elif self._model.is_complete and len(self._model.found) == 1:
            text = "No clearly different result was found."
        self.status.setText(text if self._model.found or self._model.is_searching else "")

    def _refresh(self) -> None:
        self._say_status()
        found, shown = self._model.found, self._session.runs.shown
        self._drawn = {place: each for place, each in self._drawn.items() if place < len(found)}
        for place, card in enumerate(self.cards):
            card.setVisible(place < len(found))
            if place < len(found):
                card.setChecked(bool(shown and found[place].record.repeats(shown)))
                self._draw(place, found[place])

    def _draw(self, place: int, offer: Offered) -> None:
        card, run, dark = self.cards[place], offer.record.run, is_dark(self)
        noise = share(offer.record.noise_count, run.used_count)
        room = max(card.width(), _PICTURE.width()) - 28
        title = _on_two_lines(offer.title, card.fontMetrics(), room)
        pipeline = self._session.document.pipeline
        assert pipeline
        noun = cluster_noun(run.settings, pipeline.registry)
        outcome = f"{counted(run.result.cluster_count, noun)}, {noise} noise"
        settings = describe_settings(
            run.settings, pipeline.registry, pipeline.units(run.settings), in_full=True
        )
        card.setText(button_text(f"{title}\n{outcome}"))
        card.setAccessibleName(f"{offer.title}: {outcome}")
        card.setToolTip(tooltip(f"{offer.title}\n{settings}"))
        if (drawn := self._drawn.get(place)) and drawn[0] is offer and drawn[1] == dark:
            return
        self._drawn[place], size = (offer, dark), _PICTURE * self.devicePixelRatioF()

        def done(pixels: bytes) -> None:
            image = QImage(pixels, size.width(), size.height(), QImage.Format.Format_RGBA8888)
            card.setIcon(QIcon(QPixmap.fromImage(image.copy())))

        def work() -> bytes:
            return thumbnail(offer.scene, size.width(), size.height(), dark=dark).tobytes()

        card.setIcon(QIcon())
        self._session.jobs.start(f"thumbnail {place}", work, done, quiet=True)
