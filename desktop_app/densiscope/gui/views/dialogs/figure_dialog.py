"""Choosing a figure's title, size and resolution."""

from PySide6.QtWidgets import QDoubleSpinBox, QFormLayout, QLineEdit, QSpinBox, QWidget

from densiscope.gui.widgets.basics import MARGIN, Dialog, column, label
from densiscope.picture.render.figure import PIXELS_AN_INCH, Page

_PIXELS_A_CM = PIXELS_AN_INCH / 2.54
_MOST_PIXELS = 50_000_000


class FigureDialog(Dialog):
    def __init__(self, parent: QWidget, page: Page) -> None:
        super().__init__(parent, "Export a figure", "Save…")
        self.title = QLineEdit(page.title, placeholderText="None", maxLength=300)
        self.across, self.down = (
            QDoubleSpinBox(
                decimals=1, minimum=6, maximum=120, value=side / _PIXELS_A_CM, suffix=" cm"
            )
            for side in (page.width, page.height)
        )
        self.resolution = QSpinBox(minimum=72, maximum=1200, value=page.dpi, suffix=" dpi")
        self._pixels, form = label(muted=True, wrap=True), QFormLayout()
        form.addRow("Title", self.title)
        for title, box in (
            ("Width", self.across),
            ("Height", self.down),
            ("Resolution", self.resolution),
        ):
            form.addRow(title, box)
            box.valueChanged.connect(self._refresh)
        self.setLayout(column(form, self._pixels, self.buttons, margin=MARGIN))
        self.setMinimumWidth(400)
        self._refresh()

    @property
    def page(self) -> Page:
        width, height = (round(box.value() * _PIXELS_A_CM) for box in (self.across, self.down))
        return Page(self.title.text(), width, height, self.resolution.value())

    def _refresh(self) -> None:
        page = self.page
        width, height = (
            round(side * page.dpi / PIXELS_AN_INCH) for side in (page.width, page.height)
        )
        fits = width * height <= _MOST_PIXELS
        verdict = "It can also be SVG or PDF." if fits else "That is too many."
        self._pixels.setText(f"{width:,} by {height:,} pixels as a PNG. {verdict}")
        self.confirm.setEnabled(fits)
