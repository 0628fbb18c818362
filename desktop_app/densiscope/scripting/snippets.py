"""A result as a command or a Python program that repeats it exactly."""

import re
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

from densiscope.api import Value
from densiscope.engine.settings import SETTINGS, Settings
from densiscope.scripting.flags import PARAMETER_OPTIONS, flag_for, has_reader_flag

ENCODED = "--encoded="
"""Begins an argument that is percent-encoded, to get it past a shell that would change it."""

# PowerShell 5.1 hands a program a double quote or a final backslash unescaped, and 7.3 escapes
# them, so no quoting suits both. A console acts on a pasted tab or line break.
_UNSAFE_IN_POWERSHELL = r'["\x00-\x1f]|\\$'


def _quote(word: str) -> str:
    if sys.platform != "win32":
        return shlex.quote(word)
    if re.search(_UNSAFE_IN_POWERSHELL, word):
        word = ENCODED + re.sub(f"%|{_UNSAFE_IN_POWERSHELL}", lambda found: quote(found[0]), word)
    # PowerShell ends a string at a curly quote too.
    return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"


def as_command(path: Path, options: Mapping[str, object], settings: Settings) -> str:
    """The command, quoted for a POSIX shell, or for PowerShell on Windows."""
    chosen = {n: SETTINGS[n].type.to_flags(value) for n, value in settings.in_use().items()}
    # The form --name=value keeps a value that starts with a dash from being taken for an option.
    words = [f"{flag_for(name)}={text}" for name, texts in chosen.items() for text in texts]
    parameters = {**settings.planning.parameters, **settings.parameters}
    reader_flags = list(filter(has_reader_flag, options))
    for values, with_flags in ((parameters, PARAMETER_OPTIONS), (options, reader_flags)):
        for name, value in values.items():
            if isinstance(value, Mapping):  # The columns' kinds.
                words += [f"--kind={column}={kind}" for column, kind in value.items()]
            else:
                option = flag_for(name) if name in with_flags else f"--set={name}"
                words.append(f"{option}={value}")
    return " ".join(["densiscope cluster", *map(_quote, [str(path.absolute()), *words])])


def as_options(settings: Mapping[str, Value], parameters: Mapping[str, Value]) -> str:
    """Some settings and parameters, as they are typed after `densiscope cluster`."""
    pairs = [(flag_for(name), value) for name, value in settings.items()] + [
        (flag_for(name), value) if name in PARAMETER_OPTIONS else ("--set", f"{name}={value}")
        for name, value in parameters.items()
    ]
    return " ".join(f"{flag} {_quote(str(value))}" for flag, value in pairs)


def as_python(path: Path, options: Mapping[str, object], settings: Settings) -> str:
    def arguments(values: Mapping[str, object]) -> list[str]:
        return [
            f"{name}={value!r}" if name.isidentifier() else f"**{{{name!r}: {value!r}}}"
            for name, value in values.items()
            if value is not None
        ]

    reading = ", ".join([repr(str(path.absolute())), *arguments(options)])
    lines = "".join(f"    {argument},\n" for argument in arguments(settings.arguments))
    return (
        f"import densiscope\n\ntable = densiscope.read_table({reading})\n"
        f"result = densiscope.cluster(\n    table,\n{lines})\n"
    )
