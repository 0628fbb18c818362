"""Kernels: loops that numba compiles once, and that run from then on without numba.

Importing numba and loading its own cache take most of a second. A kernel is kept as object code
that needs only CPython, which llvmlite loads in a few milliseconds.
"""

import ctypes
import os
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from threading import Lock
from typing import Any, cast

from densiscope.compile import forms, kernel_files
from densiscope.compile.compile_cache import Function, is_small
from densiscope.compile.fingerprints import Sourced, digest, file_digest, fingerprint
from densiscope.compile.forms import Form, form_of
from densiscope.compile.targets import Target, host_target

_ENTRY = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object, ctypes.py_object)
_loading, _compiling = Lock(), Lock()
_MOST_NOT_WORTH_LOADING = 32  # Python is through so few entries before llvmlite has loaded.


def kernel(function: Function) -> Function:
    """Compile an entry point, for each form of arguments that it is called with.

    It takes arrays, numbers, None and tuples of them, by position, and returns numbers or None.
    It runs free of the GIL. It cannot allocate, and so spends no time counting references.
    """
    return cast(Function, Kernel(function))


def summing_kernel(function: Function) -> Function:
    """Like `kernel`, but sums may be reordered, which SIMD needs. That changes their rounding."""
    return cast(Function, _SummingKernel(function))


def inline(function: Function) -> Function:
    """Compile a helper into each kernel that calls it."""
    return cast(Function, Helper(function))


def compiled_in_place(function: Function) -> Function:
    """Like `compiled`, for a loop that makes no array and only fills those that it is given.

    It is a `kernel`, so it runs without loading numba. If it is built ahead, that code serves
    for few points too.
    """
    return cast(Function, _KernelUnlessSmall(function))


def partial_kernel(function: Callable[..., Any], *leading: object) -> Callable[[int], Any]:
    """Bind all arguments of a kernel but the last, an int, to make many short calls cheap."""
    entry = cast(Kernel, function).entry(form_of((*leading, 0)))
    return lambda last: entry(RuntimeError, (*leading, last))


def is_compiling() -> bool:
    """Whether any thread is compiling a kernel that was not built ahead."""
    return _compiling.locked()


class Helper(Sourced):
    """A function for kernels to call."""

    is_inlined, may_reorder_sums = True, False

    @cached_property
    def _numba_type_(self) -> Any:
        """numba asks for this when it meets the object in a function that it compiles."""
        from densiscope.compile.object_code import callable_type

        return callable_type(self.function, self.is_inlined, self.may_reorder_sums)


class Kernel(Helper):
    """A compiled function that both Python and other kernels can call."""

    is_inlined = False

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._entries: dict[Form, Callable[..., Any]] = {}

    def __call__(self, *arguments: object) -> Any:
        return self.entry(form_of(arguments))(RuntimeError, arguments)

    def for_ranges(self, arguments: tuple[object, ...]) -> Callable[[int, int], Any]:
        """Return the kernel as a function of (start, stop), with `arguments` bound after them."""
        entry = self.entry(form_of((0, 0, *arguments)))
        return lambda start, stop: entry(RuntimeError, (start, stop, *arguments))

    def entry(self, form: Form) -> Callable[..., Any]:
        if not (entry := self._entries.get(form)):
            if os.environ.get("DENSISCOPE_RECORD_KERNELS"):
                forms.record(self, form)
            target = host_target()
            entry = self._entries[form] = _link(
                self.code(form, target), self.name_for(form, target)
            )
        return entry

    def name_for(self, form: Form, target: Target) -> str:
        """A name for the code, which changes with everything that the code depends on."""
        arguments = forms.written(form, with_fields=True)
        facts = self._fingerprint, self.may_reorder_sums, arguments, target, _compiler()
        return f"{self.function.__name__}_{digest(*facts)}"

    def stored_code(self, form: Form, target: Target) -> bytes | None:
        """The object code that came with the kernel's package, or is in the user's cache."""
        name, package = self.name_for(form, target), forms.package_folder(self.__module__)
        built = package and kernel_files.read(kernel_files.built_path(package, target, name))
        return built or kernel_files.read_cached(name)

    def code(self, form: Form, target: Target) -> bytes:
        """The object code, which is compiled and cached if it is not stored."""
        if code := self.stored_code(form, target):
            return code
        with _compiling:
            if not (code := self.stored_code(form, target)):  # Another thread may have been first.
                from densiscope.compile.object_code import object_code

                name = self.name_for(form, target)
                code = object_code(self._numba_type_, form, name, target)
                kernel_files.write_cached(name, code)
        return code

    @cached_property
    def _fingerprint(self) -> str:
        return fingerprint(self)


class _SummingKernel(Kernel):
    may_reorder_sums = True


class _KernelUnlessSmall(Kernel):
    """A kernel that runs as plain Python if its last argument is too short to compile it for."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._is_built_ahead = cache(self._is_listed_and_stored)

    def __call__(self, *arguments: object) -> Any:
        return (self.function if self._runs_as_python(arguments) else super().__call__)(*arguments)

    def for_ranges(self, arguments: tuple[object, ...]) -> Callable[[int, int], Any]:
        if self._runs_as_python((0, 0, *arguments)):
            return lambda start, stop: self.function(start, stop, *arguments)
        return super().for_ranges(arguments)

    def _runs_as_python(self, arguments: tuple[Any, ...]) -> bool:
        if len(arguments[-1]) <= _MOST_NOT_WORTH_LOADING:
            return True
        return is_small(arguments) and not self._is_built_ahead(form_of(arguments))

    def _is_listed_and_stored(self, form: Form) -> bool:
        return forms.is_listed(self, form) and bool(self.stored_code(form, host_target()))


@cache
def _compiler() -> object:
    """What makes the code: our source, numba's settings, and the size of an object's head.

    The version of numba is left out, since the code that another version made is as good.
    """
    settings = [
        os.environ.get(f"NUMBA_{name}") for name in ("OPT", "LOOP_VECTORIZE", "BOUNDSCHECK")
    ]
    return file_digest(Path(__file__).with_name("object_code.py")), settings, object.__basicsize__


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
