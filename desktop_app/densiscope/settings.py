"""Everything that decides a result, apart from the table."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from densiscope.api import Algorithm, InputError, Metric, Parameter, Value


@dataclass(frozen=True)
class Settings:
    """No `columns` means the default choice. `parameters` holds the metric's and the algorithm's.

    When eps is not among them, it is suggested, along with any others that are missing.
    """

    algorithm: str = "dbscan"
    metric: str = "euclidean"
    columns: tuple[str, ...] = ()
    scale: str = "none"
    weights: str | None = None
    parameters: Mapping[str, Value] = field(default_factory=dict)


def parse_given(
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
