"""Which metrics suit the columns that are being clustered."""

from collections.abc import Iterable, Sequence

from densiscope.api import Kind, Metric, Table
from densiscope.columns.column_choice import columns_by_role

_WORDS = (Kind.TEXT, Kind.CATEGORY)


def metrics_by_fit(
    table: Table, columns: Sequence[str], metrics: Iterable[Metric], usual: str
) -> tuple[list[Metric], list[Metric]]:
    """Return the metrics that suit these columns, the best first, and the others worth offering.

    Among metrics that suit alike, the one named `usual` leads.

    A metric of numbers is not offered for a table that has none. A metric for particular columns,
    such as latitude and longitude, is not offered for text unless the table has those columns too.
    """
    columns = [name for name in columns if name in table.columns]
    kinds = [table.columns[name].kind for name in columns]
    word_count = sum(kind in _WORDS for kind in kinds)
    is_text = word_count == len(kinds) > 0
    has_numbers = table.matrix is not None or any(
        column.kind not in _WORDS for column in table.columns.values()
    )
    if table.is_distances:
        forms = ["distances"]
    elif not is_text:
        forms = ["mixed", "numbers"] if word_count else ["numbers"]
    elif word_count == 1:
        forms = ["records", "text", "sequences"]
    else:
        forms = ["records", "text"] if Kind.TEXT in kinds else ["mixed", "sequences", "records"]

    def suits(metric: Metric) -> bool:
        if metric.columns:
            return bool(columns_by_role(table, columns, metric))
        return metric.takes in forms

    def can_work(metric: Metric) -> bool:
        if metric.columns and is_text:
            return bool(columns_by_role(table, list(table.columns), metric))
        return has_numbers or metric.takes not in ("numbers", "distances")

    def place(metric: Metric) -> tuple[int, bool]:
        return -1 if metric.columns else forms.index(metric.takes), metric.name != usual

    metrics = list(metrics)
    suited = sorted(filter(suits, metrics), key=place)
    return suited, [each for each in metrics if not suits(each) and can_work(each)]
