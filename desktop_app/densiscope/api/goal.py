"""What a goal declares. A goal turns the analyst's question into ordinary settings."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from densiscope.api.arrays import Flags, Floats, Ints
from densiscope.api.parameters import Parameter
from densiscope.api.result import Result
from densiscope.api.table import Table

if TYPE_CHECKING:
    import polars as pl


class Attempt(NamedTuple):
    """A clustering that a goal has tried.

    `settings` are the keywords of `densiscope.cluster` that repeat it. `has_groups` is False if
    settings were suggested, and no split of the rows was clearer than chance would give. `result`
    is the algorithm's own, before `least_size`, `keep` and `noise` act on it.
    """

    result: Result
    settings: Mapping[str, Any]
    has_groups: bool


class Inquiry(ABC):
    """The table that a goal is asked about, with the means to read it and to try settings on it.

    `given` has what the user chose, as keywords of `densiscope.cluster`. A plan cannot change it.
    """

    table: Table
    given: Mapping[str, Any]

    @abstractmethod
    def numbers(self, name: str) -> Floats:
        """Return a column as numbers, with NaN for a gap. Times are in seconds since 1970."""

    @abstractmethod
    def texts(self, name: str) -> pl.Series:
        """Return a column as trimmed text, with null for a gap."""

    @abstractmethod
    def times(self, name: str) -> Floats:
        """Return a column as the setting `time` reads it: dates and durations are in seconds."""

    @abstractmethod
    def groups(self, name: str) -> Floats:
        """Return the number of each row's group under `by=name`, with NaN for a gap."""

    @abstractmethod
    def in_unit(self, name: str, given: str, unit: str) -> float:
        """Convert the text of the parameter `name`, such as "2 km", to a positive number in `unit`.

        A plain number is in that unit already. Any other text raises `InputError`.
        """

    @abstractmethod
    def quoted(self, name: str) -> str:
        """Return a column's name as a filter or a measure must write it."""

    @abstractmethod
    def part(self, rows: Ints) -> Inquiry:
        """Return an inquiry into only these rows. Reading a few rows keeps `suits` quick."""

    @abstractmethod
    def repeated_key(self) -> str | None:
        """Return the column that says whose each row is, if the rows are purchases or the like."""

    @abstractmethod
    def per(self, key: str) -> Inquiry:
        """Return an inquiry into the table with one row for each value of `key`."""

    @abstractmethod
    def points(self, **settings: Any) -> Floats:
        """Return the rows as these keywords fill, scale and encode them. Excluded rows are NaN."""

    @abstractmethod
    def rows_where(self, condition: str) -> Flags:
        """Flag the rows that meet a filter. An empty filter lets all rows through."""

    @abstractmethod
    def attempt(self, **settings: Any) -> Attempt:
        """Cluster with these keywords and with `given`. Whatever they leave open is suggested.

        With `count=None`, any count that the user gave is set aside.
        """


@dataclass(frozen=True)
class Plan:
    """A goal's answer: `settings` are keywords of `densiscope.cluster`, and may leave some open.

    `note` is a key of the goal's `notes`, if there is something that the user should know.
    Its `derive` and `measures` are added to the user's, whose formula wins if both use a name.

    If the user gave a `count`, the app drops the plan's eps and searches for another. A plan whose
    settings already give that many clusters says so with `meets_count`.

    `in_use` has the value and the unit that the plan took for each of the goal's parameters, such
    as `{"width": (80, "m")}`. The window shows it in a box that the user left empty.
    """

    settings: Mapping[str, Any] = field(default_factory=dict)
    note: str = ""
    meets_count: bool = False
    in_use: Mapping[str, tuple[float, str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Goal:
    """A question that an analyst may ask of a table, such as where the hotspots are.

    `plan(inquiry, **parameters)` returns a `Plan`. It raises `InputError`, saying what is missing,
    if the table cannot answer the question. `parameters` are two or three at most, and in the
    analyst's own words.

    `suits(inquiry)` says how likely it is that this is the question: from 0, if it cannot be asked
    of the table, to 1. A file opens on the goal with the highest value, and natural groups have
    0.5. It must be quick, since it is called for every file that is opened.

    `description` is one line for the window's list. `notes` maps codes to sentences; projects store
    the code. `view` has fields of a project's `view`, such as `outlines`, for the plot to take on.
    `name_by` lists measures of the plan's, whose values make up each cluster's default name. A
    number gets the unit of the columns that its measure reads. `cluster_noun` is what the window
    calls each cluster, such as "segment". Its plural must end in a plain s.

    A goal whose clusters are records of the same thing gives `canonical(table, columns, labels)`.
    It returns a text for each row, which is the same throughout a cluster. Exported rows then have
    that column, and the window lists the clusters for review.
    """

    name: str
    plan: Callable[..., Plan]
    _: KW_ONLY
    label: str = ""
    description: str = ""
    suits: Callable[[Inquiry], float] = lambda _: 0.25
    parameters: tuple[Parameter, ...] = ()
    notes: Mapping[str, str] = field(default_factory=dict)
    view: Mapping[str, object] = field(default_factory=dict)
    name_by: tuple[str, ...] = ()
    cluster_noun: str = "cluster"
    canonical: Callable[[Table, tuple[str, ...], Ints], pl.Series] | None = None
