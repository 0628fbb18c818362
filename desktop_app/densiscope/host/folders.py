"""Where the user's own files live. `DENSISCOPE_HOME` moves them all."""

import os
from pathlib import Path

import platformdirs


def home() -> Path:
    chosen = os.environ.get("DENSISCOPE_HOME")
    return Path(chosen) if chosen else platformdirs.user_data_path("densiscope", appauthor=False)


def plugin_folder() -> Path:
    return home() / "plugins"


def wheel_folder() -> Path:
    return home() / "wheels"


def recovery_folder() -> Path:
    return home() / "recovery"
