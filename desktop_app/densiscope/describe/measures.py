"""The settings that read the cluster table: `measures`, `rank_by` and `keep`."""

from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from functools import cached_property

import numpy as np
import polars as pl

from densiscope.api import NOISE, Flags, Ints
from densiscope.describe.cluster_table import ClusterFacts
from densiscope.engine.settings import RANK, Settings
from densiscope.expressions.formulas import FormulaError, blaming
from densiscope.expressions.group_compiler import GroupCompiler
from densiscope.expressions.syntax_tree import ExpressionError, Node, column_named
from densiscope.host.phrases import listed
from densiscope.shape.formula_compilers import parse_repeatable

_RESERVED = ("cluster", "name", "size", "share", "profile", RANK)


class Measures:
    """Evaluates a run's measures, its ranking and `keep`. Each is worked out when first asked.

    Every column has a line for each cluster by number, then for the noise, then for all rows.
    """

    def __init__(self, facts: ClusterFacts, settings: Settings) -> None:
        self._facts, self._settings = facts, settings
        self._groups = facts.clustered.groups
        self._formulas = dict(settings.measures)
        self._columns: dict[str, pl.Series] = {}

    @property
    def columns(self) -> list[pl.Series]:
        """A column for each measure, in order. Raises `FormulaError` if any has no meaning."""
        return [self._measure(name) for name in self._formulas]

    def check(self) -> None:
        """Raise `InputError` if a measure has no meaning."""
        _ = self.columns

    def column(self, name: str) -> pl.Series | None:
        """Return the measure or the cluster table's column of this name, if there is one."""
        return self._lookup(name, list(self._formulas), may_be_rank=True)

    @cached_property
    def order(self) -> Ints:
        """The clusters' numbers, highest rank first. Ties and unranked clusters go by size."""
        sizes = pl.Series(self._groups.sizes[:-1])
        frame = pl.DataFrame({"value": self._ranked_values, "size": sizes}).with_row_index()
        frame = frame.sort("value", "size", descending=True, nulls_last=True, maintain_order=True)
        return frame["index"].to_numpy().astype(np.intp)

    @cached_property
    def ranks(self) -> pl.Series:
        """Each cluster's rank from 1, or null if it has no value to be ranked by."""
        ranks = pl.Series(RANK, np.argsort(self.order) + 1)
        return ranks.set(self._ranked_values.is_null(), None).extend_constant(None, 2)

    def failing_keep(self) -> Flags:
        """Flag each cluster for which the condition `keep` is not true."""
        with _blaming("The condition to keep clusters cannot be used."):
            compiler = self._compiler(list(self._formulas), may_be_rank=True)
            is_met = compiler.values(compiler.condition(self._parse(self._settings.keep)))
        return ~is_met.fill_null(False).to_numpy()[:-2]

    @cached_property
    def _ranked_values(self) -> pl.Series:
        with _blaming("The clusters cannot be ranked."):
            node = self._parse(self._settings.rank_by or "size")
            values = self._compiler(list(self._formulas)).column(node)
            if values.dtype == pl.String:
                raise node.error(f"{node.excerpt} is text, and a number or a time is needed.")
        return values.cast(pl.Int8)[:-2] if values.dtype == pl.Null else values[:-2]

    def _measure(self, name: str) -> pl.Series:
        if name not in self._columns:
            names = list(self._formulas)
            earlier = names[: names.index(name)]
            if name.casefold() in (*_RESERVED, *map(str.casefold, earlier)):
                reason = f"The cluster table already has {name!r}. Give the measure another name."
                raise FormulaError(reason, name)
            with blaming("measure", name):
                column = self._compiler(earlier).column(self._parse(self._formulas[name]))
            self._columns[name] = column.alias(name)
        return self._columns[name]

    def _parse(self, formula: str) -> Node:
        return parse_repeatable(self._facts.clustered.table, formula)

    def _compiler(self, measures: list[str], *, may_be_rank: bool = False) -> GroupCompiler:
        """Return a compiler that knows these measures, and the cluster table's own columns."""
        groups, table = self._groups, self._facts.clustered.table

        def find(node: Node) -> pl.Series | None:
            found = self._lookup(node.word, measures, may_be_rank=may_be_rank)
            if found is None and not column_named(table, node.word):
                raise node.error(self._unknown(node.word, measures))
            return found

        return GroupCompiler(table, groups.rows, self._group_of_rows, len(groups), find)

    @cached_property
    def _group_of_rows(self) -> Ints:
        return self._groups.spread(np.arange(len(self._groups), dtype=np.int32))

    def _lookup(self, word: str, measures: list[str], *, may_be_rank: bool) -> pl.Series | None:
        folded, sizes = word.casefold(), self._groups.sizes
        if name := next((each for each in measures if each.casefold() == folded), None):
            return self._measure(name)
        if folded in ("size", "share"):
            counts = pl.Series("size", np.append(sizes, sizes.sum()))
            return counts if folded == "size" else (counts / max(counts[-1], 1)).alias("share")
        if folded == "cluster":
            # `keep` is tested before the ranking has numbered the clusters.
            is_ranked = may_be_rank and self._settings.rank_by
            numbers = np.argsort(self.order) if is_ranked else np.arange(len(sizes) - 1)
            return pl.Series("cluster", np.append(numbers, NOISE)).extend_constant(None, 1)
        if folded == RANK:
            return self.ranks if may_be_rank else None
        return self._facts.column(word)

    def _unknown(self, word: str, measures: list[str]) -> str:
        if word.casefold() in (RANK, *map(str.casefold, self._formulas)):
            return f"It uses {word!r}, which is calculated after it."
        known = [*measures, "size", "share", *(each.name for each in self._facts.columns())]
        close = get_close_matches(word, known, n=1, cutoff=0.7)
        guess = f" Did you mean {close[0]!r}?" if close else ""
        return (
            f"It names {word!r}, which is not a measure or a column of the cluster table.{guess} "
            f"Choose from: {listed(known)}."
        )


@contextmanager
def _blaming(sentence: str) -> Iterator[None]:
    try:
        yield
    except ExpressionError as error:
        raise ExpressionError(f"{sentence} {error}", error.start, error.end) from None
