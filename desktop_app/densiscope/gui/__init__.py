"""The window: the only code that imports Qt."""

import PySide6.QtCore  # noqa: F401 - pyqtgraph takes whichever Qt binding is already loaded.
