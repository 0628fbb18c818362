"""Compiling the kernels that packages list, ahead of their use and on all cores."""

import gc
import multiprocessing
import os
import shutil
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from itertools import repeat
from pathlib import Path

from densiscope.compile import forms, kernel_files
from densiscope.compile.targets import Target

_MOST_PROCESSES = 8  # Each has to load numba, and to compile the helpers that kernels share.


def build(packages: list[str], targets: list[Target], site_folder: Path | None = None) -> None:
    """Compile the listed kernels into the user's cache, unless they are there already.

    With `site_folder`, they then replace the kernels inside the packages' folders there.
    """
    lines = {name: forms.listed(Path(import_module(name).__path__[0])) for name in packages}
    missing = [line for each in lines.values() for line in each if not _is_ready(line, targets)]
    if missing:
        print(f"Compiling {len(missing)} kernels. This is done only once.", flush=True)
        count = min(os.cpu_count() or 1, _MOST_PROCESSES, len(missing))
        context = multiprocessing.get_context("spawn")  # A fork can hang on a library's threads.
        # Compiling makes many objects that last, so looking for garbage only slows it.
        with ProcessPoolExecutor(count, context, gc.set_threshold, (100_000,)) as pool:
            list(pool.map(_compile, missing, repeat(targets), chunksize=2))
    if site_folder:
        for name in packages:
            _install(lines[name], targets, site_folder / name)


def _is_ready(line: str, targets: list[Target]) -> bool:
    kernel, form = forms.parse_line(line)
    return all(kernel.stored_code(form, target) for target in targets)


def _compile(line: str, targets: list[Target]) -> None:
    kernel, form = forms.parse_line(line)
    try:
        for target in targets:
            kernel.code(form, target)
    except Exception as error:  # numba's own errors may not survive the way between processes.
        raise RuntimeError(f"Cannot compile this line of {forms.LIST_NAME}: {line}") from error


def _install(lines: list[str], targets: list[Target], package_folder: Path) -> None:
    files = {}
    for kernel, form in map(forms.parse_line, lines):
        for target in targets:
            path = kernel_files.built_path(package_folder, target, kernel.name_for(form, target))
            files[path] = kernel.code(form, target)
    shutil.rmtree(package_folder / kernel_files.BUILT_FOLDER, ignore_errors=True)
    for path, code in files.items():
        kernel_files.write(path, code)
