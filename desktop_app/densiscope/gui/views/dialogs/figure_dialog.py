"""Choosing the title, size, resolution and marks of an exported plot."""

from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QLineEdit, QSpinBox, QWidget

from densiscope.gui.widgets.basics import form_layout, label
from densiscope.gui.widgets.dialog import Dialog
from densiscope.host.phrases import counted
from densiscope.picture.render.figure import PIXELS_AN_INCH, Page

_PIXELS_A_CM = PIXELS_AN_INCH / 2.54
_MOST_PIXELS = 50_000_000


class FigureDialog(Dialog):
    """`outside` counts the points out of view, which the figure itself will not mention."""

    def __init__(self, parent: QWidget, page: Page, outside: int, *, has_roles: bool) -> None:
        super().__init__(parent, "Export the plot", "Save…")
        self.title = QLineEdit(page.title, placeholderText="None", maxLength=300)
        self.across, self.down = (
            QDoubleSpinBox(
                decimals=1, minimum=6, maximum=120, value=side / _PIXELS_A_CM, suffix=" cm"
            )
            for side in (page.width, page.height)
        )
        self.resolution = QSpinBox(minimum=72, maximum=1200, value=page.dpi, suffix=" dpi")
        self._pixels = label(muted=True, wrap=True)
        boxes = {"Width": self.across, "Height": self.down, "Resolution": self.resolution}
        for box in (self.across, self.down, self.resolution):
            box.valueChanged.connect(self._refresh)
        self.roles = QCheckBox("Mark core and border points differently")
        self.roles.setChecked(page.marks_roles)
        self.warning = label(f"The view leaves out {counted(outside, 'point')}.", wrap=True)
        form = form_layout(("Title", self.title), *boxes.items())
        self.lay_out(form, self.roles, self._pixels, self.warning)
        self.roles.setVisible(has_roles)
        self.warning.setVisible(outside > 0)
        self.setMinimumWidth(400)
        self._refresh()

    @property
    def page(self) -> Page:
        width, height = (round(box.value() * _PIXELS_A_CM) for box in (self.across, self.down))
        return Page(
            self.title.text(), width, height, self.resolution.value(), self.roles.isChecked()
        )

    def _refresh(self) -> None:
        page = self.page
        width, height = (
            round(side * page.dpi / PIXELS_AN_INCH) for side in (page.width, page.height)
        )
        fits = width * height <= _MOST_PIXELS
        verdict = (
            "It can also be SVG or PDF."
            if fits
            else "That is too many pixels. Lower the size or the resolution."
        )
        self._pixels.setText(f"{width:,} by {height:,} pixels as a PNG. {verdict}")
        self.confirm.setEnabled(fits)
