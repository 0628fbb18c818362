"""What `densiscope.cluster` returns: the labels, and all that can be said of them on request."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import InitVar, dataclass, replace
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from densiscope.api import EXCLUDED, NOISE, Floats, InputError, Ints, Result, Table
from densiscope.describe.cluster_names import checked_name
from densiscope.describe.findings import Findings
from densiscope.engine.edit_language import PLACES, Edit, Merge, Split
from densiscope.engine.run import Run
from densiscope.engine.source_rows import on_keys, on_source_rows, summarising
from densiscope.engine.sources import Source
from densiscope.host.phrases import counted
from densiscope.prepare.row_arrays import RowArrays
from densiscope.refine.chain import with_edit
from densiscope.refine.hand_edits import flags_of, move_of, names_after, require_clusters
from densiscope.storage.opening import table_from

if TYPE_CHECKING:
    import polars as pl


def arguments_for(source: Source, run: Run) -> dict[str, Any]:
    """The run's keywords for `cluster`. A metric that was passed as an object is that object."""
    name = run.settings.metric
    return run.settings.arguments | {"metric": source.registry.passed.get(name, name)}


@dataclass(frozen=True)
class LeftOut:
    """Stands for an array in a pickled result's settings, so that `cluster` cannot ignore it."""

    setting: str

    def refuse(self) -> None:
        raise InputError(
            f"A pickled result does not keep the values of {self.setting}=. Pass them again."
        )


@dataclass(frozen=True)
class _Origin:
    """What a result was made from. Its pickle has neither `findings` nor any row's values."""

    findings: Findings | None
    settings: dict[str, Any]
    names: dict[int, str]
    arrays: tuple[str, ...] = ()  # The settings that hold a value for each row.
    labels: Ints | None = None  # The result's own array, by which a `replace` is noticed.

    def __reduce__(self) -> tuple[Any, ...]:
        settings = self.settings | {name: LeftOut(name) for name in self.arrays}
        return _Origin, (None, settings, self.names)

    def __deepcopy__(self, memo: object) -> _Origin:
        return replace(self, names=dict(self.names))


@dataclass(frozen=True, eq=False, repr=False)
class Clustering(Result):
    """What `densiscope.cluster` returns: the labels, and what can be said about the clusters.

    Nothing beyond the labels is computed until it is asked for. The result refers to the caller's
    array and does not copy it, so do not change that array while the result is in use.

    Attributes
    ----------
    labels : ndarray of int
        For each row: its cluster from 0, -1 for noise, or -2 if the row was excluded.
    core : ndarray of bool
        Whether each row is a core point.
    extras : dict of ndarray
        The algorithm's further values for each row, such as `probability`.
    assigned : ndarray of bool or None
        Flags the rows that were noise until they were assigned or moved to a cluster, if any.
    settings : dict
        The arguments with which `cluster(points, **settings)` gives this result again.
    clusters, profiles : polars.DataFrame
        A row for each cluster, with its measurements and with what sets it apart.
    summarised : polars.DataFrame
        With `per`, a row for each key. The clusters' sizes and the anomalies count those rows.
    names : dict
        The name of each cluster that has been given one.
    scores : dict
        Measures of quality, such as the silhouette.

    Examples
    --------
    >>> points = [[1, 2], [2, 2], [2, 3], [8, 7], [8, 8], [25, 80]]
    >>> result = densiscope.cluster(points, eps=3, min_samples=2)
    >>> result
    <Clustering: 6 rows, 2 clusters, 1 noise>
    >>> result.clusters["cluster", "size"].rows()
    [(0, 3), (1, 2)]
    """

    # Not a field, so `asdict` leaves it out, while `replace` passes it on.
    origin: InitVar[_Origin | None] = None

    def __post_init__(self, origin: _Origin | None) -> None:
        findings = origin and origin.findings
        if origin and findings and origin.labels is not self.labels:
            assert origin.labels is not None
            fits = np.shape(self.labels) == np.shape(origin.labels) == np.shape(self.core)
            result = Result(np.asarray(self.labels), np.asarray(self.core), self.extras)
            if fits:
                result = on_keys(summarising(findings.source, findings.run), result)
            run = replace(findings.run, result=result, refinement=None)
            findings = Findings(findings.source, run)
            origin = replace(
                origin, findings=findings if fits else None, names={}, labels=self.labels
            )
        object.__setattr__(self, "origin", origin and replace(origin, names=dict(origin.names)))

    @classmethod
    def of(cls, source: Source, run: Run) -> Clustering:
        arrays = source.arrays.by_setting
        settings = arguments_for(source, run) | arrays
        result = on_source_rows(summarising(source, run), run).result
        findings = Findings(source.shaped(run.settings), run)
        origin = _Origin(findings, settings, {}, tuple(arrays), result.labels)
        return cls(result.labels, result.core, result.extras, origin, assigned=result.assigned)

    @property
    def _origin(self) -> _Origin:
        origin: _Origin | None = vars(self)["origin"]
        if origin is None:
            raise InputError("This result was not made by densiscope.cluster.")
        return origin

    @property
    def findings(self) -> Findings:
        """The data and the run, with whatever has been computed from them so far."""
        if self._origin.findings is None:
            raise InputError(
                "This copy of a result does not have the data. "
                "Make it again with densiscope.cluster(points, **result.settings)."
            )
        return self._origin.findings

    @property
    def settings(self) -> dict[str, Any]:
        """The arguments with which `cluster(points, **settings)` gives this result again."""
        return dict(self._origin.settings)

    @property
    def names(self) -> dict[int, str]:
        """The name of each cluster that has one."""
        return dict(self._origin.names)

    def name_clusters(self, names: Mapping[int, str | None]) -> None:
        """Give names to some clusters. The names appear in `clusters` and in the report.

        Parameters
        ----------
        names : dict
            A name for each cluster's number. None takes a name away.

        Examples
        --------
        >>> result = densiscope.cluster([[0], [1], [9]], eps=1, min_samples=2)
        >>> result.name_clusters({0: "Savers"})
        >>> result.names
        {0: 'Savers'}
        """
        require_clusters(self.cluster_count, names)
        given = self.names | {int(cluster): checked_name(name) for cluster, name in names.items()}
        self._origin.names.clear()
        self._origin.names.update({cluster: name for cluster, name in given.items() if name})

    @property
    def clusters(self) -> pl.DataFrame:
        """A row for each cluster, largest first: `cluster`, `name`, `size` and its measurements."""
        return self.findings.clusters(self.names)

    @property
    def profiles(self) -> pl.DataFrame:
        """Each cluster's sentence, then its median or category by column, most telling first."""
        first = self.findings.clusters(self.names, brief=True)["cluster", "name", "size", "profile"]
        values = self.findings.typical_values(first.columns).head(len(first))
        return first.hstack(values.get_columns())

    @property
    def summarised(self) -> pl.DataFrame:
        """With `per`: a row for each key, with its summaries, its `cluster` and its `role`."""
        from densiscope.storage.exporting import with_result

        findings = self.findings
        if not findings.run.settings.per:
            raise InputError("There is no summarised table, because per names no key.")
        return with_result(findings.table, findings.run.result, findings.names_for_rows(self.names))

    @property
    def scores(self) -> dict[str, float | None]:
        """Each score by name, or None where it is undefined."""
        return {name: value for name, value, _ in self.findings.scores}

    def outlier_scores(self) -> Floats:
        """Measure how far each row is from joining a cluster.

        Returns
        -------
        ndarray of float
            For each row: 0 if it is in a cluster, NaN if it was excluded, and otherwise a score
            that grows with its distance from the nearest cluster.

        Examples
        --------
        >>> result = densiscope.cluster([[0], [1], [5], [20]], eps=1, min_samples=2)
        >>> int(result.outlier_scores().argmax())
        3
        """
        findings = self.findings
        shaping, scores = summarising(findings.source, findings.run), findings.outlier_scores
        return shaping.spread(scores, np.nan) if shaping else scores.copy()

    def stability(self) -> Floats:
        """Measure how well each cluster comes back when the rows are resampled (Hennig 2007).

        It takes 20 more runs. Afterwards `clusters` has the column `stability`, and marks the
        clusters below 0.75 as weak.

        Returns
        -------
        ndarray of float
            For each cluster by number, from 0 to 1: its mean Jaccard index with its best match.

        Examples
        --------
        >>> rng = np.random.default_rng(0)
        >>> points = np.vstack([rng.normal(0, 1, (100, 2)), rng.normal(50, 1, (100, 2))])
        >>> densiscope.cluster(points, eps=4).stability().tolist()
        [1.0, 1.0]
        """
        return self.findings.stability().copy()

    def anomalies(self, most: int | None = None) -> pl.DataFrame:
        """List the rows of noise, furthest from a cluster first, with what sets each apart.

        Parameters
        ----------
        most : int, optional
            List no more than this many rows.

        Returns
        -------
        polars.DataFrame
            A line for each row of noise. Its column `row` counts from 1.

        Examples
        --------
        >>> result = densiscope.cluster([[0], [1], [5], [20]], eps=1, min_samples=2)
        >>> result.anomalies()["row"].to_list()
        [4, 3]
        """
        if most is not None and not (isinstance(most, Integral) and most >= 0):
            raise InputError(f"most must be a whole number from 0, not {most!r}.")
        return self.findings.anomalies(self.names, most)

    def merge(self, *clusters: int) -> Clustering:
        """Join some clusters into one.

        The merged cluster has the lowest of their numbers, and the name of the largest that has
        one. The last clusters take the numbers that fall free, and all others keep theirs.

        Parameters
        ----------
        *clusters : int
            The numbers of two or more clusters.

        Returns
        -------
        Result
            A new result, whose `settings` repeat the edit.

        Examples
        --------
        >>> result = densiscope.cluster([[0], [1], [5], [6], [20], [21]], eps=1, min_samples=2)
        >>> result.merge(0, 1).labels.tolist()
        [0, 0, 0, 0, 1, 1]
        """
        require_clusters(self.cluster_count, clusters)
        if len(distinct := tuple(dict.fromkeys(map(int, clusters)))) < 2:
            raise InputError("A merge takes two or more different clusters.")
        return self._edited(Merge(distinct))

    def split(self, cluster: int, parts: int | None = None) -> Clustering:
        """Divide a cluster where it is thinnest, under the metric that it was found with.

        The largest part keeps the cluster's number and name. The others get new numbers.

        Parameters
        ----------
        cluster : int
            The cluster's number.
        parts : int, optional
            How many parts to make. By default there are two, unless more stand out clearly.

        Returns
        -------
        Result
            A new result, whose `settings` repeat the edit.

        Examples
        --------
        >>> result = densiscope.cluster([[0], [1], [2], [6], [7]], eps=4, min_samples=2)
        >>> result.split(0).labels.tolist()
        [0, 0, 0, 1, 1]
        """
        require_clusters(self.cluster_count, [cluster])
        if parts is not None and not (isinstance(parts, Integral) and parts >= 2):
            raise InputError(f"parts must be a whole number from 2, not {parts!r}.")
        return self._edited(Split(int(cluster), parts and int(parts)))

    def move(self, rows: Any, to: int | str) -> Clustering:
        """Put some rows in another cluster, in a new one, or among the noise.

        Parameters
        ----------
        rows : int, array of int or array of bool
            The rows' positions from 0, or a mask like `labels == 2`. With `per`, the other rows of
            their keys move too.
        to : int, "new" or "noise"
            A cluster's number, "new" for a cluster of their own, or "noise" (also -1).

        Returns
        -------
        Result
            A new result, whose `settings` repeat the edit.

        Examples
        --------
        >>> result = densiscope.cluster([[0], [1], [5], [6], [9]], eps=1, min_samples=2)
        >>> result.move([4], to=1).move(0, to="noise").labels.tolist()
        [-1, 0, 1, 1, 1]
        """
        if isinstance(to, str) and to not in PLACES:
            raise InputError(f'to must be a cluster\'s number, "new" or "noise", not {to!r}.')
        if not isinstance(to, str) and not (isinstance(to, Integral) and to == NOISE):
            require_clusters(self.cluster_count, [to])
        flags, place = flags_of(rows, len(self.labels)), PLACES[to] if isinstance(to, str) else to
        if shaping := summarising(self.findings.source, self.findings.run):
            flags = shaping.keys_of(flags)
        return self._edited(move_of(self.findings.run.result, flags, int(place)))

    def _edited(self, edit: Edit) -> Clustering:
        source, run = self.findings.source, self.findings.run
        edited = Clustering.of(source, with_edit(source, run, edit))
        edited.name_clusters(names_after(self.names, run, edited.findings.run))
        return edited

    def predict(self, new_points: Any, *, by: Any = None, time: Any = None) -> Ints:
        """Label new rows, each as if it were a border point of this result.

        The new rows go through the preparation that was fitted to the clustered rows. The clusters
        do not change.

        Parameters
        ----------
        new_points : array, data frame, Table or list of str
            The new rows. Columns are matched by name in a table or a data frame, and by position
            in an array.
        by, time : array, optional
            The group and the time of each new row, if those are in no column.

        Returns
        -------
        ndarray of int
            For each new row: its cluster, -1 for noise, or -2 if it was excluded.

        Examples
        --------
        >>> result = densiscope.cluster([[0], [1], [9]], eps=1, min_samples=2)
        >>> result.predict([[1.5], [30]]).tolist()
        [0, -1]
        """
        from densiscope.predict.prediction import predict

        if hasattr(new_points, "columns") and not isinstance(new_points, Table):
            new_points = table_from(new_points)
        findings, given = self.findings, RowArrays(None, by, time)
        return predict(findings.source, findings.run, new_points, given).run.result.labels

    def report(self, path: str | PathLike[str], title: str = "") -> None:
        """Write a report of what was found, the clusters and the method, as one file.

        Parameters
        ----------
        path : str or path-like
            The file to write. A name that ends in .html gives a web page with the plot. One that
            ends in .xlsx gives a workbook with the rows.
        title : str, optional
            The report's heading.

        Examples
        --------
        >>> result = densiscope.cluster([[0, 0], [0, 1], [9, 9]], eps=1, min_samples=2)
        >>> result.report("report.html", title="Three points")
        >>> "Three points" in Path("report.html").read_text("utf-8")
        True
        """
        from densiscope.report.saving import save_report

        save_report(self.findings, Path(path), self.names, title=title)

    def __repr__(self) -> str:
        labels = np.asarray(self.labels)
        noise, excluded = (int(np.count_nonzero(labels == each)) for each in (NOISE, EXCLUDED))
        parts = [
            counted(len(labels), "row"),
            counted(int(labels.max(initial=NOISE)) + 1, "cluster"),
            f"{noise:,} noise",
            *([f"{excluded:,} excluded"] if excluded else []),
        ]
        return f"<{type(self).__name__}: {', '.join(parts)}>"

    def _repr_html_(self) -> str | None:
        """For a notebook: the plot and the largest clusters."""
        from densiscope.report.page import glance

        origin = vars(self)["origin"]
        return glance(origin.findings, origin.names) if origin and origin.findings else None
