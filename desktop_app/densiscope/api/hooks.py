"""The hooks that a plugin may implement. Each returns a list of what the plugin provides.

from densiscope.api import Metric, NormSpace, hookimpl

@hookimpl
def densiscope_metrics():
    return [Metric("squashed", lambda points: NormSpace(points / (1 + abs(points))))]
"""

from collections.abc import Sequence

import pluggy

from densiscope.api.algorithm import Algorithm
from densiscope.api.goal import Goal
from densiscope.api.metric import Metric
from densiscope.api.reader import Reader
from densiscope.api.transform import Transform
from densiscope.api.writer import Writer

API_VERSION = 1
"""A plugin may set `DENSISCOPE_API` to the version that it was written for."""

hookimpl = pluggy.HookimplMarker("densiscope")
_hookspec = pluggy.HookspecMarker("densiscope")


@_hookspec
def densiscope_metrics() -> Sequence[Metric]:
    raise NotImplementedError


@_hookspec
def densiscope_algorithms() -> Sequence[Algorithm]:
    raise NotImplementedError


@_hookspec
def densiscope_goals() -> Sequence[Goal]:
    raise NotImplementedError


@_hookspec
def densiscope_readers() -> Sequence[Reader]:
    raise NotImplementedError


@_hookspec
def densiscope_transforms() -> Sequence[Transform]:
    raise NotImplementedError


@_hookspec
def densiscope_writers() -> Sequence[Writer]:
    raise NotImplementedError
