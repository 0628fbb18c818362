"""Everything that decides a result, apart from the table."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from densiscope.api import Algorithm, InputError, Metric, Parameter, Value
from densiscope.host.registry import Registry
from densiscope.prepare.units import has_unit, parse_in_unit

UNSCALED = UNREDUCED = "none"
EXCLUDE, FILL = "exclude", "fill"
PREPARATION = ("metric", "scale", "reduce")
"""The settings that the suggestion may choose, beside the algorithm's parameters."""
MAP_METRIC = "haversine"
TEXT_METRIC = "names"
MATRIX_METRIC = "precomputed"
BY_COLUMNS = ""
"""As the metric: `MAP_METRIC` for latitude and longitude, and the default for anything else."""

LEAST_SIZE = Parameter(
    "least_size",
    int,
    0,
    label="Least size",
    help="A cluster with fewer rows than this becomes noise.",
    minimum=0,
)
TIME_EPS = Parameter(
    "time_eps",
    float,
    label="Within",
    help="Rows are neighbours only if they are also this close in time, such as 7d or 90min.",
    is_distance=True,
    minimum=0,
)


@dataclass(frozen=True)
class Settings:
    """The user's choices. No `columns` means the default ones, and no `where` all the rows.

    `parameters` holds the metric's and the algorithm's. Until the algorithm's deciding parameter
    is among them, it is suggested, along with any others that are missing. So are the settings of
    `PREPARATION` that `left_open` names, whose values here are only those in use for now.
    """

    algorithm: str = "dbscan"
    metric: str = "euclidean"
    columns: tuple[str, ...] = ()
    scale: str = UNSCALED
    weights: str | None = None
    parameters: Mapping[str, Value] = field(default_factory=dict)
    where: str = ""
    by: str | None = None
    gaps: str = EXCLUDE
    reduce: str = UNREDUCED
    left_open: tuple[str, ...] = ()
    time: str | None = None
    time_eps: Value = None
    least_size: int = 0

    @property
    def arguments(self) -> dict[str, Any]:
        """The keywords of `densiscope.cluster` for these settings, less unused preparation."""
        optional = (
            "scale",
            "weights",
            "where",
            "by",
            "gaps",
            "reduce",
            "time",
            "time_eps",
            "least_size",
        )
        return {
            "algorithm": self.algorithm,
            "metric": self.metric,
            **({"columns": list(self.columns)} if self.columns else {}),
            **{n: getattr(self, n) for n in optional if getattr(self, n) != getattr(Settings, n)},
            **self.parameters,
        }

    def with_open_reset(self) -> "Settings":
        """These settings with what is left open as it was before any suggestion."""
        plain: dict[str, Any] = {"metric": BY_COLUMNS, "scale": UNSCALED, "reduce": UNREDUCED}
        return replace(self, **{name: plain[name] for name in self.left_open})

    def prepared_like(self, other: "Settings") -> "Settings":
        return replace(self, metric=other.metric, scale=other.scale, reduce=other.reduce)

    @property
    def is_in_own_units(self) -> bool:
        return self.scale == UNSCALED and self.reduce == UNREDUCED


UNCHOSEN = Settings(metric=BY_COLUMNS, left_open=PREPARATION)
"""The settings of a user who has chosen nothing."""


def checked(settings: Settings, registry: Registry, unit: str | None = None) -> Settings:
    """The settings with their parameters parsed. Raises `InputError` for a bad name or value.

    A distance such as "2 km" is converted to `unit`, or stays as it is while that is not known.
    """
    metric = registry.metrics[settings.metric or Settings.metric]
    algorithm = registry.algorithms[settings.algorithm]
    for name, value, known in (
        ("scale", settings.scale, tuple(scales(registry))),
        ("reduce", settings.reduce, tuple(reductions(registry))),
        ("gaps", settings.gaps, (EXCLUDE, FILL)),
    ):
        Parameter(name, str, choices=known).parse(value)
    parameters = _parse_given(metric, algorithm, settings.parameters, unit)
    least_size = int(LEAST_SIZE.parse(settings.least_size) or 0)
    return replace(settings, parameters=parameters, least_size=least_size)


def scales(registry: Registry) -> dict[str, str]:
    """Each value that `scale` may have, with its label."""
    return {UNSCALED: "None"} | _transforms(registry, reducing=False)


def reductions(registry: Registry) -> dict[str, str]:
    """Each value that `reduce` may have, with its label."""
    return {UNREDUCED: "None"} | _transforms(registry, reducing=True)


def _transforms(registry: Registry, *, reducing: bool) -> dict[str, str]:
    return {t.name: t.label or t.name for t in registry.transforms if t.reduces == reducing}


def missing_plugins(settings: Settings, registry: Registry) -> list[str]:
    """Return a phrase for each metric, algorithm or transform in the settings that is missing."""
    missing = {
        f"the metric “{settings.metric}”": settings.metric not in registry.metrics,
        f"the algorithm “{settings.algorithm}”": settings.algorithm not in registry.algorithms,
        f"the transform “{settings.scale}”": settings.scale not in scales(registry),
        f"the transform “{settings.reduce}”": settings.reduce not in reductions(registry),
    }
    return [phrase for phrase, is_missing in missing.items() if is_missing]


def _parse_given(
    metric: Metric, algorithm: Algorithm, given: Mapping[str, object], unit: str | None
) -> dict[str, Value]:
    """Check the parameters that were given, and leave out those that were not."""
    declared = {parameter.name: parameter for parameter in algorithm.parameters}
    for parameter in metric.parameters:
        if parameter.name in declared:
            raise InputError(
                f"{metric.name} and {algorithm.name} cannot be used together: "
                f"both have a parameter named {parameter.name}."
            )
        declared[parameter.name] = parameter
    if unknown := sorted(given.keys() - declared.keys()):
        raise InputError(
            f"{algorithm.name} with {metric.name} has no parameter {unknown[0]!r}. "
            f"It has: {', '.join(declared)}."
        )
    return {
        name: str(value)
        if unit is None and declared[name].is_distance and has_unit(value)
        else parse_in_unit(declared[name], value, unit or "")
        for name, value in given.items()
        if value is not None
    }


def with_defaults(declared: tuple[Parameter, ...], given: Mapping[str, object]) -> dict[str, Value]:
    """A value for each declared parameter."""
    return {parameter.name: parameter.parse(given.get(parameter.name)) for parameter in declared}
