"""Running a plugin's code: its failure becomes a message that names it, and Cancel still works."""

import sys
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import replace
from functools import partial, wraps
from pathlib import Path
from threading import Thread
from typing import Any, ParamSpec, TypeVar

import numpy as np

from densiscope.api import (
    Algorithm,
    BlockSpace,
    Cancelled,
    Distances,
    FittedTransform,
    Goal,
    InputError,
    Metric,
    NormSpace,
    PluginError,
    Space,
    SparseRows,
    TextModel,
    Transform,
    Writer,
    checkpoint,
)
from densiscope.api.progress import Monitor

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")

_NOT_PLUGINS = {"densiscope", "numba", "numpy", "pluggy", *sys.stdlib_module_names}


def describe_error(error: BaseException) -> str:
    text = " ".join(str(error).split())
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def _place(error: BaseException) -> str:
    """Return " (file, line N)" for where the error arose in the plugin's code, or ""."""
    lines = {
        frame.f_code.co_filename: line
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").partition(".")[0] not in _NOT_PLUGINS
    }
    return next((f" ({Path(file).name}, line {line})" for file, line in lines.items()), "")


@contextmanager
def guarding(culprit: str, *, but: type[Exception] = InputError) -> Iterator[None]:
    """Turn a failure of a plugin's code into a `PluginError`.

    `culprit` names the plugin at the start of the message, as in "The metric 'gower'". An error
    of the type `but` passes as it is.
    """
    try:
        yield
    except (but, InputError, MemoryError, Cancelled, KeyboardInterrupt, GeneratorExit):
        raise
    except BaseException as error:  # Includes sys.exit, and a panic in a Rust library.
        raise PluginError(f"{culprit} failed. {describe_error(error)}{_place(error)}") from error


def before_short_thread() -> None:
    """On Windows, polars crashes later threads once the thread that imported it has ended."""
    if sys.platform == "win32":
        import polars  # noqa: F401


def cancellable(function: Callable[Arguments, Answer]) -> Callable[Arguments, Answer]:
    """Wrap a function so that Cancel works even if the function never calls `checkpoint`.

    Inside a job it runs on a thread of its own, which is abandoned if the job is cancelled.
    """

    @wraps(function)
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Answer:
        context = copy_context()
        if not any(isinstance(value, Monitor) for value in context.values()):
            return function(*arguments, **keywords)  # Nobody can cancel.
        outcome: Future[Answer] = Future()

        def work() -> None:
            try:
                outcome.set_result(function(*arguments, **keywords))
            except BaseException as error:
                outcome.set_exception(error)

        before_short_thread()
        Thread(target=context.run, args=[work], name="plugin", daemon=True).start()
        while not wait([outcome], timeout=0.03).done:
            checkpoint()
        return outcome.result()

    return call


def guarded(item: Any, culprit: str) -> Any:
    """Return a copy of a third party's item, with its functions wrapped in guards.

    A guarded function can be cancelled, and its errors name `culprit`. Built-ins call `checkpoint`
    themselves, and need no guards.
    """

    def guard(function: Any, finish: Callable[[Any], Any] = lambda answer: answer) -> Any:
        @cancellable
        def call(*arguments: Any, **keywords: Any) -> Any:
            with guarding(culprit):
                return finish(function(*arguments, **keywords))

        return function and call

    def guard_model(model: Any) -> Any:
        if not isinstance(model, TextModel):
            raise PluginError(f"{culprit} must return a TextModel from its encoder.")
        download = model.download and replace(model.download, fetch=guard(model.download.fetch))
        return replace(model, load=guard(model.load, guard), download=download)

    if hasattr(item, "parameters"):
        item = replace(item, parameters=tuple(item.parameters))
    if isinstance(item, Metric | Transform):
        cases = (replace(case, strength=guard(case.strength, float)) for case in item.suits)
        item = replace(item, suits=tuple(cases))
    match item:
        case Metric():
            space = guard(item.space, partial(_guarded_space, culprit=culprit))
            encoder = guard(item.encoder, guard_model)
            return replace(
                item, space=space, undefined=guard(item.undefined, dict), encoder=encoder
            )
        case Algorithm():
            return replace(
                item,
                run=guard(item.run),
                hierarchy=guard(item.hierarchy),
                predict=guard(item.predict),
                candidates=guard(item.candidates, list),
                suggest=guard(item.suggest, dict),
                for_count=guard(item.for_count, lambda starts: [(dict(v), n) for v, n in starts]),
                undivided=guard(item.undivided, dict),
                has_groups=guard(item.has_groups, bool),
                explain=guard(item.explain, lambda said: [said] if type(said) is str else [*said]),
            )
        case Goal():
            return replace(item, plan=guard(item.plan), suits=guard(item.suits, float))
        case Transform():
            return replace(
                item,
                fit=guard(
                    item.fit, lambda fit: FittedTransform(guard(fit.apply), guard(fit.invert))
                ),
                embed=guard(item.embed),
            )
        case Writer():
            return replace(item, write=guard(item.write))
    return replace(item, read=guard(item.read))


def _guarded_space(space: Any, culprit: str) -> Any:
    """Return a plugin's space with its functions made cancellable and its conversions checked."""
    if isinstance(space, Space) and isinstance(space.points, list | tuple):
        # Rows for a function may be anything, such as sets of words.
        as_array = np.array if isinstance(space, NormSpace) else partial(np.fromiter, dtype=object)
        space = replace(space, points=as_array(space.points))
    if isinstance(space, Space) and space.place:
        space = replace(space, place=cancellable(space.place))
    if isinstance(space, BlockSpace):
        bound = space.lower_bound
        bound = bound and replace(bound, to_norm=_checked_map(bound.to_norm, culprit))
        return replace(space, distances=cancellable(space.distances), lower_bound=bound)
    if not isinstance(space, NormSpace):
        return space
    given = [each is not NormSpace.to_norm for each in (space.to_norm, space.from_norm)]
    if not any(given):
        return space
    if not all(given):
        raise PluginError(f"{culprit} must give both to_norm and from_norm, or neither.")
    to_norm, from_norm = (_checked_map(each, culprit) for each in (space.to_norm, space.from_norm))
    return replace(space, to_norm=to_norm, from_norm=from_norm)


def _checked_map(convert: Callable[[Any], Any], culprit: str) -> Callable[[Any], Any]:
    """Wrap `to_norm` or `from_norm` to raise `PluginError` on NaN, negatives or a wrong shape.

    The tree would take a radius of NaN to mean "no neighbours".
    """

    @cancellable
    def checked(distances: Any) -> Any:
        given = np.asarray(distances, np.float64)
        with guarding(culprit), np.errstate(all="ignore"):
            converted = np.asarray(convert(given), np.float64)
        if converted.shape != given.shape:
            raise PluginError(f"{culprit} must keep an array's shape in to_norm and from_norm.")
        converted = np.where(given == np.inf, given, converted)  # Infinity means "no neighbour".
        if (wrong := ~(converted >= 0)).any():
            raise PluginError(
                f"{culprit} turned the distance {given[wrong][0]:g} into "
                f"{converted[wrong][0]:g} in to_norm or from_norm."
            )
        return converted

    return checked


def read_only(values: Any) -> Any:
    """Return a read-only view of the values, so that a plugin cannot change them."""
    if isinstance(values, SparseRows):
        return values.with_values(read_only(values.values))
    if isinstance(values, Distances):
        return values
    view = values.view()
    view.flags.writeable = False
    return view
