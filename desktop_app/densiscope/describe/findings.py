"""A finished run's cluster table, profiles, scores and anomalies, for every interface."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from densiscope.api import (
    NOISE,
    NONE,
    Floats,
    Ints,
    Position,
    Role,
    Table,
    in_parallel,
    stage,
)
from densiscope.columns.column_choice import numbers_of, own_columns
from densiscope.columns.values import shown_cells
from densiscope.describe.cluster_statistics import cluster_sizes, largest_first
from densiscope.describe.outlier_scores import Remoteness, find_remoteness
from densiscope.describe.scores import Score, score
from densiscope.describe.stability import find_stability, stability_columns
from densiscope.describe.typicality import has_typicality
from densiscope.engine.array_tables import series_of, table_of
from densiscope.engine.dataset import Dataset
from densiscope.engine.run import Run
from densiscope.engine.settings import UNSCALED
from densiscope.engine.sources import Source
from densiscope.engine.table_pipeline import Pipeline
from densiscope.expressions.parser import names_in
from densiscope.host.forking import require_usable_polars
from densiscope.host.latest import Latest
from densiscope.prepare.groups_and_times import shown_group_keys

if TYPE_CHECKING:
    import polars as pl

    from densiscope.describe.cluster_table import ClusterFacts
    from densiscope.describe.clustered_table import Clustered
    from densiscope.describe.measures import Measures
    from densiscope.describe.profiles import Profiles

Names = Mapping[int, str]
Found = TypeVar("Found")
TOTALS = ("Noise", "All rows")
"""The names of the two lines that may follow the clusters."""
# The table, the plot and each new measure of one result share its outlines and other slow columns.
_latest_facts: WeakKeyDictionary[Source, Latest[ClusterFacts]] = WeakKeyDictionary()


class Findings:
    """A run's cluster table, profiles, scores and anomalies. Each is worked out when first asked.

    Only the scores and the anomalies need the index, or the plugins that made the run.
    `roles` are the columns of the rows' names and true classes, by default the table's own.
    """

    def __init__(
        self, source: Source, run: Run, roles: tuple[str | None, str | None] | None = None
    ) -> None:
        source = source.shaped(run.settings)
        self.source, self.run = source, run
        if roles is None and isinstance(source, Pipeline):
            roles = source.table.column_with(Role.NAME), source.table.column_with(Role.CLASS)
        self.name_column, self.class_column = roles or (None, None)
        self._kept: dict[str, Latest[Any]] = {}
        self.known_stability: Floats | None = None

    def _once(self, what: str, work: Callable[[], Found]) -> Found:
        found: Found = self._kept.setdefault(what, Latest()).get(None, work)
        return found

    @property
    def dataset(self) -> Dataset:
        return self.source.dataset(self.run.settings)

    @property
    def table(self) -> Table:
        """The table that was clustered, or a caller's array as one."""
        if isinstance(self.source, Pipeline):
            return self.source.table
        return self._once("table", lambda: table_of(self.source, self.run.settings))

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns of `table` that were clustered on."""
        return self.run.settings.columns or self.table.features

    @property
    def sizes(self) -> Ints:
        return self._once("sizes", lambda: cluster_sizes(self.run.result))

    @property
    def order(self) -> Ints:
        """For each line of `clusters(totals=True)`, the index of its line in `profiles`."""
        count, is_ranked = len(self.sizes), self.run.settings.rank_by
        clusters = np.arange(count) if is_ranked else largest_first(self.sizes)
        return np.append(clusters, count + np.arange(2))

    @property
    def measures(self) -> Measures:
        """The run's measures and ranks, and any other column of the cluster table by its name."""
        from densiscope.describe.measures import Measures

        return self._once("measures", lambda: Measures(self._facts(), self.run.settings))

    def clusters(
        self,
        names: Names | None = None,
        *,
        totals: bool = False,
        outlined: Position | None = None,
        brief: bool = False,
    ) -> pl.DataFrame:
        """Return the cluster table, by rank, or else largest first.

        `totals` adds lines for the noise and for all rows. With `outlined`, each area is that of
        the cluster's outline at this position. `brief` gives only the few columns that the window
        shows at first, and is much quicker. A cluster that is not in `names` has its default name.
        """
        import polars as pl

        halves = lambda: self._columns(outlined, brief=brief), lambda: self.profiles.names
        in_parallel(lambda a, b: [work() for work in halves[a:b]], 2, grain=1, report=False)
        order, columns = self.order, self._columns(outlined, brief=brief)
        counts = cluster_counts(self.sizes, self.run.used_count, names or {}, order[:-2])
        counts = self.profiles.names.filled_in(counts)
        taken = [*counts.columns, "profile"]
        titles = Table.unique_names([*taken, *(each.name for each in columns)])[len(taken) :]
        named = [each.alias(title) for each, title in zip(columns, titles, strict=True)]
        table = counts.hstack(
            pl.DataFrame([*named, self.profiles.sentences.alias("profile")])[order]
        )
        return table if totals else table.head(len(self.sizes))

    def _columns(self, outlined: Position | None, *, brief: bool) -> list[pl.Series]:
        """Return the cluster table's columns between `share` and `profile`."""
        settings, facts, first = self.run.settings, self._facts(outlined), self.measures.columns
        if self.known_stability is not None:
            first = [*first, *stability_columns(self.known_stability)]
        if not brief:
            return [*first, *facts.columns()]
        own = {name.casefold() for name, _ in settings.measures}
        used = (n for n in names_in(settings.rank_by, settings.keep) if n.casefold() not in own)
        return [*first, *facts.brief_columns(used)]

    def measured_clusters(self) -> pl.DataFrame:
        """Return each cluster's number, size and measures, and the two lines of totals."""
        import polars as pl

        order, columns = self.order, self.measures.columns
        counts = cluster_counts(self.sizes, self.run.used_count, {}, order[:-2])
        titles = counts["name"].fill_null(counts["cluster"].cast(pl.String)).alias("cluster")
        return pl.DataFrame([titles, counts["size"], *(each.gather(order) for each in columns)])

    @property
    def has_density(self) -> bool:
        """Whether the rows were clustered by position, so that a density is worth offering."""
        position = self.table.position
        return bool(position and {position.x, position.y} <= set(self.columns))

    def _facts(self, outlined: Position | None = None) -> ClusterFacts:
        clustered = self._clustered
        from densiscope.describe.cluster_table import ClusterFacts

        def facts() -> ClusterFacts:
            latest = _latest_facts.setdefault(self.source, Latest())
            # The facts hold the result, so its id cannot pass to another while they are kept.
            subject = id(clustered.result), id(clustered.table), self.name_column, outlined
            return latest.get(subject, lambda: ClusterFacts(clustered, outlined))

        return self._once(f"facts at {outlined}", facts)

    @property
    def profiles(self) -> Profiles:
        from densiscope.describe.profiles import find_profiles

        return self._once("profiles", lambda: find_profiles(self._clustered, self._names_from_goal))

    @property
    def _names_from_goal(self) -> pl.Series | None:
        """The clusters' names as the goal gives them: canonical, or by a measure of the run's."""
        from densiscope.describe.canonical_names import names_of_groups

        if (names := names_of_groups(self.table, self.run, self.source.registry)) is not None:
            return names
        goal = self.source.registry.goals.get(self.run.settings.find)
        formulas = dict(self.run.settings.measures)
        measures = [
            (values.head(len(self.sizes)), formulas[name])
            for name in (goal.name_by if goal else ())
            if name in formulas and (values := self.measures.column(name)) is not None
        ]
        from densiscope.describe.default_names import names_by_measures

        return names_by_measures(measures, self._clustered.table) if measures else None

    def names_for_rows(self, names: Names | None) -> Names:
        """Return the names to write beside rows: every cluster's, as in the cluster table.

        There are none unless the user has named a cluster, or the clusters are topics.
        """
        if not (names or has_typicality(self.run.result)):
            return {}
        return {**dict(enumerate(self.profiles.names.texts)), **(names or {})}

    def typical_values(self, taken: list[str]) -> pl.DataFrame:
        """Each profiled column's median or category, for the lines of `clusters(totals=True)`."""
        import polars as pl

        columns, order = self.profiles.columns, self.order
        names = Table.unique_names([*taken, *(each.title for each in columns)])[len(taken) :]
        named = zip(columns, names, strict=True)
        return pl.DataFrame(each.typical().gather(order).alias(name) for each, name in named)

    @property
    def scores(self) -> list[Score]:
        classes = self.table.cells[self.class_column] if self.class_column else None
        return self._once("scores", lambda: score(self.dataset, self.run, classes))

    def stability(self) -> Floats:
        """Each cluster's stability, by number. From then on the cluster table shows it too.

        The table does not ask for it itself, since it takes 20 more runs.
        """
        work = partial(find_stability, self.dataset, self.run, self.source.registry)
        self.known_stability = self._once("stability", work)
        return self.known_stability

    @property
    def outlier_scores(self) -> Floats:
        """Each row's distance from the nearest cluster: 0 for a member, NaN for an excluded row."""
        return self._remoteness.distances

    def anomalies(self, names: Names | None = None, most: int | None = None) -> pl.DataFrame:
        """Return the noise rows, furthest first and up to `most`, with their own cells last."""
        import polars as pl

        from densiscope.describe.anomalies import differences

        table, remoteness, labels = self.table, self._remoteness, self.run.result.labels
        rows = remoteness.ranking(labels)[:most]
        nearest, distances = remoteness.nearest[rows], remoteness.distances[rows]
        clusters = pl.Series(labels[nearest]).set(pl.Series(nearest == NONE), None)
        unit, title = self.distance_unit, self._clustered.text_column or self.name_column
        stage("Describing the anomalies")
        names = self.names_for_rows(names)
        found = {
            "row": pl.Series(rows + 1),
            f"distance [{unit}]" if unit else "distance": pl.Series(distances).replace(
                np.inf, None
            ),
            "nearest cluster": clusters,
            **({"nearest cluster name": names_of(clusters, names)} if names else {}),
            "what sets it apart": differences(self._clustered, self.dataset, rows, nearest),
        }
        cells = pl.DataFrame(shown_cells(table, name)[rows] for name in own_columns(table))
        unique = Table.unique_names([*map(str.lower, cells.columns), *found])[cells.width :]
        columns = [each.alias(name) for name, each in zip(unique, found.values(), strict=True)]
        if title in cells.columns:
            columns.insert(1, cells.drop_in_place(str(title)))
        return pl.DataFrame([*columns, *cells])

    @property
    def distance_unit(self) -> str:
        if isinstance(self.source, Pipeline):
            return self.source.distance_unit(self.run.settings)
        return self.dataset.metric.unit or ""

    @property
    def _remoteness(self) -> Remoteness:
        return self._once("remoteness", lambda: find_remoteness(self.dataset, self.run))

    @property
    def _clustered(self) -> Clustered:
        return self._once("clustered", self._join)

    def _join(self) -> Clustered:
        require_usable_polars()
        import polars as pl

        from densiscope.describe.clustered_table import Clustered

        source, table, settings = self.source, self.table, self.run.settings
        weights = by = None
        if settings.weights:
            weights = numbers_of(table, settings.weights)
        elif source.arrays.weights is not None:
            weights = pl.Series(np.asarray(source.arrays.weights, np.float64))
        if settings.by:
            by = shown_group_keys(table, settings.by)
        elif (keys := source.arrays.group_keys(len(table))) is not None:
            by = series_of(keys)
        metric = source.registry.metrics.get(settings.metric)
        return Clustered(
            table,
            self.run.result,
            self.columns,
            metric,
            weights,
            by,
            self.name_column,
            settings.time,
            source.rows(settings).values if metric and metric.takes == "distances" else None,
            is_array=not isinstance(source, Pipeline),
            is_scaled=settings.scale != UNSCALED,
        )


def cluster_counts(
    sizes: Ints, used_count: int, names: Names, order: Ints | None = None
) -> pl.DataFrame:
    """Return the cluster table's number, name, size and share columns, with the `TOTALS` lines.

    The noise is cluster -1, as in the rows, and the line for all rows has no number. The clusters
    are in `order`, or else largest first.
    """
    import polars as pl

    order = largest_first(sizes) if order is None else order
    clusters = pl.Series(np.append(order, NOISE)).extend_constant(None, 1)
    counts = np.append(sizes[order], [used_count - sizes.sum(), used_count])
    named = names_of(clusters.head(len(sizes)), names).append(pl.Series(TOTALS))
    shares = counts / max(used_count, 1)
    return pl.DataFrame({"cluster": clusters, "name": named, "size": counts, "share": shares})


def names_of(clusters: pl.Series, names: Names) -> pl.Series:
    """Each cluster's name, or null."""
    import polars as pl

    texts = pl.Series(list(names.values()), dtype=pl.String)
    labels = pl.Series(list(names), dtype=clusters.dtype)
    return clusters.replace_strict(labels, texts, default=None, return_dtype=pl.String)
