"""The types that a setting can have. A type says how its values are checked, typed and shown."""

import csv
import io
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from densiscope.api import Parameter, Table
from densiscope.filter.row_filter import columns_in
from densiscope.host.phrases import listed
from densiscope.host.registry import Registry

_LONGEST_CONDITION = 500


class SettingType:
    """The behaviour that types share: the value is text, and is used as it is."""

    metavar = "TEXT"
    needs_table = False  # Whether the value names columns, which a bare array does not have.

    def parse(self, name: str, given: Any, registry: Registry) -> Any:
        """Return the checked value for what a caller gave, or raise `InputError`."""
        return str(given)

    def from_flag(self, text: str) -> Any:
        """Return what `parse` takes, from the text after the command-line flag."""
        return text

    def to_flag(self, value: Any) -> str:
        """The inverse of `from_flag`."""
        return str(value)

    def describe(self, value: Any, registry: Registry) -> str:
        """Return the value as a person reads it."""
        return str(value)

    def columns_read(self, value: Any, table: Table) -> Iterable[str]:
        """Return the table's columns that the value refers to."""
        return ()


@dataclass(frozen=True)
class PluginName(SettingType):
    """The name of a metric or an algorithm. Looking the plugin up is what checks it."""

    metavar = "NAME"


@dataclass(frozen=True)
class Choice(SettingType):
    """One of a few words. `labels` maps each word to what the window shows for it.

    If the words come from plugins, `labels` is a function that finds them in the registry.
    """

    labels: Mapping[str, str] | Callable[[Registry], Mapping[str, str]]

    def offered(self, registry: Registry) -> dict[str, str]:
        return dict(self.labels(registry) if callable(self.labels) else self.labels)

    def parse(self, name: str, given: Any, registry: Registry) -> Any:
        return Parameter(name, str, choices=tuple(self.offered(registry))).parse(given)

    def describe(self, value: Any, registry: Registry) -> str:
        return self.offered(registry).get(value, str(value))


@dataclass(frozen=True)
class Number(SettingType):
    """A whole number or a fraction, within inclusive limits."""

    type: type[int] | type[float]
    minimum: float | None = None
    maximum: float | None = None
    metavar = "N"

    def as_parameter(self, name: str) -> Parameter:
        return Parameter(name, self.type, minimum=self.minimum, maximum=self.maximum)

    def parse(self, name: str, given: Any, registry: Registry) -> Any:
        return self.as_parameter(name).parse(given)

    def describe(self, value: Any, registry: Registry) -> str:
        return self.as_parameter("").describe(value, 12)


@dataclass(frozen=True)
class TimeSpan(Number):
    """A length of time, such as "7d". It becomes a number once the times' own unit is known."""

    metavar = "SPAN"

    def as_parameter(self, name: str) -> Parameter:
        return Parameter(name, float, is_distance=True, minimum=self.minimum)

    def parse(self, name: str, given: Any, registry: Registry) -> Any:
        return f"{given.total_seconds()}s" if isinstance(given, timedelta) else given


@dataclass(frozen=True)
class ColumnName(SettingType):
    """One column, which is then not clustered on. `offered` lists those for the window to offer."""

    offered: Callable[[Table], list[str]]
    metavar = "COLUMN"
    needs_table = True

    def columns_read(self, value: Any, table: Table) -> Iterable[str]:
        return [value]


@dataclass(frozen=True)
class ColumnNames(SettingType):
    """Several columns, by name or by position from 1. On the command line, commas part them."""

    metavar = "a,b"
    needs_table = True

    def parse(self, name: str, given: Any, registry: Registry) -> Any:
        return (str(given),) if isinstance(given, str | int) else tuple(map(str, given))

    def from_flag(self, text: str) -> Any:
        lines = csv.reader(io.StringIO(text, newline=""), skipinitialspace=True)
        return tuple(name for line in lines for name in line)

    def to_flag(self, value: Any) -> str:
        line, is_padded = io.StringIO(), any(name[:1].isspace() for name in value)
        csv.writer(line, quoting=csv.QUOTE_ALL if is_padded else csv.QUOTE_MINIMAL).writerow(value)
        return line.getvalue().removesuffix("\r\n")

    def describe(self, value: Any, registry: Registry) -> str:
        return listed(value)

    def columns_read(self, value: Any, table: Table) -> Iterable[str]:
        return tuple(value)


@dataclass(frozen=True)
class Condition(SettingType):
    """An expression that is true or false for each row."""

    metavar = "CONDITION"
    needs_table = True

    def parse(self, name: str, given: Any, registry: Registry) -> Any:
        return str(given).strip()

    def describe(self, value: Any, registry: Registry) -> str:
        return str(value) if len(value) <= _LONGEST_CONDITION else f"{value[:_LONGEST_CONDITION]}…"

    def columns_read(self, value: Any, table: Table) -> Iterable[str]:
        return columns_in(table, value)
