"""Numbers, distances and capitals in the sentences of steps and explanations."""

from densiscope.api import readable
from densiscope.engine.dataset import Dataset


def spoken(value: object, digits: int = 4, unit: str = "") -> str:
    """Return a value as text for a sentence, with any unit. A whole number keeps all its digits."""
    if isinstance(value, float):
        value = readable(value, 12 if value.is_integer() else digits)
    if " " in unit:  # A formula, such as 1 - cos, would run into the number.
        return f"{value} ({unit})"
    is_one_of_many = str(value) == "1" and len(unit) > 3  # 1 edit, but 1 s and 1 ms.
    return f"{value} {unit.removesuffix('s') if is_one_of_many else unit}".rstrip(" ")


def unit_of(dataset: Dataset, known: str | None) -> str:
    """The unit of eps: one that is `known` from the table's columns, or else the metric's own."""
    return (dataset.metric.unit or "") if known is None else known


def capitalised(sentence: str) -> str:
    return sentence[:1].upper() + sentence[1:]
