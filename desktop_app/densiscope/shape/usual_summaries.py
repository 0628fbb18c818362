"""The summaries that each key gets unless the user writes others."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from densiscope.api import NONE, Kind, Role, Table, checkpoint
from densiscope.columns import name_hints, quantity_hints
from densiscope.columns.name_hints import is_like
from densiscope.columns.times import doubtful_dates
from densiscope.expressions.formulas import NamedFormulas
from densiscope.expressions.parser import quoted
from densiscope.shape.key_summaries import Keys, values_in

_ROWS_JUDGED = 20_000
_NEARLY_ALL = 0.95
_WORDS_OF_A_SENTENCE = 5
_SUMMARISED_KINDS = (
    Kind.NUMBER, Kind.DATETIME, Kind.DURATION, Kind.BOOLEAN, Kind.CATEGORY, Kind.TEXT,
)  # fmt: skip


def usual_summaries(keys: Keys) -> NamedFormulas:
    """Return the count, the days since the last row, and a fitting summary of each other column."""
    table, sample = keys.table, _Sample(keys)
    found = [("count", "count(*)")]
    doubtful = doubtful_dates(table, tuple(table.columns))
    names = [
        name
        for name, column in table.columns.items()
        if column.kind in _SUMMARISED_KINDS and name != keys.name and name not in doubtful
        if table.cells[name].dtype not in (pl.Binary, pl.Object)
    ]
    # A date that never differs within a key, such as a date of birth, is no event.
    dates = [name for name in names if table.columns[name].kind is Kind.DATETIME]
    if events := [name for name in dates if not sample.is_constant(name)] or dates:
        found.append(("days_since_last", f"days_since(max({quoted(events[0])}))"))
    for name in names:
        checkpoint()
        found += _summaries_of(sample, name)
    titles = [keys.name, *(title for title, _ in found)]
    folded = Table.unique_names(map(name_hints.folded, titles))
    titles = [
        title + each[len(name_hints.folded(title)) :]
        for title, each in zip(titles, folded, strict=True)
    ]
    return tuple(zip(titles[1:], (formula for _, formula in found), strict=True))


class _Sample:
    """All the rows of some keys, by which to judge how a column varies within a key."""

    def __init__(self, keys: Keys) -> None:
        self.table, step = keys.table, 1 + len(keys.table) // _ROWS_JUDGED
        rows = np.flatnonzero((keys.of_rows % step == 0) & (keys.of_rows != NONE))
        self._rows = rows[:: 1 + len(rows) // (5 * _ROWS_JUDGED)]
        self._keys = keys.of_rows[self._rows]

    def values(self, name: str) -> pl.Series:
        table = self.table
        numbers = [table.numbers[name].gather(self._rows)] if name in table.numbers else []
        cells = table.cells[name].gather(self._rows).to_frame()
        columns = {name: table.columns[name]}
        return values_in(
            Table(cells, pl.DataFrame(numbers), options=table.options, columns=columns), name
        )

    def repeat_share(self, name: str) -> float:
        """Of the rows after each key's first, the share that repeat a value of the same key."""
        frame = pl.DataFrame({"key": self._keys, "value": self.values(name)}).drop_nulls()
        later = len(frame) - frame["key"].n_unique()
        return (len(frame) - frame.n_unique()) / later if later else 1.0

    def has_sentences(self, name: str) -> bool:
        """Whether a column is of varied texts with several words, such as messages or reviews."""
        column = self.table.columns[name]
        if column.kind is not Kind.TEXT or column.role in (Role.ID, Role.CLASS):
            return False
        words = (
            self.values(name)
            .drop_nulls()
            .cast(str)
            .str.count_matches(r"\p{Han}{1,2}|[\p{L}--\p{Han}]+")
        )
        return bool(words.sum() >= _WORDS_OF_A_SENTENCE * max(len(words), 1))

    def is_constant(self, name: str) -> bool:
        """Whether nearly every key that has several rows has one value in them all."""
        frame = pl.DataFrame({"key": self._keys, "value": self.values(name)}).drop_nulls()
        tally = frame.group_by("key").agg(pl.len(), pl.col("value").n_unique())
        is_single = tally.filter(pl.col("len") > 1)["value"] == 1
        return len(is_single) > 0 and is_single.sum() >= _NEARLY_ALL * len(is_single)


def _summaries_of(sample: _Sample, name: str) -> Iterator[tuple[str, str]]:
    table, written = sample.table, quoted(name)
    column, position = table.columns[name], table.position
    if position and name in (
        axes := [each for each in (position.x, position.y, position.z) if each]
    ):
        # Addresses repeat, and so have a commonest. Measured positions scatter round their middle.
        if sample.repeat_share(position.x) >= 0.5:
            others = [quoted(each) for each in axes[:2] if each != name]
            yield name, f"mode({', '.join([written, *others])})"
        else:
            yield name, f"median({written})"
    elif column.made_from:
        yield name, f"mean({written})"
    elif column.kind is Kind.NUMBER and column.role is Role.FEATURE:
        yield from _of_quantity(sample, name)
    elif sample.is_constant(name):
        yield name, f"mode({written})"
    elif sample.has_sentences(name):
        yield name, f"joined({written})"
    elif column.role not in (Role.FEATURE, Role.CLASS):
        return
    elif column.kind is Kind.BOOLEAN:
        yield f"rate_{name}", f"rate({written})"
    elif column.kind is Kind.DURATION:
        yield f"mean_{name}", f"mean({written})"
    elif column.kind is Kind.CATEGORY or column.role is Role.CLASS:
        yield name, f"mode({written})"


def _of_quantity(sample: _Sample, name: str) -> Iterator[tuple[str, str]]:
    written, values = quoted(name), sample.values(name).drop_nulls()
    is_level = is_like(name, quantity_hints.LEVEL)
    is_money = is_like(name, quantity_hints.MONEY) and not is_level
    is_count = is_like(name, quantity_hints.COUNT) or (
        is_like(name, quantity_hints.PLURAL) and ((values % 1 == 0) & (values >= 0)).all()
    )
    is_additive = is_money or (is_count and not is_level)
    if sample.is_constant(name) and not is_like(name, quantity_hints.PAID):
        yield name, f"mode({written})"
    elif is_additive:
        yield name if name.lower().startswith("total") else f"total_{name}", f"sum({written})"
        if is_money:
            yield f"mean_{name}", f"mean({written})"
    elif values.is_between(0, 1).all() and (values % 1 == 0).all():
        yield f"rate_{name}", f"rate({written} = 1)"
    elif not is_like(name, quantity_hints.SEQUENCE):
        yield f"mean_{name}", f"mean({written})"
