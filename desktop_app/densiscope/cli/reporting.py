"""What the commands that write rows have in common: their outputs, and their progress."""

import errno
import os
import shutil
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from threading import Event, Thread

from densiscope.api import Export, InputError
from densiscope.api.progress import Monitor
from densiscope.host.atomic import is_stream
from densiscope.host.registry import Registry
from densiscope.storage.exporting import format_of, print_export
from densiscope.storage.targets import Targets

STANDARD_OUTPUT = Path("-")


def output_path(name: str) -> Path:
    """The path for `-o`. Other names for standard output become `STANDARD_OUTPUT`."""
    return STANDARD_OUTPUT if name in ("/dev/stdout", "/dev/fd/1") else Path(name)


def claim(targets: Targets, path: Path, formats: Collection[str]) -> None:
    """Check and reserve an output path now, so that a bad path fails before any work is done."""
    format_of(path, formats)
    targets.claim(path)
    require_folder_of(path)


def require_folder_of(path: Path) -> None:
    # Path's own is_dir raises for a long name.
    if not (os.path.isdir(path.parent) or is_stream(path)):  # noqa: PTH112
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")


def require_standard_output() -> None:
    if sys.stdout is None:
        raise InputError("Standard output is closed. Name a file for the rows with -o.")


def print_rows(export: Export, registry: Registry) -> None:
    try:
        print_export(export, sys.stdout.buffer, registry)
        sys.stdout.flush()
    except OSError as error:
        # This is how Windows says that the pipe's reader has gone.
        if sys.platform == "win32" and error.errno == errno.EINVAL:
            raise BrokenPipeError from error
        raise


def say(*lines: str) -> None:
    """Print on standard error, in place of any line of progress."""
    wipe = f"{' ' * (shutil.get_terminal_size().columns - 1)}\r" if sys.stderr.isatty() else ""
    print(wipe + "\n".join(lines), file=sys.stderr)


@contextmanager
def working() -> Iterator[None]:
    """Show progress: one line that is rewritten on a terminal, and a line now and then in a log.

    Whatever a plugin prints meanwhile goes to standard error, and so stays out of the rows.
    """
    monitor, done, terminal = Monitor(), Event(), sys.stderr.isatty()

    def show() -> None:
        width = 0
        while not done.wait(0.5 if terminal else 10):
            text = monitor.describe() + (f" ({monitor.fraction:.0%})" if monitor.fraction else "")
            width = max(width, len(text))
            print(text.ljust(width), end="\r" if terminal else "\n", file=sys.stderr, flush=True)
        if terminal:
            print(" " * width, end="\r", file=sys.stderr)

    reporter = Thread(target=show)
    reporter.start()
    try:
        with monitor.watching(), redirect_stdout(sys.stderr):
            yield
    finally:
        done.set()
        reporter.join()
