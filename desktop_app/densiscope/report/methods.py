"""How a result was made, in words that could go in a paper."""

from collections.abc import Iterator
from importlib.metadata import version

from densiscope.api import readable
from densiscope.describe import stability
from densiscope.describe.findings import Findings
from densiscope.describe.run_descriptions import describe_text_model
from densiscope.engine.checking import declared_parameters, transform_arguments, transforms_in
from densiscope.host.phrases import counted, listed


def method_sentences(findings: Findings) -> Iterator[str]:
    """Yield sentences on the version, the preparation, every setting and the works to cite."""
    run, source = findings.run, findings.source
    settings, registry = run.settings, source.registry
    algorithm, metric = registry.algorithms[settings.algorithm], registry.metrics[settings.metric]
    total = len(run.result.labels)
    rows = counted(total, "row")
    if run.excluded_count:
        rows = f"{run.used_count:,} of {rows}"
    cited = f" ({algorithm.citation})" if algorithm.citation else ""
    yield (
        f"Densiscope {version('densiscope')} clustered {rows} on {listed(findings.columns)} "
        f"with {algorithm.label or algorithm.name}{cited}, under the {metric.name} metric."
    )
    yield from describe_text_model(source, settings)
    if algorithm.description:
        yield f"{algorithm.label or algorithm.name}: {algorithm.description}"
    yield from source.situation(settings, run.gap_count).sentences()
    if values := list(_values(findings)):
        yield f"The settings were {', '.join(values)}."
    if reason := run.reason.describe(registry):
        yield reason
    yield (
        "Profiles compare each cluster with the other rows and with the clusters most like it, by "
        "rank for numbers and by share for categories. They describe these rows and test no "
        "hypothesis, since the clusters were found in the same data."
    )
    if "density" in (name.split()[0] for name in findings.clusters().columns if name.strip()):
        yield "An area is that of the cluster's outline, and a volume that of its convex hull."
    if findings.known_stability is not None:
        yield stability.METHOD
    if any(name == "DBCV" and value is not None for name, value, _ in findings.scores):
        yield "DBCV is the validity index of Moulavi et al. (2014)."


def _values(findings: Findings) -> Iterator[str]:
    run, registry = findings.run, findings.source.registry
    declared, values = declared_parameters(run.settings, registry), dict(run.settings.parameters)
    for transform in transforms_in(run.settings, registry).values():
        values = values | transform_arguments(transform, run.settings, registry) | values
    for name, value in values.items():
        parameter = declared.get(name)
        unit = parameter and (findings.distance_unit if parameter.is_distance else parameter.unit)
        if parameter and parameter.is_duration:
            unit = findings.source.time_unit(run.settings)
        text = f"{readable(value, 12)}" if isinstance(value, float) else value
        yield f"{name} = {text}{f' {unit}' if unit else ''}" + (
            " (suggested)" if name in run.suggested else ""
        )
