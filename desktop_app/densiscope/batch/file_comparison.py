"""Charts that compare the files of a batch."""

import numpy as np

from densiscope.batch.many_files import Summary
from densiscope.describe.cluster_values import ClusterValues, rates_among
from densiscope.picture.charts.measure_chart import BarChart, file_chart

_NOT_MEASURES = ("cluster", "typical row")


def comparable_columns(summary: Summary) -> list[tuple[str, bool]]:
    """Return each column that can be charted, and whether it has a value for each cluster.

    The others have a value for each file. The user's own measures come first.
    """
    frames = [(summary.frame, False)]
    if summary.clusters is not None:
        frames.insert(0, (summary.clusters, True))
    found = [
        (name, is_by_cluster)
        for frame, is_by_cluster in frames
        for name, dtype in frame.schema.items()
        if (dtype.is_numeric() or dtype.is_temporal()) and name not in _NOT_MEASURES
    ]
    return sorted(found, key=lambda each: each[0] not in dict(summary.measures))


def comparison_chart(summary: Summary, name: str, *, is_by_cluster: bool) -> BarChart:
    """Chart a column of the summary, or of the table of all the files' clusters."""
    files, is_rate = summary.frame["file"], name in rates_among(summary.measures)
    if not is_by_cluster or summary.clusters is None:
        return file_chart(ClusterValues.of(summary.frame[name], is_rate=is_rate), files.to_list())
    owners = summary.clusters[:, 0].replace_strict(files, np.arange(len(files))).to_numpy()
    values = ClusterValues.of(summary.clusters[name], is_rate=is_rate)
    return file_chart(values, files.to_list(), owners)
