"""Everything that decides a result, apart from the table."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from densiscope.api import Algorithm, InputError, Metric, Parameter, Value
from densiscope.host.registry import Registry

UNSCALED = "none"


@dataclass(frozen=True)
class Settings:
    """The user's choices. No `columns` means the default ones.

    `parameters` holds the metric's and the algorithm's. Until the algorithm's deciding parameter
    is among them, it is suggested, along with any others that are missing.
    """

    algorithm: str = "dbscan"
    metric: str = "euclidean"
    columns: tuple[str, ...] = ()
    scale: str = UNSCALED
    weights: str | None = None
    parameters: Mapping[str, Value] = field(default_factory=dict)


def checked(settings: Settings, registry: Registry) -> Settings:
    """The settings with their parameters parsed. Raises `InputError` for a bad name or value."""
    metric, algorithm = registry.metrics[settings.metric], registry.algorithms[settings.algorithm]
    if settings.scale not in (known := scales(registry)):
        raise InputError(f"scale must be one of {', '.join(known)}, not {settings.scale!r}.")
    return replace(settings, parameters=_parse_given(metric, algorithm, settings.parameters))


def scales(registry: Registry) -> dict[str, str]:
    """Each value that `scale` may have, with its label."""
    return {UNSCALED: "None"} | {each.name: each.label or each.name for each in registry.transforms}


def missing_plugins(settings: Settings, registry: Registry) -> list[str]:
    """What the settings name and no plugin provides, each as a phrase."""
    missing = {
        f"the metric “{settings.metric}”": settings.metric not in registry.metrics,
        f"the algorithm “{settings.algorithm}”": settings.algorithm not in registry.algorithms,
        f"the transform “{settings.scale}”": settings.scale not in scales(registry),
    }
    return [phrase for phrase, is_missing in missing.items() if is_missing]


def _parse_given(
    metric: Metric, algorithm: Algorithm, given: Mapping[str, object]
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
    return {name: declared[name].parse(value) for name, value in given.items() if value is not None}


def with_defaults(declared: tuple[Parameter, ...], given: Mapping[str, object]) -> dict[str, Value]:
    """A value for each declared parameter."""
    return {parameter.name: parameter.parse(given.get(parameter.name)) for parameter in declared}
