"""Asking whether street tiles may be fetched, and from where."""

from PySide6.QtWidgets import QLineEdit, QWidget

from densiscope.api import InputError
from densiscope.gui.widgets.basics import form_layout, label
from densiscope.gui.widgets.dialog import Dialog
from densiscope.picture.maps.tiles import Provider

_EXPLANATION = (
    "Street tiles come from a server on the internet. {host} will learn your IP address, that you "
    "use Densiscope, and which places you look at and how closely. That tells it where your data "
    "is, down to a street if you zoom in. No rows, names or clusters are sent.\n\n"
    "Tiles are kept on this computer, and their use is under the provider's terms. Your agreement "
    "is for this address only, and is not stored in projects."
)


class TilesDialog(Dialog):
    def __init__(self, parent: QWidget, provider: Provider) -> None:
        super().__init__(parent, "Show street tiles?", "Agree and Show Streets")
        self.address, self.credit = QLineEdit(provider.address), QLineEdit(provider.credit)
        self.explanation, self.fault = label(wrap=True), label(wrap=True)
        form = form_layout(("Tile address (XYZ)", self.address), ("Credit on the map", self.credit))
        self.lay_out(self.explanation, form, self.fault)
        self.setMinimumWidth(540)
        # Enter must not be enough to agree.
        self.confirm.setAutoDefault(False)
        self.buttons.button(self.buttons.StandardButton.Cancel).setDefault(True)
        self.address.textChanged.connect(self._refresh)
        self._refresh()

    @property
    def provider(self) -> Provider:
        return Provider(self.address.text().strip(), self.credit.text().strip())

    def _refresh(self) -> None:
        try:
            host, fault = self.provider.host, ""
        except InputError as error:
            host, fault = "It", str(error)
        self.explanation.setText(_EXPLANATION.format(host=host))
        self.fault.setText(fault)
        self.confirm.setEnabled(not fault)
