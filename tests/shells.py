"""Splitting a copied command into words, as the shell that it is quoted for does."""

import re
import shlex
import sys

_QUOTES = "'‘’‚‛"
_WORD = re.compile(rf"[{_QUOTES}]((?:[^{_QUOTES}]|[{_QUOTES}]{{2}})*)[{_QUOTES}]|(\S+)")


def split_powershell(command):
    return [
        bare or re.sub(f"[{_QUOTES}]([{_QUOTES}])", r"\1", quoted)
        for quoted, bare in _WORD.findall(command)
    ]


def split_command(command):
    return (split_powershell if sys.platform == "win32" else shlex.split)(command)
