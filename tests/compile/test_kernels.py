"""Kernels: their forms, their names, their cache, and the processors that they are made for."""

import importlib
import os
import subprocess
import sys
from typing import NamedTuple
from unittest import mock

import numpy as np
import pytest
from llvmlite import binding

from densiscope.api.progress import Monitor
from densiscope.compile import kernels, object_code, targets
from densiscope.compile.forms import form_of
from densiscope.compile.targets import host_target


class Terms(NamedTuple):
    values: np.ndarray
    factor: float | None


@kernels.inline
def scaled(value, factor):
    return value if factor is None else value * factor


def weighted_sum(terms, start):
    total = 0.0
    for row in range(start, len(terms.values)):
        total += scaled(terms.values[row, 1], terms.factor)
    return total


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    return tmp_path / "densiscope-kernels/kernels"


def test_a_kernel_follows_the_type_and_layout_of_each_argument(cache):
    fast, matrix = kernels.kernel(weighted_sum), np.arange(12.0).reshape(4, 3)
    for values in (matrix, np.asfortranarray(matrix), matrix[::-2], matrix.astype(np.int32)):
        assert fast(Terms(values, 2.0), 1) == 2 * values[1:, 1].sum()
    assert fast(Terms(matrix, None), np.int32(2)) == 17
    assert kernels.partial_kernel(fast, Terms(matrix, 2.0))(3) == 20
    with pytest.raises(OverflowError):
        fast(Terms(matrix, 2.0), 2**70)


def test_a_kernel_that_fails_raises(cache):
    def checked(number):
        if number < 0:
            raise ValueError

    assert kernels.kernel(checked)(1) is None
    with pytest.raises(RuntimeError, match="checked failed"):
        kernels.kernel(checked)(-1)


def test_kernels_that_enclose_different_values_are_kept_apart(cache):
    def adder(step):
        return kernels.kernel(lambda number: number + step)

    assert [adder(1)(5), adder(2)(5)] == [6, 7]


def test_a_kernel_is_compiled_again_only_if_its_file_is_damaged(cache, monkeypatch):
    compiles, real = [], object_code.object_code
    monkeypatch.setattr(
        object_code, "object_code", lambda *given: compiles.append(1) or real(*given)
    )
    terms, counts = Terms(np.ones((3, 2)), None), []
    for is_damaged in (False, True, False):
        assert kernels.kernel(weighted_sum)(terms, 0) == 3
        counts.append(len(compiles))
        if is_damaged:
            (file,) = cache.iterdir()
            file.write_bytes(file.read_bytes()[:-100] + b"x" * 100)
    assert counts == [1, 1, 2]


def test_long_unused_kernels_are_deleted(cache):
    terms = Terms(np.ones((3, 2)), None)
    for start in (0, np.int32(0)):
        kernels.kernel(weighted_sum)(terms, start)
    for file in cache.iterdir():
        os.utime(file, (0, 0))
    kernels.kernel(weighted_sum)(terms, 0)  # This marks its file as in use.
    kernels.kernel(weighted_sum)(terms, np.int16(0))
    assert [file.stat().st_mtime > 0 for file in cache.iterdir()] == [True, True]


def test_the_stage_says_when_a_kernel_is_being_compiled(cache, monkeypatch):
    monitor, said, real = Monitor(), [], object_code.object_code
    monitor.begin("Counting")
    monkeypatch.setattr(
        object_code, "object_code", lambda *given: said.append(monitor.describe()) or real(*given)
    )
    kernels.kernel(lambda: 1)()
    assert [*said, monitor.describe()] == ["Counting (slower the first time)", "Counting"]


def test_kernels_compile_and_run_under_numba_disable_jit(cache):
    script = (
        "import numpy, densiscope.api as api\n"
        "from densiscope.index.tree.simd import highest, spread\n"
        "f = api.kernel(lambda values: highest(spread(max(values[0], 2.0) ** 2) + spread(1.0)))\n"
        "print(f(numpy.ones(1)), api.compiled(lambda values: values.sum())(numpy.ones(4000)))"
    )
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed.split() == ["5.0", "4000.0"]


SOURCES = {
    "loop": "from densiscope.api import kernel\nimport sizes\nfrom helper import Pair, step\n"
    "@kernel\ndef loop(pair): return step(pair.low) + sizes.WIDTH",
    "helper": "from collections import namedtuple\nfrom densiscope.api import inline\n"
    "from sizes import STEP\nPair = namedtuple('Pair', 'low high')\n"
    "@inline\ndef step(value): return value + STEP",
    "sizes": "STEP, WIDTH, UNUSED = 1, 2, 3",
}


@pytest.mark.parametrize(
    ("old", "new", "is_same_code"),
    [
        ("\n", "\r\n", True),
        ("2, 3", "2, 4", True),
        ("2, 3", "5, 3", False),
        ("= 1,", "= 5,", False),
        ("value + STEP", "value - STEP", False),
        ("'low high'", "'high low'", False),
    ],
)
def test_a_kernels_name_follows_just_the_source_that_it_uses(tmp_path, old, new, is_same_code):
    def name_in(folder, edit):
        folder.mkdir()
        for module, source in SOURCES.items():
            (folder / f"{module}.py").write_text(edit(source), newline="")
        with mock.patch.dict(sys.modules), mock.patch.object(sys, "path", [str(folder), *sys.path]):
            loop = importlib.import_module("loop")
            return loop.loop.name_for(form_of((loop.Pair(1, 2),)), host_target())

    edited = name_in(tmp_path / "edited", lambda source: source.replace(old, new))
    assert (name_in(tmp_path / "original", str) == edited) == is_same_code


@pytest.mark.parametrize(
    ("system", "offset", "marker"),
    [
        ("linux-x86_64", 18, b"\x3e\x00"),  # ELF's number for the machine.
        ("windows-x86_64", 18, b"\x3e\x00"),
        ("linux-aarch64", 18, b"\xb7\x00"),
        ("macos-arm64", 0, b"\xcf\xfa\xed\xfe\x0c\x00\x00\x01"),  # Mach-O, for arm64.
    ],
)
def test_kernels_compile_for_other_systems(cache, system, offset, marker):
    form = form_of((Terms(np.ones((3, 2)), 2.0), 0))
    for target in targets.TARGETS[system]:
        assert kernels.kernel(weighted_sum).code(form, target).startswith(marker, offset)


@pytest.mark.parametrize(
    ("lacking", "expected"),
    [("", "x86-64-v4"), ("avx512bw", "x86-64-v3"), ("fma", "exact"), ("avx2", "exact")],
)
def test_a_processor_gets_the_best_level_whose_features_it_has(monkeypatch, lacking, expected):
    names = "cx16 popcnt sahf sse4.2 ssse3 avx avx2 bmi bmi2 f16c fma lzcnt movbe xsave"
    names += " avx512f avx512bw avx512cd avx512dq avx512vl"
    features = binding.FeatureMap({name: name != lacking for name in names.split()})
    monkeypatch.delenv("NUMBA_CPU_NAME", raising=False)
    monkeypatch.setattr(targets, "host_system", lambda: "windows-x86_64")
    monkeypatch.setattr(binding, "get_host_cpu_features", lambda: features)
    monkeypatch.setattr(binding, "get_host_cpu_name", lambda: "exact")
    assert host_target.__wrapped__().processor == expected
