"""How a result was made, in words that could go in a paper."""

from collections.abc import Iterator
from importlib.metadata import version

from densiscope.api import readable
from densiscope.engine.settings import FILL, UNREDUCED, UNSCALED, scales
from densiscope.host.phrases import counted, listed
from densiscope.pipeline.clustering import Pipeline
from densiscope.pipeline.findings import Findings
from densiscope.prepare.units import in_handy_unit

_LONGEST_FILTER = 500


def methods(findings: Findings) -> str:
    """A paragraph with the version, the preparation, every setting and the works to cite."""
    return " ".join(_sentences(findings))


def _sentences(findings: Findings) -> Iterator[str]:
    run, source = findings.run, findings.source
    settings, registry = run.settings, source.registry
    algorithm, metric = registry.algorithms[settings.algorithm], registry.metrics[settings.metric]
    total = len(run.result.labels)
    rows = f"{run.used_count:,} of " * bool(run.excluded_count) + counted(total, "row")
    cited = f" ({algorithm.citation})" * bool(algorithm.citation)
    yield (
        f"Densiscope {version('densiscope')} clustered {rows} on {listed(findings.columns)} "
        f"with {algorithm.label or algorithm.name}{cited}, under the {metric.name} metric."
    )
    if algorithm.description:
        yield algorithm.description
    if settings.where:
        cut = "…" * (len(settings.where) > _LONGEST_FILTER)
        yield f"Only the rows that meet {settings.where[:_LONGEST_FILTER]}{cut} were used."
    if settings.gaps == FILL and run.gap_count:
        rows = counted(run.gap_count, "row")
        yield f"Gaps in {rows} were filled with the column's median or commonest category."
    if settings.scale != UNSCALED:
        yield f"The columns were scaled: {scales(registry)[settings.scale]}."
    if settings.reduce != UNREDUCED:
        reduction = registry.transforms[settings.reduce]
        cited = f" ({reduction.citation})" * bool(reduction.citation)
        yield (
            f"The points were reduced with {reduction.label or reduction.name}{cited}, and "
            "distances are those of the reduction."
        )
    if settings.by or source.given.groups is not None:
        yield f"Each {f'value of {settings.by}' if settings.by else 'group'} was clustered apart."
    if settings.weights or source.given.weights is not None:
        yield f"Each row counted as much as its {settings.weights or 'weight'}."
    if settings.time_eps is not None:
        unit = (
            source.time_unit(settings) if isinstance(source, Pipeline) else source.given.time_unit
        )
        amount, unit = in_handy_unit(float(settings.time_eps), unit)
        reach = f"{readable(amount, 12)} {unit}".strip()
        yield (
            f"Neighbours also had to be within {reach} of each other in {settings.time or 'time'} "
            "(Birant and Kut 2007)."
        )
    if values := list(_values(findings)):
        yield f"The settings were {', '.join(values)}."
    if settings.least_size:
        yield f"Clusters of fewer than {counted(settings.least_size, 'row')} became noise."
    if reason := run.reason.describe(registry):
        yield reason
    yield (
        "Profiles compare each cluster with the other rows, by rank for numbers and by share for "
        "categories. They describe these rows and test no hypothesis, since the clusters were "
        "found in the same data."
    )
    if "density" in (name.split()[0] for name in findings.clusters().columns if name.strip()):
        yield "An area is that of the cluster's outline, and a volume that of its convex hull."
    if any(name == "DBCV" and value is not None for name, value, _ in findings.scores):
        yield "DBCV is the validity index of Moulavi et al. (2014)."


def _values(findings: Findings) -> Iterator[str]:
    run, registry = findings.run, findings.source.registry
    plugins = registry.algorithms[run.settings.algorithm], registry.metrics[run.settings.metric]
    declared = {each.name: each for plugin in plugins for each in plugin.parameters}
    for name, value in run.settings.parameters.items():
        parameter = declared.get(name)
        unit = parameter and (findings.distance_unit if parameter.is_distance else parameter.unit)
        text = f"{readable(value, 12)}" if isinstance(value, float) else value
        yield f"{name} = {text}{f' {unit}' if unit else ''}" + " (suggested)" * (
            name in run.suggested
        )
