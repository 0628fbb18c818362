"""A dataset in few dimensions, made from the points or the distances of another."""

from dataclasses import replace

import numpy as np

from densiscope.api import InputError, NormSpace, stage
from densiscope.engine.checking import transform_arguments
from densiscope.engine.dataset import Dataset, make_space
from densiscope.engine.settings import Settings
from densiscope.host.guards import guarding, read_only
from densiscope.host.registry import Registry
from densiscope.prepare.points import Points
from densiscope.prepare.recipes import Recipe, applied, checked_points


class Embedding(Dataset):
    """The points of `source` as a reduction places them, under the Euclidean metric.

    `fitted` is None for a reduction that works from distances.
    """

    def __init__(
        self, source: Dataset, points: Points, settings: Settings, registry: Registry
    ) -> None:
        """`points` are the source's, with any groups that the new index must keep apart."""
        name = settings.reduce
        reduction, culprit = registry.transforms[name], registry.transforms.culprit(name)
        arguments = transform_arguments(reduction, settings, registry)
        self.source, self.fitted, self.reduction_culprit = source, None, culprit
        if source.metric.columns:
            raise InputError(
                f"The metric {source.metric.name} cannot use reduced columns. Set `reduce` to "
                "`none`."
            )
        stage(f"Reducing with {reduction.label or name}")
        with guarding(culprit):
            if reduction.embed:
                placed = checked_points(
                    reduction.embed(source.index, **arguments), len(source), culprit
                )
                values = placed[source.index.points_by_row]
            elif reduction.fit and isinstance(source.space, NormSpace):
                given = np.asarray(source.space.points, np.float64)
                given = read_only(given.reshape(len(source), -1))
                self.fitted = reduction.fit(given, **arguments)
                values = applied(self.fitted, given, culprit)
            else:
                raise InputError(
                    f"{reduction.label or name} needs coordinates, and the metric "
                    f"{source.metric.name} gives only distances."
                )
        plain = registry.metrics[Settings.metric]
        points = replace(points, values=values, recipe=Recipe())
        super().__init__(*make_space(points, plain, {}, culprit), plain, culprit)
