"""The lists of kernels that are built with a package, and that ours leave nothing to compile."""

import importlib
import os
import re
import subprocess
import sys
import tomllib
from functools import partial
from pathlib import Path

import pytest

import densiscope
import densiscope_plugins
from benchmarks.built_in_runs import RUNS
from densiscope.compile import forms
from densiscope.compile.kernels import Helper, Kernel

ROOT = Path(__file__).parents[2]
PACKAGES = densiscope, densiscope_plugins
FOLDERS = [Path(package.__path__[0]) for package in PACKAGES]
LISTED = {line for folder in FOLDERS for line in forms.listed(folder)}
ADVICE = "Reach these from benchmarks/built_in_runs.py, and run `make kernel-lists`."


def sources():
    return {path: path.read_text("utf-8") for folder in FOLDERS for path in folder.rglob("*.py")}


def python(*arguments, cwd=None, **environment):
    command, environment = [sys.executable, *arguments], os.environ | environment
    return subprocess.check_output(command, cwd=cwd, env=environment, text=True)


@pytest.mark.parametrize("name", RUNS)
def test_no_built_in_run_would_compile(name, monkeypatch):
    used, real = set(), Kernel.entry
    monkeypatch.setattr(Kernel, "entry", lambda *given: used.add(given) or real(*given))
    monkeypatch.setitem(sys.modules, "densiscope.index.row_function", None)  # It needs numba.
    RUNS[name]()
    assert not {forms.line_for(*each) for each in used} - LISTED, ADVICE


def test_every_built_in_kernel_is_listed_or_called_by_one_that_is():
    defined = set()
    for path, source in sources().items():
        if re.search(r"^@(\w*kernel|compiled_in_place)$", source, re.MULTILINE):
            folder = next(each for each in FOLDERS if path.is_relative_to(each))
            parts = path.relative_to(folder.parent).with_suffix("").parts
            members = vars(importlib.import_module(".".join(parts))).values()
            defined |= {each for each in members if isinstance(each, Kernel)}
    pending, reached = [forms.parse_line(line)[0] for line in LISTED], set()
    while pending:
        reached.add(caller := pending.pop())
        used = map(caller.function.__globals__.get, caller.function.__code__.co_names)
        pending += {each for each in used if isinstance(each, Helper)} - reached
    assert len(defined) > 50
    assert not [each.__qualname__ for each in defined - reached], ADVICE


def test_no_built_in_loop_needs_numba_to_run():
    using = {
        path.name
        for path, source in sources().items()
        if re.search(r"^\s*((import|from) numba|@(compiled|jit)$)", source, re.MULTILINE)
    }
    # These compile kernels and plugins' functions.
    compilers = {"object_code.py", "simd_instructions.py", "compile_cache.py", "row_function.py"}
    assert using == compilers


def test_each_line_is_read_as_it_was_written():
    assert {forms.line_for(*forms.parse_line(line)) for line in LISTED} == LISTED


LOADED_BY_THE_BUILD = """
import sys
from pathlib import Path
from densiscope.compile import building, forms

for folder in sys.argv[1:]:
    list(map(forms.parse_line, forms.listed(Path(folder))))
print(*(name for name, module in sys.modules.items() if "site-packages" in repr(module)))
"""


def test_the_kernels_import_only_what_the_build_installs():
    loaded = {name.split(".")[0] for name in python("-c", LOADED_BY_THE_BUILD, *FOLDERS).split()}
    required = tomllib.loads((ROOT / "pyproject.toml").read_text())["build-system"]["requires"]
    installed = {re.match(r"\w+", each)[0] for each in required}
    optional = {"typing_extensions", "densiscope", "densiscope_plugins"}
    assert "numpy" in loaded
    assert {name for name in loaded if not name.startswith("_")} - optional <= installed


PLUGIN = """
from densiscope.api import compiled_in_place

@compiled_in_place
def add(step, values):
    for place in range(len(values)):
        values[place] += step
"""
USE = (
    "import numpy, sys, mine; mine.add(2, values := numpy.zeros(4000)); "
    "print(values.sum(), 'numba' in sys.modules)"
)


def test_a_plugins_package_records_and_builds_its_kernels_in_the_same_way(tmp_path):
    (package := tmp_path / "mine").mkdir()
    (package / "__init__.py").write_text(PLUGIN)
    (package / "kernels.txt").touch()
    first, second = ({"NUMBA_CACHE_DIR": str(tmp_path / name)} for name in ("first", "second"))
    python("-c", USE, cwd=tmp_path, DENSISCOPE_RECORD_KERNELS="1", **first)
    assert forms.listed(package) == ["mine.add(int64, float64[1, C])"]
    python("-m", "densiscope.compile", "mine", "--into", ".", cwd=tmp_path, **second)
    elsewhere, empty = tmp_path / "elsewhere", {"NUMBA_CACHE_DIR": str(tmp_path / "empty")}
    elsewhere.mkdir()
    package = package.rename(elsewhere / "mine")
    assert python("-c", USE, cwd=elsewhere, **empty).split() == ["8000.0", "False"]
    (package / "__init__.py").write_text(PLUGIN.replace("+= step", "-= 2 * step"))
    assert python("-c", USE, cwd=elsewhere, **empty).split() == ["-16000.0", "True"]


def test_a_short_loop_uses_code_that_was_built_ahead_but_is_never_compiled(tmp_path):
    (package := tmp_path / "mine").mkdir()
    (package / "__init__.py").write_text(PLUGIN)
    (package / "kernels.txt").write_text("mine.add(int64, float64[1, C])\n")
    use = USE.replace("4000", "100") + "; print(len(mine.add._entries))"
    run = partial(python, cwd=tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "cache"))
    assert run("-c", use).split() == ["200.0", "False", "0"]
    run("-m", "densiscope.compile", "mine")
    assert run("-c", use).split() == ["200.0", "False", "1"]
