"""The forms of a kernel's arguments, and the list in which a package names those to build ahead.

A line of the list reads `module.kernel(int64, float64[2, C], module.Terms(None, bool[1, C]))`.
An array shows its dimensions, its layout, and `readonly` if it is so.
"""

import ast
import sys
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, TypeAlias

import numpy as np

Form: TypeAlias = Any
"""The type of an argument, as far as compiled code depends on it.

It is the argument's class, or for an array or a tuple, a tuple of the class and its details.
"""

LIST_NAME = "kernels.txt"


def form_of(value: object) -> Form:
    if isinstance(value, np.ndarray):
        flags = value.flags
        layout = "C" if flags.c_contiguous else "F" if flags.f_contiguous else "A"
        return np.ndarray, value.dtype, value.ndim, layout, flags.writeable
    if isinstance(value, tuple):
        return type(value), *map(form_of, value)
    return type(value)


def written(form: Form, *, with_fields: bool = False) -> str:
    """A form as text, which is the same on every system, and for `int` as for `np.int64`."""
    if not isinstance(form, tuple):
        return "None" if form is type(None) else np.dtype(form).name
    kind, *details = form
    if kind is np.ndarray:
        dtype, dimensions, layout, is_writeable = details
        return f"{dtype}[{dimensions}, {layout}{'' if is_writeable else ', readonly'}]"
    name = "tuple" if kind is tuple else f"{kind.__module__}.{kind.__qualname__}"
    fields = getattr(kind, "_fields", "") if with_fields else ""
    return f"{name}{fields}({', '.join(written(e, with_fields=with_fields) for e in details)})"


def line_for(kernel: Any, form: Form) -> str:
    """The line that lists a kernel for the form of all its arguments."""
    return f"{kernel.__module__}.{kernel.__qualname__}{written(form).removeprefix('tuple')}"


def parse_line(line: str) -> tuple[Any, Form]:
    """Return the kernel that a line names, and the form of its arguments."""
    kernel, *arguments = _parsed(ast.parse(line, mode="eval").body)
    return kernel, (tuple, *arguments)


def _parsed(node: ast.expr) -> Form:
    match node:
        case ast.Call(ast.Name("tuple"), items):
            return tuple, *map(_parsed, items)
        case ast.Call(name, items):
            return resolve_name(ast.unparse(name)), *map(_parsed, items)
        case ast.Subscript(ast.Name(dtype), ast.Tuple(details)):
            dimensions, layout, *readonly = map(ast.unparse, details)
            return np.ndarray, np.dtype(dtype), int(dimensions), layout, not readonly
        case ast.Name(dtype):
            return np.dtype(dtype).type
        case ast.Constant(None):
            return type(None)
    raise ValueError(f"{ast.unparse(node)} is not the form of an argument.")


def package_folder(module: str) -> Path | None:
    """The folder of the outermost package around a module that is loaded, if there is any."""
    folders = getattr(sys.modules.get(module.partition(".")[0]), "__path__", ())
    return next(map(Path, folders), None)


def listed(folder: Path) -> list[str]:
    """The lines of a package's list, without its comments."""
    lines = (folder / LIST_NAME).read_text("utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def is_listed(kernel: Any, form: Form) -> bool:
    """Whether a kernel's package has a list that names this form of it."""
    folder = package_folder(kernel.__module__)
    return bool(
        folder and (folder / LIST_NAME).exists() and line_for(kernel, form) in listed(folder)
    )


def record(kernel: Any, form: Form) -> None:
    """Add a kernel's form to the list of its package, if that has a list."""
    folder, line = package_folder(kernel.__module__), line_for(kernel, form)
    if folder and (folder / LIST_NAME).exists() and line not in listed(folder):
        with (folder / LIST_NAME).open("a", encoding="utf-8", newline="\n") as file:
            file.write(f"{line}\n")
