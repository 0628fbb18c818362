"""Finding the numbers in columns of text, however people write them."""

import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import polars as pl

from densiscope.api import Table, checkpoint, in_parallel
from densiscope_plugins.readers.grid import unit_patterns

_OTHER = {".": ",", ",": "."}
_LOOKALIKES = dict(
    zip("０１２３４５６７８９．，＋－−–’\xa0\u202f\u2009", "0123456789.,+---'   ", strict=True)
)
_BRACKETED = r"^\s*\(.*\)\s*$"
_EITHER_MARK = r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_CELLS_AT_A_TIME = 1_000_000
_text = pl.col("text")


@dataclass(frozen=True)
class Numbers:
    """The numeric columns that were found, with the decimal mark and notes for the user.

    `unsure` is the row and text of a number that could have either decimal mark, or None. `units`
    has the unit that was left off each column's numbers, if any was.
    """

    frame: pl.DataFrame
    decimal: str
    notes: list[str]
    unsure: tuple[int, str] | None
    units: dict[str, str]


def is_number(text: pl.Expr) -> pl.Expr:
    """Whether a text is a number, with either decimal mark and perhaps a unit."""
    bare = _bare(_with_exponent(text))
    return bare.str.contains(f"{_grammar('.')}|{_grammar(',')}|(?i)^[-+]?inf$")


def sample_rows(cells: pl.DataFrame) -> int:
    return max(20, min(500, 50_000 // cells.width))


def stacked(cells: pl.DataFrame) -> pl.DataFrame:
    """Stack all columns into one called `text`, so a wide table costs no more than a tall one."""
    return pl.concat(cells.get_columns(), rechunk=False).alias("text").to_frame()


def read_numbers(cells: pl.DataFrame, decimal: str | None, separator: str | None) -> Numbers:
    """The columns in which at least half of the values are numbers.

    `separator` is None for a spreadsheet.
    """
    step = max(1, cells.height // sample_rows(cells))
    sample = cells[np.arange(0, cells.height, step)]
    # A sample that found a column empty has not ruled it out.
    of_all = _profile(sample)
    profile = of_all.filter(pl.col("numbers") * 4 >= pl.col("values"))
    cells = pl.DataFrame([cells[name] for name in profile["name"]])
    unsure = None
    if decimal is None:
        telling = profile.filter(~pl.col("is_bracketed"))
        decimal, unsure = _find_decimal(
            pl.DataFrame([cells[name] for name in telling["name"]]), telling, separator
        )
    notes, styles = [], defaultdict(list)
    for column in profile.iter_rows(named=True):
        mark = _OTHER[decimal] if column[_OTHER[decimal]] > column[decimal] else decimal
        is_pairs = column["is_bracketed"] and mark != decimal  # (2,10) is not -2.10.
        if not (is_pairs or unit_patterns.PART_OF_THE_NUMBER.fullmatch(column["unit"] or "")):
            styles[mark, column["unit"]].append(column["name"])
    found = {}
    units: dict[str, str] = {}
    for (mark, unit), names in styles.items():
        # Numbers typed with commas may stand among a spreadsheet's own, which have points.
        points = mark == "." or (separator is None and decimal == ".")
        parsed = _parse_columns(cells.select(names), mark, unit, points=points)
        found.update(parsed)
        listed = _listed(list(parsed))
        if parsed and mark != decimal and separator is not None:
            notes.append(f"The decimal mark is {mark!r} in: {listed}.")
        if parsed and unit:
            units |= dict.fromkeys(parsed, unit.strip())
            notes.append(f"The unit {unit.strip()!r} was left off the numbers in: {listed}.")
    unread = of_all.filter(pl.col("amount").is_not_null() & ~pl.col("name").is_in(list(found)))
    if unread.height:
        notes.append(
            f"Values such as {unread['amount'][0]!r} mix a number with other text, so they were "
            f"read as text in: {_listed(unread['name'].to_list())}."
        )
    frame = pl.DataFrame([found[name] for name in cells.columns if name in found])
    return Numbers(frame, decimal, notes, unsure, units)


def _listed(names: list[str]) -> str:
    return ", ".join(names[:5]) + (", ..." if len(names) > 5 else "")


def _unit(text: pl.Expr) -> pl.Expr:
    """The currency or the unit in a text, or null."""
    return (
        text.str.extract(unit_patterns.UNIT)
        .str.strip_chars()
        .str.replace_many(unit_patterns.USUAL_SIGNS)
    )


def _bare(text: pl.Expr) -> pl.Expr:
    """The text tidied, and without its currency or unit."""
    return _tidy(text.str.replace(unit_patterns.UNIT, ""))


def _with_exponent(text: pl.Expr) -> pl.Expr:
    """The text with any word of size as an exponent: $1.2M becomes $1.2e6."""
    marked = text.str.replace(
        unit_patterns.WITH_SIZE, "${money}${number}\0${letters}${character}\0${unit}"
    )
    return marked.str.replace_many(
        {f"\0{word}\0": f"e{n}" for word, n in unit_patterns.EXPONENTS.items()}
    )


def _grammar(mark: str) -> str:
    """Return a pattern for a number with this decimal mark, and any thousands separators."""
    groups = f"(?:[{_OTHER[mark]}' ][0-9]{{3}})+"
    if mark == ".":
        groups += "|(?:,[0-9]{2})+,[0-9]{3}"  # India's 12,34,567
    number = f"(?:[1-9][0-9]{{0,2}}(?:{groups})|[0-9]+)(?:[{mark}][0-9]*)?|[{mark}][0-9]+"
    return rf"^[-+]?(?:{number})(?:[eE][-+]?[0-9]+)?$"


def _tidy(text: pl.Expr) -> pl.Expr:
    """The text in plain characters, with the minus sign in front and any exponent as an e."""
    text = text.str.replace_many(_LOOKALIKES).str.strip_chars()
    text = text.str.replace(r"^\(\s*([0-9.,' ]*[0-9])\s*\)$|^([0-9.,' ]+)-$", "-${1}${2}")
    return text.str.replace(r"[dD]([-+][0-9]+)$", "e${1}")


def _profile(cells: pl.DataFrame) -> pl.DataFrame:
    """Return statistics on how each column writes its numbers, a row for each column.

    They count the values, the numbers, and the cells that parse only with "." or only with "," as
    the decimal mark. `unit` is the column's usual unit. `amount` is an example cell, if most cells
    are numbers with other text beside them.
    """
    bare, unit = pl.col("bare"), pl.col("unit")
    point, comma = (bare.str.contains(_grammar(mark)) for mark in ".,")
    values = (~_text.str.contains(Table.MISSING)).sum()
    usual = unit.drop_nulls().mode().sort().first()
    is_one_currency = (unit.drop_nulls().n_unique() == 1) & usual.str.contains(
        unit_patterns.CURRENCY
    )
    is_amount = _text.str.contains(unit_patterns.AMOUNT) & ~_text.str.contains(
        unit_patterns.NO_AMOUNT
    )
    return (
        stacked(cells)
        .with_columns(
            name=pl.lit(pl.Series(cells.columns)).gather(pl.int_range(pl.len()) // cells.height),
            bare=_bare(_with_exponent(_text)),
            unit=_unit(_with_exponent(_text)),
        )
        .group_by("name", maintain_order=True)
        .agg(
            (point & ~comma).sum().alias("."),
            (comma & ~point).sum().alias(","),
            values=values,
            is_bracketed=(_text.str.contains(_BRACKETED).sum() == values) & (values > 0),
            numbers=(point | comma).sum(),
            unit=pl.when(((unit == usual).sum() * 2 > values) | is_one_currency).then(usual),
            amount=pl.when(is_amount.sum() * 2 > values).then(_text.filter(is_amount).first()),
        )
    )


def _find_decimal(
    cells: pl.DataFrame, profile: pl.DataFrame, separator: str | None
) -> tuple[str, tuple[int, str] | None]:
    if cells.is_empty():
        return ".", None
    if not (profile["."].sum() or profile[","].sum()):
        # The sample proves nothing, so look at every cell that has a mark.
        marked = []
        for part in cells.iter_slices(max(1, _CELLS_AT_A_TIME // cells.width)):
            checkpoint()
            marked.append(stacked(part).filter(_text.str.contains("[.,]")).head(10_000))
        texts = pl.concat(marked)
        if texts.is_empty():
            return ".", None
        profile = _profile(texts)
        if not (profile["."].sum() or profile[","].sum()):
            return _guess_decimal(cells, texts, separator)
    return ("," if profile[","].sum() > profile["."].sum() else "."), None


def _guess_decimal(
    cells: pl.DataFrame, marked: pl.DataFrame, separator: str | None
) -> tuple[str, tuple[int, str] | None]:
    """The decimal mark, and any doubt, where all marked numbers look like 1.234 or 1,234."""
    either = _bare(_text).str.contains(_EITHER_MARK)
    # 1.234 is taken as it stands, except beside the semicolons that go with decimal commas.
    odd = marked.filter(either & _text.str.contains("[.,]" if separator == ";" else ","))
    if odd.is_empty():
        return ".", None
    text = odd.item(0, 0)
    column = next(column for column in cells if (column == text).any())
    if separator == "," and column.str.contains("^-?[1-9][0-9]{0,2}$").any():
        return ".", None  # 980 and "1,020" in one column of a file with commas between cells
    return ("," if separator == ";" else "."), ((column == text).arg_true()[0], text)


def _parse_columns(
    cells: pl.DataFrame, mark: str, unit: str | None, *, points: bool
) -> dict[str, pl.Series]:
    def strictly(text: pl.Expr) -> pl.Expr:
        plain = text.str.replace_many({_OTHER[mark]: "", "'": "", " ": "", mark: "."})
        return pl.when(text.str.contains(_grammar(mark))).then(plain)

    # Among kilometres a plain 500 may be metres. Only zero is the same in any unit.
    needs_unit = unit and unit != "°" and not re.fullmatch(unit_patterns.CURRENCY, unit)

    def without_unit(text: pl.Expr) -> pl.Expr:
        if not unit:
            return strictly(_tidy(text))
        other = pl.when(text == "0").then(text) if needs_unit else text
        bare = (
            pl.when(_unit(text) == unit)
            .then(text.str.replace(unit_patterns.UNIT, ""))
            .otherwise(other)
        )
        return strictly(_tidy(bare))

    # The readings go from fastest to slowest. Each sees only the cells that are still unread.
    plain = _text
    if unit:
        plain = _text.str.strip_prefix(unit).str.strip_suffix(unit).str.strip_chars()
        plain = pl.when(_text.str.contains(unit, literal=True)).then(plain) if needs_unit else plain
    readings = [plain] if points else []
    readings += [strictly(plain), without_unit(_text), without_unit(_with_exponent(_text))]
    slices = list(cells.iter_slices(max(1, _CELLS_AT_A_TIME // cells.width)))
    parsed: dict[int, pl.Series] = {}
    bad = np.zeros((len(slices), cells.width), np.int64)

    def parse(at: int) -> None:
        part = slices[at]
        left = stacked(part)
        numbers = _read(left, readings[0])
        if numbers.null_count() > left["text"].null_count():
            left = left.with_row_index().filter(numbers.is_null())
            left = left.filter(~_text.str.contains(Table.MISSING))
            for reading in readings[1:]:
                more = _read(left, reading)
                numbers = numbers.scatter(left["index"], more)
                left = left.filter(more.is_null())
            bad[at] = np.bincount(left["index"].to_numpy() // part.height, minlength=cells.width)
        parsed[at] = numbers

    in_parallel(lambda first, last: [*map(parse, range(first, last))], len(slices), grain=1)
    parts = [(parsed[at], part.height) for at, part in enumerate(slices)]
    columns, bad_counts = {}, bad.sum(axis=0)
    for at, name in enumerate(cells.columns):
        column = pl.concat([part.slice(at * size, size) for part, size in parts], rechunk=False)
        if column.count() >= max(bad_counts[at], 1):
            columns[name] = column.alias(name)
    return columns


def _read(texts: pl.DataFrame, reading: pl.Expr) -> pl.Series:
    number = reading.cast(pl.Float64, strict=False).fill_nan(None)
    return texts.lazy().select(number).collect().to_series()
