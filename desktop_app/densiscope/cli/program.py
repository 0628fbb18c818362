"""The `densiscope` command. Only opening the window imports Qt."""

import argparse
import atexit
import gc
import io
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn
from urllib.parse import unquote

from densiscope.api import InputError
from densiscope.cli import cluster_command, plugins_command, predict_command, sample_command
from densiscope.host.garbage import without_collecting
from densiscope.host.registry import Registry
from densiscope.scripting.snippets import ENCODED

_COMMANDS = {
    "cluster": (cluster_command, "cluster files, and write their rows with their clusters"),
    "predict": (predict_command, "assign new rows to the clusters of a saved project"),
    "sample": (sample_command, "list the bundled samples, or write one to a file"),
    "plugins": (plugins_command, "list, create, check or switch plugins"),
}
_SECONDS_TO_STOP = 3


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See {self.prog} --help.")


class _Version(argparse.Action):
    """Prints the version. argparse's own action needs it up front, which would slow every start."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> NoReturn:
        print(f"densiscope {version('densiscope')}")
        parser.exit()


def _parser(command: str | None) -> argparse.ArgumentParser:
    if command:
        description = _COMMANDS[command][1]
        parser = _Parser(prog=f"densiscope {command}", description=description.capitalize() + ".")
    else:
        listing = "\n".join(f"  densiscope {name}: {text}" for name, (_, text) in _COMMANDS.items())
        parser = _Parser(
            prog="densiscope",
            description="Open the window for density-based clustering.",
            epilog=f"commands that need no window:\n{listing}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        parser.add_argument("file", nargs="?", type=Path, help="a data or project file to open")
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    parser.add_argument("--no-plugins", action="store_true", help="use only the built-in plugins")
    parser.add_argument(
        ENCODED.removesuffix("="),
        metavar="ARG",
        type=_refuse_separate_value,
        help=f"pass an argument that the shell would alter: write {ENCODED}ARG with ARG "
        "percent-encoded, such as %%22 for a double quote",
    )
    return parser


def _refuse_separate_value(_: str) -> NoReturn:
    raise argparse.ArgumentTypeError(f"write it as one word, {ENCODED}ARG")


@contextmanager
def _stopping_cleanly() -> Iterator[None]:
    """Treat SIGTERM and SIGHUP like Ctrl+C, so that a batch still writes its summary.

    The process then ends by the signal, as its sender expects. A second signal ends it at once.
    """
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    is_main = threading.current_thread() is threading.main_thread()
    handled = [each for each in numbers if is_main and signal.getsignal(each) == signal.SIG_DFL]
    received: list[int] = []

    def restore() -> None:
        for number in handled:
            signal.signal(number, signal.SIG_DFL)

    def interrupt(number: int, _: object) -> NoReturn:
        received.append(number)
        restore()
        # A library may swallow the exception.
        threading.Timer(_SECONDS_TO_STOP, signal.raise_signal, [number]).start()
        raise KeyboardInterrupt

    for number in handled:
        signal.signal(number, interrupt)
    try:
        yield
    finally:
        restore()
        if received:
            signal.raise_signal(received[0])


def _decoded(word: str) -> str:
    return unquote(word.removeprefix(ENCODED)) if word.startswith(ENCODED) else word


def _run(words: list[str]) -> int:
    third_party = "--no-plugins" not in words  # It may stand before or after the command.
    words = [_decoded(word) for word in words if word != "--no-plugins"]
    command = words.pop(0) if words and words[0] in _COMMANDS else None
    parser = _parser(command)
    if command:
        module = _COMMANDS[command][0]
        with _stopping_cleanly():
            registry = Registry(third_party=third_party)
            module.configure(parser, registry)
            return int(module.run(parser.parse_args(words), registry))
    arguments = parser.parse_args(words)
    _require_display()
    try:
        with without_collecting():
            from densiscope.gui.shell.app import run_app
    except ImportError as error:
        raise InputError(f"Qt cannot start: {error}. See the README, or use: {_INSTEAD}") from None
    return run_app(arguments.file, Registry(third_party=third_party))


_INSTEAD = "densiscope cluster FILE"


def _require_display() -> None:
    """Refuse to open the window with no display, since Qt would abort the process."""
    ways = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform not in ("win32", "darwin") and not any(map(os.environ.get, ways)):
        raise InputError(
            f"There is no display to open the window on. To work without a window, use: {_INSTEAD}"
        )


def _steady_streams() -> None:
    """Make sure that printing cannot fail, or go to the wrong stream."""
    if sys.stderr is None:  # `print` would then write to standard output, among the rows.
        sys.stderr = open(os.devnull, "w", encoding="utf-8")  # noqa: PTH123, SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def _duplicate_standard_error() -> None:
    """Give `sys.stderr` its own descriptor, so progress shows while a writer mutes descriptor 2."""
    if (stream := sys.__stderr__) and stream is sys.stderr:
        copy = os.dup(stream.fileno())
        sys.stderr = open(copy, "w", 1, stream.encoding, closefd=False)  # noqa: SIM115


def _report(message: str) -> None:
    with suppress(OSError):  # Nobody is listening, and the exit status still tells.
        print(f"densiscope: {message}", file=sys.stderr)


def _spare_collections() -> None:
    """Collect garbage less often, and not at exit. Call this only in a process that we own."""
    gc.freeze()
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:
        _spare_collections()
        _duplicate_standard_error()
    _steady_streams()
    try:
        return _run(list(sys.argv[1:] if argv is None else argv))
    except (InputError, MemoryError) as error:
        message = " ".join(str(error).splitlines()) or "There is not enough memory."
        _report(message)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader, such as `head`, has had enough.
        return _drop_output(0)
    except OSError as error:  # Files have their own messages, so this is standard output.
        _report(f"{error.strerror or error}.")
        return _drop_output(2)


def main_without_console() -> int:
    """The `densiscope-window` program. Windows gives it no console, and so no standard streams."""
    if sys.stdout is None:  # A plugin or a library may still write to it.
        sys.stdout = open(os.devnull, "w", encoding="utf-8")  # noqa: PTH123, SIM115
    return main()


def _drop_output(status: int) -> int:
    """Send standard output to the null device so that exit cannot fail, and return `status`."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    return status
