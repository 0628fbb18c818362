"""Rewords a message for the window, where a setting goes by its control's label.

A message that the window shares with Python and the command line puts a setting's name in
backticks, and likewise any of its values that follow: "Set `date_order` to `dmy`."
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

from densiscope.columns.settling import TABLE_OPTIONS
from densiscope.engine.setting_types import Choice
from densiscope.engine.settings import SETTINGS
from densiscope.host.registry import Registry

_IN_BACKTICKS = re.compile(r"`([^`\s]+)`")
WHERE_FILE_OPTIONS_ARE = " See File > Open with Options."


class _Control(NamedTuple):
    label: str
    value_labels: Mapping[str, str]
    is_file_option: bool = False


def _controls(registry: Registry) -> dict[str, _Control]:
    file_options = [*TABLE_OPTIONS, *(p for reader in registry.readers for p in reader.parameters)]
    plugins = (*registry.metrics, *registry.transforms, *registry.algorithms, *registry.goals)
    controls = {p.name: _Control(p.title, p.choice_labels) for e in plugins for p in e.parameters}
    controls |= {p.name: _Control(p.title, p.choice_labels, True) for p in file_options}
    for name, setting in SETTINGS.items():
        values = setting.type.offered(registry) if isinstance(setting.type, Choice) else {}
        controls[name] = _Control(setting.label, values)
    metrics = {metric.name: metric.label or metric.name for metric in registry.metrics}
    return controls | {"metric": _Control(SETTINGS["metric"].label, metrics)}


def with_control_names(message: str, registry: Registry) -> str:
    """Replace settings and their values by the words on screen. Other text stays as it is."""
    if "`" not in message:
        return message
    controls = _controls(registry)
    named: list[_Control] = []

    def on_screen(found: re.Match[str]) -> str:
        word = found[1]
        if named and (word in named[-1].value_labels or word not in controls):
            return f"“{named[-1].value_labels.get(word, word)}”"
        if word not in controls:
            return found[0]
        named.append(controls[word])
        return f"“{controls[word].label}”"

    message = _IN_BACKTICKS.sub(on_screen, message)
    if any(control.is_file_option for control in named):
        message += WHERE_FILE_OPTIONS_ARE
    return message
