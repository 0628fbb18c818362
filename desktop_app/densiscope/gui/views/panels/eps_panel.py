"""The Choose eps panel: the k-distance plot, the eps landscape and the heat map."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QKeyEvent, QPainter
from PySide6.QtWidgets import QWidget

from densiscope.api import Ints, readable
from densiscope.describe.sentence_parts import spoken
from densiscope.gui.state.session import Session
from densiscope.gui.widgets.basics import STRETCH, column, label, row
from densiscope.gui.widgets.combo_box import combo, set_items
from densiscope.gui.widgets.plot.chart import Chart
from densiscope.host.phrases import counted
from densiscope.picture.drawing.style import ACCENT
from densiscope.picture.layout.axis_ticks import log_ticks, with_unit

_BLUE, _ORANGE, _GREY, _GREEN = "#2b8cce", "#e08a00", "#8a9099", (0, 158, 115, 50)
_CORE_SHARE = "Share of points that are core"
_PERCENT = [[(share / 100, f"{share}%") for share in (0, 25, 50, 75, 100)]]


def _eps_from_logarithm(logarithm: float) -> float:
    """Return the eps that has this logarithm, to three significant digits."""
    return float(f"{10 ** min(max(logarithm, -150), 300):.3g}")


class _Counts(pg.GraphicsObject):  # type: ignore[misc]
    """Draws all the heat map's cluster counts as one item, as separate items are slow."""

    def __init__(self, counts: Ints, style: QWidget) -> None:
        super().__init__()
        self._counts, self._style = counts, style

    def boundingRect(self) -> QRectF:
        return QRectF(0, 0, self._counts.shape[1], self._counts.shape[0])

    def paint(self, painter: QPainter, *_: object) -> None:
        to_pixels, font = painter.transform(), self._style.font()
        font.setPointSizeF(font.pointSizeF() * 0.75)
        painter.resetTransform()
        painter.setFont(font)
        painter.setPen(self._style.palette().text().color())
        for (line, place), count in np.ndenumerate(self._counts):
            cell = to_pixels.mapRect(QRectF(place, line, 1, 1))
            text = f"{count // 1000}k" if count > 999 else str(count)
            painter.drawText(cell, Qt.AlignmentFlag.AlignCenter, text)


class EpsPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._charts = charts = session.eps_charts
        self.k_chart = Chart(
            _CORE_SHARE,
            "k-distance",
            "K-distance plot",
            "A point becomes a core point once eps reaches its k-distance. A good eps is often "
            "at the bend. Drag the line, or click, to set eps.",
        )
        self.landscape = Chart(
            "eps",
            "Clusters",
            "Eps landscape",
            "The result at every eps. Drag the line to set eps, or click a green range, where "
            "the result hardly changes.",
        )
        self.heat = Chart(
            "eps",
            "MinPts",
            "Heat map",
            "The number of clusters for each eps and MinPts. The greener a cell, the less the "
            "result changes around it. Click a cell to use its settings.",
        )
        self.k_chart.getAxis("bottom").setTicks([_PERCENT[0][::2]])
        self.landscape.showAxis("right")
        self.landscape.getAxis("right").setTicks(_PERCENT)
        self.lines = [self._line(angle) for angle in (0, 90)]
        self.k_chart.clicked_at.connect(lambda _, y: self._choose(y))
        self.landscape.clicked_at.connect(self._click_landscape)
        self.heat.clicked_at.connect(self._click_heat)
        for chart in (self.k_chart, self.landscape, self.heat):
            chart.setAccessibleDescription(
                f"{chart.accessibleDescription()} The arrow keys change eps."
            )
        self.readout = label()
        self.readout.setMinimumWidth(200)
        self.steady = combo("Steady ranges", charts.choose)
        self.steady.setPlaceholderText("Steady ranges")
        keys = [label(text) for text in ("━ Clusters", "┅ Noise", "┈ Largest")]
        for key, colour in zip(keys, (_BLUE, _GREY, _ORANGE), strict=True):
            key.setStyleSheet(f"color: {colour}")
        plots = row(self.k_chart, self.landscape, self.heat)
        for place, stretch in enumerate((5, 8, 7)):
            plots.setStretch(place, stretch)
        self.tools = row(self.readout, STRETCH, *keys, STRETCH, self.steady)
        self.setLayout(column(self.tools, plots))
        self._here = pg.PlotCurveItem(
            [0, 1, 1, 0, 0], [0, 0, 1, 1, 0], pen=pg.mkPen(ACCENT, width=2)
        )
        self.setFocusProxy(self.steady)
        self._drawn: dict[str, object] = {}
        charts.changed.connect(self._refresh)
        charts.density_changed.connect(self._place_lines)

    def showEvent(self, event: object) -> None:
        self._charts.want(self, True)
        self._refresh()

    def hideEvent(self, event: object) -> None:
        self._charts.want(self, False)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Raise or lower eps by 10% when an arrow key is pressed on any chart."""
        keys, density = Qt.Key, self._charts.density
        steps = {keys.Key_Up: 1, keys.Key_Right: 1, keys.Key_Down: -1, keys.Key_Left: -1}
        if density and event.key() in steps:
            self._choose(np.log10(density.eps * 1.1 ** steps[keys(event.key())]))
        else:
            event.ignore()

    def _line(self, angle: int) -> Any:
        line = pg.InfiniteLine(
            angle=angle,
            movable=True,
            pen=pg.mkPen(ACCENT, width=2),
            hoverPen=pg.mkPen(ACCENT, width=4),
        )
        line.setCursor(Qt.CursorShape.SizeHorCursor if angle else Qt.CursorShape.SizeVerCursor)
        line.setZValue(10)
        line.sigDragged.connect(self._drag)
        line.sigPositionChangeFinished.connect(lambda moved: self._choose(moved.value()))
        return line

    def _drag(self, line: Any) -> None:
        eps = _eps_from_logarithm(line.value())
        self._show_eps(eps)
        self._charts.preview(eps)

    def _choose(self, logarithm: float) -> None:
        self._charts.choose(_eps_from_logarithm(logarithm))

    def _click_landscape(self, x: float, _: float) -> None:
        if landscape := self._charts.landscape:
            inside = [span for span in landscape.stable_ranges if span.low <= 10**x <= span.high]
            self._charts.choose(inside[0].eps if inside else _eps_from_logarithm(x))

    def _click_heat(self, x: float, y: float) -> None:
        heat = self._charts.heat
        if heat and 0 <= x < len(heat.eps) and 0 <= y < len(heat.min_samples):
            self._charts.choose(float(heat.eps[int(x)]), int(heat.min_samples[int(y)]))

    def _place_lines(self) -> None:
        density = self._charts.density
        if density and not any(line.moving for line in self.lines):
            self._show_eps(density.eps)

    def _with_unit(self, eps: float, digits: int) -> str:
        return spoken(float(eps), digits, self._charts.unit)

    def _show_eps(self, eps: float) -> None:
        for line in self.lines:
            if not line.moving:
                line.setValue(np.log10(eps))
        if (heat := self._charts.heat) and self._charts.landscape:
            place = np.abs(np.log(heat.eps / eps)).argmin()
            self._here.setPos(
                place, np.searchsorted(heat.min_samples, self._charts.landscape.min_samples)
            )
            self._here.setVisible(bool(heat.eps[0] / 1.1 < eps < heat.eps[-1] * 1.1))
        for chart, line, axis in (
            (self.k_chart, self.lines[0], 1),
            (self.landscape, self.lines[1], 0),
        ):
            low, high = chart.viewRange()[axis]
            if not line.moving and not low <= line.value() <= high:
                span = min(low, line.value() - 0.1), max(high, line.value() + 0.1)
                chart.show_logarithms(axis, *span)
        text, landscape = f"At eps {self._with_unit(eps, 4)}", self._charts.landscape
        if landscape:
            clusters, noise, largest = landscape.at(eps)
            text = (
                f"DBSCAN at eps {self._with_unit(eps, 4)}: {counted(clusters, 'cluster')}, "
                f"{noise:.0%} noise, largest {largest:.0%}"
            )
        self.readout.setText(text)
        spans = landscape.stable_ranges if landscape else []
        items = [
            (
                f"{counted(s.clusters, 'cluster')}: eps {readable(s.low, 3)} to "
                f"{self._with_unit(s.high, 3)}",
                s.eps,
            )
            for s in spans
        ]
        set_items(self.steady, items, next((s.eps for s in spans if s.low <= eps <= s.high), None))
        self.steady.setEnabled(bool(spans))

    def _refresh(self) -> None:
        charts = self._charts
        for name, chart, found, draw in (
            ("k", self.k_chart, charts.k_distances, self._draw_k_distances),
            ("landscape", self.landscape, charts.landscape, self._draw_landscape),
            ("heat", self.heat, charts.heat, self._draw_heat),
        ):
            if self._drawn.get(name) is not found:
                self._drawn[name] = found
                chart.clear()
                if found is not None:
                    draw(found)
        self._place_lines()

    def _draw_k_distances(self, curve: Any) -> None:
        drawable = (curve[1] > 0) & np.isfinite(curve[1])
        if drawable.any():
            heights = np.log10(curve[1][drawable])
            low, high = heights[len(heights) // 100] - 0.15, heights[-1] + 0.15
            self.k_chart.plot(
                curve[0][drawable], heights, pen=pg.mkPen(_BLUE, width=2), antialias=True
            )
            self.k_chart.set_titles(_CORE_SHARE, with_unit("k-distance", self._charts.unit))
            self.k_chart.setXRange(0, 1)
            self.k_chart.show_logarithms(1, low, high)
            self.k_chart.addItem(self.lines[0])

    def _draw_landscape(self, landscape: Any) -> None:
        curves = landscape.curves()
        chart, across = self.landscape, np.log10(curves.eps)
        top = np.log10(1 + max(1, curves.clusters.max()))
        for span in landscape.stable_ranges:
            edges = np.log10([span.low, span.high])
            chart.addItem(
                pg.LinearRegionItem(edges, movable=False, brush=_GREEN, pen=pg.mkPen(None))
            )
        for values, colour, style in (
            (curves.noise_share, _GREY, Qt.PenStyle.DashLine),
            (curves.largest_share, _ORANGE, Qt.PenStyle.DotLine),
            (np.log10(1 + curves.clusters) / top, _BLUE, Qt.PenStyle.SolidLine),
        ):
            chart.plot(across, values, pen=pg.mkPen(colour, width=2, style=style), antialias=True)
        counts = [0, *(round(10**at) for at, _ in log_ticks(0, top) if at >= 0)]
        chart.getAxis("left").setTicks([[(np.log10(1 + n) / top, f"{n:,}") for n in counts]])
        chart.set_titles(with_unit("eps", self._charts.unit), "Clusters")
        chart.setYRange(-0.04, 1.06, padding=0)
        chart.show_logarithms(0, across[0], across[-1])
        chart.addItem(self.lines[1])

    def _draw_heat(self, heat: Any) -> None:
        chart = self.heat
        pixels = np.full((*heat.steadiness.T.shape, 4), _GREEN, np.uint8)
        pixels[..., 3] = 150 * heat.steadiness.T**4  # The opacity, so that any theme shows through.
        chart.addItem(pg.ImageItem(pixels, levels=(0, 255)))
        chart.addItem(self._here)
        chart.addItem(_Counts(heat.clusters, self))
        across = with_unit("eps", self._charts.unit)
        chart.set_titles(f"{across}. Counts are from a sample" if heat.note else across, "MinPts")
        chart.getAxis("bottom").setTicks(
            [[(at + 0.5, readable(eps, 2)) for at, eps in enumerate(heat.eps)][::3]]
        )
        chart.getAxis("left").setTicks(
            [[(at + 0.5, str(n)) for at, n in enumerate(heat.min_samples)]]
        )
        chart.setRange(xRange=(0, len(heat.eps)), yRange=(0, len(heat.min_samples)), padding=0)
