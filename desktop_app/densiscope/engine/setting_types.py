"""The types that a setting can have. A type says how its values are checked, typed and shown."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import numpy as np

from densiscope.api import InputError, Parameter, Table
from densiscope.expressions.formulas import FormulaError, NamedFormulas, blaming
from densiscope.expressions.parser import parse
from densiscope.expressions.syntax_tree import ExpressionError
from densiscope.filter.row_filter import columns_in
from densiscope.host.phrases import listed
from densiscope.host.registry import Registry

_LONGEST_CONDITION = 500
_ASSIGNMENT = re.compile(r'\s*(?:"((?:[^"]|"")+)"\s*|([^=]*[^=<>!]))=(.*)', re.DOTALL)


class SettingType:
    """The behaviour that types share: the value is text, and is used as it is."""

    metavar = "TEXT"
    needs_table = False  # Whether the value names columns, which a bare array does not have.
    repeated_flag = ""  # If not empty, the name of a flag that is given once for each item.

    def parse(self, name: str, given: Any, registry: Registry) -> Any:
        """Return the checked value for what a caller gave, or raise `InputError`."""
        return str(given)

    def from_flag(self, text: str) -> Any:
        """Return what `parse` takes, from the text after the command-line flag."""
        return text

    def to_flag(self, value: Any) -> str:
        """The inverse of `from_flag`."""
        return str(value)

    def to_flags(self, value: Any) -> list[str]:
        """Return the text for each use of the flag."""
        return [self.to_flag(value)]

    def to_argument(self, value: Any) -> Any:
        """Return the value as a Python caller writes it."""
        return list(value) if isinstance(value, tuple) else value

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
        unit = np.datetime_data(given.dtype)[0] if isinstance(given, np.timedelta64) else "generic"
        if unit in ("Y", "M"):
            return f"{given / np.timedelta64(1, 'M')}mo"
        if unit != "generic":
            return f"{given / np.timedelta64(1, 's')}s"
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


@dataclass(frozen=True)
class Formulas(SettingType):
    """Expressions by name, held as `NamedFormulas`.

    A Python caller gives a dict. The command line repeats `repeated_flag`, with NAME=FORMULA.
    """

    repeated_flag: str
    metavar = "NAME=FORMULA"
    needs_table = True

    def parse(self, name: str, given: Any, registry: Registry) -> NamedFormulas:
        pairs = list(given.items()) if isinstance(given, Mapping) else given
        if not (isinstance(pairs, list | tuple) and all(map(_is_pair_of_texts, pairs))):
            raise InputError(f"{name} takes a dict of texts, with a formula for each name.")
        formulas: dict[str, str] = {}
        for title, formula in ((first.strip(), second.strip()) for first, second in pairs):
            if not title:
                raise InputError(f"In {name}, the formula {formula} has no name.")
            if not formula:
                raise FormulaError(f"In {name}, {title!r} has no formula.", title)
            if title in formulas:
                raise FormulaError(f"Two formulas are named {title!r}.", title)
            if Table.unique_names([title]) != [title]:
                raise FormulaError(f"{title!r} cannot be the name of a column.", title)
            formulas[title] = formula
        return tuple(formulas.items())

    def from_flag(self, text: str) -> tuple[str, str]:
        if not (found := _ASSIGNMENT.fullmatch(text)):
            raise InputError(f"--{self.repeated_flag} takes NAME=FORMULA, not {text!r}.")
        return found[2] or found[1].replace('""', '"'), found[3]

    def to_flags(self, value: Any) -> list[str]:
        def written(name: str) -> str:
            return '"' + name.replace('"', '""') + '"' if re.search('[=<>!"]', name) else name

        return [f"{written(name)}={formula}" for name, formula in value]

    def to_argument(self, value: Any) -> Any:
        return dict(value)

    def describe(self, value: Any, registry: Registry) -> str:
        return "; ".join(f"{name} = {formula}" for name, formula in value)

    def columns_read(self, value: Any, table: Table) -> Iterable[str]:
        return [name for _, formula in value for name in columns_in(table, formula)]


@dataclass(frozen=True)
class ClusterFormulas(Formulas):
    """Expressions by name, each of which gives a value for each cluster."""

    needs_table = False  # Even a bare array has a cluster table.

    def parse(self, name: str, given: Any, registry: Registry) -> NamedFormulas:
        formulas = super().parse(name, given, registry)
        for title, formula in formulas:
            with blaming(self.repeated_flag, title):
                parse(formula)
        return formulas


@dataclass(frozen=True)
class ClusterExpression(Condition):
    """An expression over the columns of the cluster table."""

    metavar = "EXPRESSION"
    needs_table = False

    def parse(self, name: str, given: Any, registry: Registry) -> Any:
        text = str(given).strip()
        try:
            return text and parse(text).source
        except ExpressionError as error:
            reason = f"The setting `{name}` cannot be used. {error}"
            raise ExpressionError(reason, error.start, error.end) from None


def _is_pair_of_texts(pair: object) -> bool:
    return isinstance(pair, list | tuple) and [isinstance(n, str) for n in pair] == [True, True]
