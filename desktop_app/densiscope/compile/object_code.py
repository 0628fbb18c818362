"""Turning a kernel into object code. Importing this loads numba, and it uses numba's internals."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from functools import cache
from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba import _dynfunc, types
from numba.core import cgutils
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher, cpu_target

from densiscope.compile.targets import Target

_OPTIONS: dict[str, object] = {
    "nopython": True,
    "_nrt": False,
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}
_POINTER, _SIZES = cgutils.voidptr_t, cgutils.intp_t.as_pointer()
_OBJECT_HEAD = ir.ArrayType(cgutils.int8_t, object.__basicsize__)
_ARRAY_OBJECT = ir.LiteralStructType([_OBJECT_HEAD, _POINTER, cgutils.int32_t, _SIZES, _SIZES])
"""How NumPy's PyArrayObject begins: the head, data, nd, dimensions and strides."""


class _Part(JITCodeLibrary):  # type: ignore[misc]
    """One function's LLVM code, left unoptimised until the whole kernel is linked.

    numba would otherwise optimise and assemble it once by itself, and again in each caller.
    """

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        self._finalized = True


class _PartCompiler(Compiler):  # type: ignore[misc]
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        context = self.state.targetctx = self.state.targetctx.subtarget()
        self.state.library = _Part(context.codegen(), "part")
        # numba knows an overload by its Python function, which here is never called.
        context.get_executable = lambda library, described, environment: _dynfunc.make_function(
            described.lookup_module(), described.qualname, "", 0, environment, (library,)
        )


class _Dispatcher(CPUDispatcher):  # type: ignore[misc]
    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """Treat constants as plain types, or numba would compile anew for each constant."""
        return super().get_call_template(tuple(map(types.unliteral, arguments)), keywords)


def callable_type(function: Callable[..., Any], is_inlined: bool, may_reorder_sums: bool) -> Any:
    """Return the numba type through which a kernel calls `function`."""
    options = _OPTIONS | {"forceinline": is_inlined}
    if may_reorder_sums:
        options["fastmath"] = {"reassoc", "contract"}
    dispatcher = _Dispatcher(function, targetoptions=options, pipeline_class=_PartCompiler)
    described = types.Dispatcher(dispatcher)
    described.keep = dispatcher  # The type itself refers to it only weakly.
    return described


def type_of_global(value: object) -> Any:
    """The type of a function, even of one that was defined after compiling began."""
    cpu_target.typing_context.refresh()
    cpu_target.target_context.refresh()
    return cpu_target.typing_context.resolve_value_type(value)


def object_code(function_type: Any, form: Any, name: str, target: Target) -> bytes:
    """Code for `PyObject *name(PyObject *error_class, PyObject *arguments)`."""
    with global_compiler_lock, _jit_enabled():
        dispatcher, arguments = function_type.dispatcher, tuple(_type_of(form))
        dispatcher.compile(arguments)
        compiled = dispatcher.overloads[arguments]
        codegen = copy(compiled.target_context.codegen())
        codegen._tm = _machine(target)
        whole = codegen.create_library(name)
        whole.add_ir_module(_entry(compiled, name))
        module = whole._final_module
        for part in _parts(compiled.library, {}):
            module.link_in(part._get_module_for_linking(), preserve=True)
        for value in (*module.functions, *module.global_variables):
            if not value.is_declaration and value.name != name:
                value.linkage = "internal"
        # Up to here the code suits any target, as all lay out their data alike.
        module.triple, module.data_layout = target.triple, str(codegen._tm.target_data)
        whole._optimize_final_module()
        module.verify()
        for value in (*module.functions, *module.global_variables):
            is_numbas = value.is_declaration and value.name.startswith(("numba", "NRT", "_ZN"))
            if is_numbas or value.name.startswith("numba.dynamic.globals"):
                raise TypeError(f"{dispatcher.__name__} cannot run without numba's {value.name}.")
        code: bytes = codegen._tm.emit_object(module)
        return code


@contextmanager
def _jit_enabled() -> Iterator[None]:
    """Overrule `NUMBA_DISABLE_JIT`. Kernels use SIMD instructions, and cannot run as Python."""
    before, numba.config.DISABLE_JIT = numba.config.DISABLE_JIT, False
    try:
        yield
    finally:
        numba.config.DISABLE_JIT = before


@cache
def _machine(target: Target) -> Any:
    """LLVM's code generator for a target, set as numba sets it for code that runs in memory."""
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    return binding.Target.from_triple(target.triple).create_target_machine(
        target.processor,
        target.features,
        opt=numba.config.OPT,
        reloc="static" if target.triple.startswith("x86") else "default",
        codemodel="large",
        jit=True,
    )


def _parts(library: Any, found: dict[Any, None]) -> dict[Any, None]:
    """Add a code library and all the libraries that it calls to `found`, and return that."""
    if library not in found:
        library._ensure_finalized()
        found[library] = None
        for callee in library._linking_libraries if isinstance(library, _Part) else ():
            _parts(callee, found)
    return found


def _type_of(form: Any) -> Any:
    """Return the numba type for an argument's form, as `forms.form_of` describes it."""
    if not isinstance(form, tuple):
        return numba.typeof(form())
    kind, *details = form
    if kind is np.ndarray:
        dtype, dimensions, layout, is_writeable = details
        return types.Array(numba.from_dtype(dtype), dimensions, layout, readonly=not is_writeable)
    return types.BaseTuple.from_types([_type_of(each) for each in details], kind)


def _entry(compiled: Any, name: str) -> Any:
    """Return an LLVM module with the wrapper through which Python calls the kernel.

    numba's own wrapper needs numba at run time, and is far slower to compile.
    """
    context, signature = compiled.target_context, compiled.signature
    module, any_object = context.create_module(name), context.get_argument_type(types.pyobject)
    entry = ir.Function(module, ir.FunctionType(any_object, [any_object, any_object]), name)
    builder = ir.IRBuilder(entry.append_basic_block())
    python, (error_class, arguments) = context.get_python_api(builder), entry.args

    def unbox(kind: Any, value: Any) -> Any:
        if isinstance(kind, types.BaseTuple):
            return context.make_tuple(builder, kind, unbox_each(kind, value))
        if isinstance(kind, types.Array):
            return _unbox_array(context, builder, kind, value)
        return python.to_native_value(kind, value).value

    def unbox_each(kinds: Any, values: Any) -> list[Any]:
        return [unbox(kind, python.tuple_getitem(values, at)) for at, kind in enumerate(kinds)]

    values = unbox_each(signature.args, arguments)
    with builder.if_then(python.c_api_error(), likely=False):  # An int is too large.
        builder.ret(python.get_null_object())
    function, thread = context.declare_function(module, compiled.fndesc), python.save_thread()
    status, result = context.call_conv.call_function(
        builder, function, signature.return_type, signature.args, values, attrs=("noinline",)
    )
    python.restore_thread(thread)
    with builder.if_then(status.is_error, likely=False):
        python.err_set_string(error_class, f"The kernel {compiled.fndesc.qualname} failed.")
        builder.ret(python.get_null_object())
    builder.ret(python.from_native_return(signature.return_type, result, None))
    return module


def _unbox_array(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    fields = builder.load(builder.bitcast(value, _ARRAY_OBJECT.as_pointer()))
    data, shape, strides = (builder.extract_value(fields, at) for at in (1, 3, 4))
    array = context.make_array(kind)(context, builder)
    context.populate_array(
        array,
        data=builder.bitcast(data, array.data.type),
        shape=[builder.load(cgutils.gep(builder, shape, axis)) for axis in range(kind.ndim)],
        strides=[builder.load(cgutils.gep(builder, strides, axis)) for axis in range(kind.ndim)],
        itemsize=context.get_abi_sizeof(context.get_data_type(kind.dtype)),
        meminfo=None,
    )
    return array._getvalue()
