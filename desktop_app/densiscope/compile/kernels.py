"""Kernels: loops that numba compiles once, and that run from then on without numba.

Importing numba and loading its own cache take most of a second. A kernel is kept as object code
that needs only CPython, which llvmlite loads in a few milliseconds.
"""

import ctypes
import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property, update_wrapper
from pathlib import Path
from threading import Lock
from typing import Any, TypeAlias, cast

import numpy as np

from densiscope.compile.compile_cache import Function, kernel_folder, unless_small
from densiscope.compile.fingerprints import digest, file_digest, function_facts, source_digest

Form: TypeAlias = Any
"""The type of an argument, as far as compiled code depends on it.

It is the argument's class, or for an array or a tuple, a tuple of the class and its details.
"""

_ENTRY = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object, ctypes.py_object)
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_loading = Lock()


def kernel(function: Function) -> Function:
    """Compile an entry point, for each form of arguments that it is called with.

    It takes arrays, numbers, None and tuples of them, by position, and returns numbers or None.
    It runs free of the GIL. It cannot allocate, and so spends no time counting references.
    """
    return cast(Function, Kernel(function))


def inline(function: Function) -> Function:
    """Compile a helper into each kernel that calls it."""
    return cast(Function, Helper(function))


def compiled_in_place(function: Function) -> Function:
    """Like `compiled`, for a loop that makes no array and only fills those that it is given.

    It is a `kernel`, so once it is compiled it runs without loading numba.
    """
    return unless_small(function, kernel)


def partial_kernel(function: Callable[..., Any], *leading: object) -> Callable[[int], Any]:
    """Bind all arguments of a kernel but the last, an int, to make many short calls cheap."""
    entry = cast(Kernel, function).entry(_form((*leading, 0)))
    return lambda last: entry(RuntimeError, (*leading, last))


class Helper:
    """A function for kernels to call."""

    is_inlined = True

    def __init__(self, function: Callable[..., Any]) -> None:
        update_wrapper(self, function)  # type: ignore[arg-type]
        self.function = function
        self._source = source_digest(function)  # Read now, as the file may change later.
        self._fingerprint = ""

    @cached_property
    def _numba_type_(self) -> Any:
        """numba asks for this when it meets the object in a function that it compiles."""
        from densiscope.compile.object_code import callable_type

        return callable_type(self.function, self.is_inlined)

    def fingerprint(self, callers: tuple[object, ...] = ()) -> str:
        """A digest of the function's source, and of all that it calls and refers to."""
        if not self._fingerprint:
            self._fingerprint = digest(self._source, function_facts(self.function, callers))
        return self._fingerprint


class Kernel(Helper):
    """A compiled function that both Python and other kernels can call."""

    is_inlined = False

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._entries: dict[Form, Callable[..., Any]] = {}

    def __call__(self, *arguments: object) -> Any:
        return self.entry(_form(arguments))(RuntimeError, arguments)

    def for_ranges(self, arguments: tuple[object, ...]) -> Callable[[int, int], Any]:
        """Return the kernel as a function of (start, stop), with `arguments` bound after them."""
        entry = self.entry(_form((0, 0, *arguments)))
        return lambda start, stop: entry(RuntimeError, (start, stop, *arguments))

    def entry(self, form: Form) -> Callable[..., Any]:
        if not (entry := self._entries.get(form)):
            entry = self._entries[form] = self._load(form)
        return entry

    def _load(self, form: Form) -> Callable[..., Any]:
        compiler = file_digest(Path(__file__).with_name("object_code.py"))
        facts = self.fingerprint(), _described(form), compiler, _processor()
        name = f"{self.function.__name__}_{digest(*facts)}"
        path = kernel_folder() / f"{name}.kernel"
        if not (code := _read(path)):
            from densiscope.compile.object_code import object_code

            code = object_code(self._numba_type_, form, name)
            _write(path, code)
        return _link(code, name)


def _form(value: object) -> Form:
    if isinstance(value, np.ndarray):
        flags = value.flags
        layout = "C" if flags.c_contiguous else "F" if flags.f_contiguous else "A"
        return np.ndarray, value.dtype, value.ndim, layout, flags.writeable
    if isinstance(value, tuple):
        return type(value), *map(_form, value)
    return type(value)


def _described(form: Form) -> object:
    """A form with the fields of its named tuples, whose order the code depends on."""
    if isinstance(form, tuple):
        return [_described(each) for each in form]
    return form, getattr(form, "_fields", None)


@cache
def _processor() -> object:
    """The processor, which may differ among machines that share a cache, and numba's settings."""
    from llvmlite import binding

    settings = ("CPU_NAME", "CPU_FEATURES", "ENABLE_AVX", "OPT", "LOOP_VECTORIZE", "BOUNDSCHECK")
    facts = [binding.get_host_cpu_name(), *(os.environ.get(f"NUMBA_{each}") for each in settings)]
    with suppress(RuntimeError):  # LLVM cannot list them on every system.
        facts.append(binding.get_host_cpu_features().flatten())
    return facts


def _read(path: Path) -> bytes | None:
    """The code in a file, unless it is missing or damaged."""
    with suppress(OSError):
        content = path.read_bytes()
        checksum, code = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        return code if hashlib.sha256(code).digest() == checksum else None
    return None


def _write(path: Path, code: bytes) -> None:
    with suppress(OSError):  # It is then compiled again next time.
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(hashlib.sha256(code).digest() + code)


def _link(code: bytes, name: str) -> Callable[..., Any]:
    """Load object code into this process, and return its function `name`."""
    from llvmlite import binding

    with _loading:
        engine = _engine()
        engine.add_object_file(binding.ObjectFileRef.from_data(code))
        engine.finalize_object()
        return _ENTRY(engine.get_function_address(name))


@cache
def _engine() -> Any:
    from llvmlite import binding

    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    binding.add_symbol("_Py_NoneStruct", id(None))
    target = binding.Target.from_triple(binding.get_process_triple())
    machine = target.create_target_machine(jit=True)
    return binding.create_mcjit_compiler(binding.parse_assembly(""), machine)
