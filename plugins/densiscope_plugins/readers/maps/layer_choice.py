"""Choosing a layer of a map file."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from densiscope.api import InputError, Table
from densiscope_plugins.readers.shared.reader_options import find_named


def read_chosen(
    path: Path, kinds: Mapping[str, str | None], given: str | None, read: Callable[[str], Table]
) -> Table:
    """Read the `given` layer, or else the likeliest. If several are as likely, record a doubt.

    `kinds` has the type of each layer's geometry, or None for a plain table.
    """
    if not kinds:
        raise InputError(f"{path.name} has no rows of data.")
    doubts, notes = [], []
    if given is None:
        maps = [name for name, kind in kinds.items() if kind]
        likely = [name for name in maps if re.search("Point|Unknown", str(kinds[name]))]
        name, *others = likely = likely or maps or list(kinds)
        if others:
            doubts.append(
                f"There are several layers: {', '.join(likely)}. Set `layer` to one of them."
            )
        elif unread := [other for other in kinds if other != name]:
            notes.append(f"The layer {name} was read. These layers were not: {', '.join(unread)}.")
    else:
        name = find_named(kinds, given, "layer")
    table = read(name)
    return replace(
        table,
        options={**table.options, "layer": name},
        choices={**table.choices, "layer": tuple(kinds)},
        notes=(*notes, *table.notes),
        doubts=(*doubts, *table.doubts),
    )
