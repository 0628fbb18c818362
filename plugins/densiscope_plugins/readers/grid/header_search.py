"""Finding the header among the titles, comments and units at the top of a grid of text."""

import re
from collections.abc import Iterable, Mapping

import numpy as np
import polars as pl

from densiscope.api import Flags, Ints, Role, Table
from densiscope_plugins.readers.grid.number_texts import is_number, stacked

_UNIT_OR_TYPE = re.compile(
    r"[\[(<].*[\])>]|[%°$€£].?|[kcdmµμun]?(m|g|s|l|hz|pa|v|w)([23²³]|/\w+)?|deg\w*|rad|px|pixels?"
    r"|(kilo|centi|milli)?(met(er|re)|gram|second)s?|min|h|ft|mi|in|lbs?|usd|eur|gbp|a\.u\.|units?"
    r"|u?int(eger)?\d*|float\d*|[fi](32|64)|double|real|num(ber|eric)?|str(ing)?|text|bool(ean)?"
    r"|continuous|discrete|nominal|date|time|class|target|meta|ignore|weight",
    re.IGNORECASE,
)
_FLAGS = {"class": Role.CLASS, "target": Role.CLASS, "meta": Role.UNUSED, "ignore": Role.UNUSED}
# What is data although it is no number: a date, an angle, a vector, a place or a truth value.
_OTHER_VALUE = (
    r"^(?i:true|false|yes|no)$|^(?i:point ?z? ?)?[\[({]?[NSEW]? ?[-+]?\.?\d"
    r"[-+\d\s.,:;/°º'\"′″TZNSEWAPMe年月日]*[\])}]?$"
    r"|^(?i:(\d\d?[-/ ])?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-/ ]\d[\d,: ]+)$"
)
_USUAL_NAME = re.compile(
    r"[xy]|(\w+[ _])?(name|id|word|text|title|string|label|value|address|city|company|sequence"
    r"|term|item|product|description|email|firm|vendor|supplier|customer|client|organi[sz]ation"
    r"|manufacturer|employer|payee|merchant|institution|nom|nombre|firma)s?|companies"
    r"|\w*(名称|姓名)|公司名?|企业|单位|客户|供应商|名字|地址|标题|文本",
    re.IGNORECASE,
)
_LATE_ROWS = 30


def is_rule(cells: Iterable[str | None]) -> bool:
    """Whether a row is a line drawn with dashes or the like. Lone dashes are missing numbers."""
    filled = [cell for cell in cells if cell]
    return all(re.fullmatch(r"[-=_+*~:|─ ]+", cell) for cell in filled) and any(
        re.search(r"[-=_*~─]{3}", cell) for cell in filled
    )


def _mostly(is_datum: Flags, is_filled: Flags) -> Flags:
    """Flag the columns in which at least half of the filled cells are flagged in `is_datum`."""
    counts = is_datum.sum(0)
    found: Flags = counts >= np.maximum((is_filled & ~is_datum).sum(0), 1)
    return found


class Excerpt:
    """A run of non-blank rows, analysed to find the header. Methods use indices into these rows.

    `numeric_columns` flags the columns that mostly hold numbers, and `data_columns` also those of
    dates, vectors or other such values. A *word* is a filled cell that is neither. `number_counts`
    and `word_counts` count each row's values and words within the data columns, and `cell_counts`
    its filled cells in all. `width` is the usual count of filled cells.

    `lengths` gives, for some lines of a text file, how many cells its separators make.
    """

    def __init__(
        self, cells: pl.DataFrame, lines: list[int], lengths: Mapping[int, int] = {}
    ) -> None:
        self.lines = lines
        self.rows: list[tuple[str | None, ...]] = cells.rows()
        self.lengths = [lengths.get(line) for line in lines]
        text = pl.col("text")
        kinds = stacked(cells).select(
            filled=text.is_not_null(),
            number=is_number(text).fill_null(False),
            other=text.str.contains(_OTHER_VALUE).fill_null(False),
            value=~text.str.contains(Table.MISSING).fill_null(True),
        )
        filled, number, other, value = (
            kind.to_numpy().reshape(cells.width, -1).T for kind in kinds
        )
        starts_with_hash = np.array([(row[0] or "").startswith("#") for row in self.rows])
        self.is_comment = value[:, 0] & starts_with_hash
        plain = np.flatnonzero(~self.is_comment)
        body = plain[len(plain) // 2 :] if len(plain) > 1 else np.arange(len(lines))[-1:]
        self.numeric_columns = _mostly(number[body], value[body])
        is_datum = number | (other & ~self.numeric_columns)
        self.is_word = value & ~is_datum
        self.data_columns = _mostly(is_datum[body], value[body])
        self.number_counts = is_datum[:, self.data_columns].sum(1)
        self.word_counts = self.is_word[:, self.data_columns].sum(1)
        self.cell_counts = filled.sum(1)
        with_data = body[self.number_counts[body] > 0]
        self.width = int(np.median(self.cell_counts[with_data if len(with_data) else body]) + 0.5)
        self.is_wide = (self.cell_counts * 2 >= self.width) & (
            filled[:, 1:].any(1) | (self.width == 1)
        )
        if self.data_columns.any():
            self.is_comment &= (self.word_counts > 0) | (self.number_counts == 0)
        self._preamble_end = self._find_preamble_end(body)

    def _find_preamble_end(self, body: Ints) -> int:
        """Return the index after any leading rows whose length differs from all the rows below.

        A leading row of numbers counts as preamble only if it could give the table's size, so it
        must hold whole numbers.
        """
        usual = {self.lengths[at] for at in body} - {None}
        if len(usual) != 1:
            return 0
        is_odd = [
            length not in (*usual, None) and count != self.width
            for length, count in zip(self.lengths, self.cell_counts, strict=True)
        ]
        end = int(np.argmin(is_odd | self.is_comment))
        is_size = end == 1 and all((cell or "0").isdecimal() for cell in self.rows[0])
        is_clean_below = not (is_odd & ~self.is_comment)[end:].any()
        return end if is_clean_below and (is_size or self.is_word[:end].any()) else 0

    def find_header(self) -> tuple[int | None, int | None]:
        """Return the index of the header, and that of a row that casts doubt. Each may be None."""
        if not self.data_columns.any():
            return self._header_of_text(), None
        solid = (
            ~self.is_comment
            & (self.number_counts > self.word_counts)
            & (self.cell_counts >= self.width)
        )
        solid[: self._preamble_end] = False
        start = int(np.argmax(solid if solid.any() else self.number_counts > 0))
        above = [at for at in range(start) if self._could_be_header(at, start)]
        best = max(reversed(above), key=self._merit, default=None)
        for late in range(start + 1, min(start + _LATE_ROWS, len(self.rows) // 2 + 1)):
            apart = self.lines[late] > self.lines[late - 1] + 1
            if (
                self.word_counts[late] == self.data_columns.sum()
                and not self.is_comment[late]
                and self._merit(late)[1] >= self.width
                and (self._has_usual_name(late) if best is None else apart)
                and (best is None or self.rows[late] != self.rows[best])
            ):
                return late, late  # What is above it may be settings, or data.
        if best is None or self._merit(best)[1] < self.width - 1:
            if (sure := self._is_numeric_header(start)) is not None:
                return start, None if sure else start
            if best is None and start == 1 and self._is_above_row_numbers(0):
                return 0, None
            if best is None:
                return None, start if self.word_counts[start] else None
        if best - 1 in above and self._merit(best - 1) == self._merit(best):
            if self._has_usual_name(best) != self._has_usual_name(best - 1):
                return (best - 1 if self._has_usual_name(best - 1) else best), None
            return best - 1, best
        numbers = "".join(self._numeric_cells(best, words=False))
        return best, best if re.search("[.,][0-9]", numbers) else None

    def first_row(self, header: int | None) -> int:
        """Where the data begins: below any units, or with no header, below any titles."""
        at = self._preamble_end if header is None else header + 1
        while at < len(self.rows) and (
            self.is_comment[at] or not (self.is_wide[at] or self.number_counts[at])
            if header is None
            else self._is_units(at)
        ):
            at += 1
        return at

    def flagged_roles(self, header: int) -> dict[int, Role]:
        """The roles that the rows between the header and the data give to columns, by place."""
        return {
            place: _FLAGS[cell.lower()]
            for row in self.rows[header + 1 : self.first_row(header)]
            for place, cell in enumerate(row)
            if cell and cell.lower() in _FLAGS
        }

    def names(self, header: int) -> list[str | None]:
        """The names in the header row, without a comment mark and aligned to the data."""
        names = [cell and " ".join(cell.split()) for cell in self.rows[header]]
        first = names[0] or ""
        if first.startswith("#"):
            bare = first.lstrip("# ")
            if not bare and self.cell_counts[header] > self.width:
                return [*names[1:], None]
            names[0] = first if first.startswith("# of ") else bare or first
        elif self.cell_counts[header] == self.width - 1 and self._has_row_names(header):
            return [None, *names[:-1]]
        return names

    def _is_above_row_numbers(self, at: int) -> bool:
        """Whether a row's first cell is blank, and those below it count from 0 or 1."""
        blank, *below = (row[0] for row in self.rows[at : at + 3])
        return blank is None and below in (["0", "1"], ["1", "2"])

    def _has_row_names(self, header: int) -> bool:
        """Whether the first column has the rows' names and no header, as R writes them."""
        names, body = self.rows[header], self.rows[header + 1 :]
        last = self.width - 1
        if len(body) < 2 or not all(names[:last]) or not all(row[last] for row in body):
            return False
        firsts = [row[0] for row in body]
        if len(set(firsts)) < len(body) or re.search(
            "(?i)(name|id)$|^(no?|index|row)$", names[0] or ""
        ):
            return False
        if not self.data_columns[0] or firsts == [str(at + 1) for at in range(len(body))]:
            return True
        has_fractions = any("." in (cell or "") for row in body for cell in row[1:])
        is_one_short = self.lengths[header] == last
        return is_one_short and has_fractions and all((cell or "").isdecimal() for cell in firsts)

    def _header_of_text(self) -> int | None:
        """Return the index of the header in a table that has no numeric columns, or None."""
        full = self.is_wide & (self.cell_counts >= self.width - 1) & ~self.is_comment
        at = int(np.argmax(full))
        if self._has_usual_name(at):
            return at
        columns = zip(*self.rows[at:], strict=True)
        recurs = any(column[0] and column[0] in column[1:] for column in columns)
        return None if recurs or self.width == 1 else at

    def _could_be_header(self, at: int, start: int) -> bool:
        if not self.is_comment[at]:
            return bool(self.is_wide[at] and self.word_counts[at] >= max(self.number_counts[at], 1))
        last = not self.is_comment[at + 1 : start].any()
        names = [name for name in self.names(at) if name]
        return (
            last
            and len(names) == self.width
            and not self.number_counts[at]
            and "##" not in names[0]
        )

    def _merit(self, at: int) -> tuple[bool, int, bool]:
        """How well a row would serve as the header. Higher is better."""
        names = {cell for cell, word in zip(self.rows[at], self.is_word[at], strict=True) if word}
        is_apart = (
            at > 0 and self.lines[at] > self.lines[at - 1] + 1
        )  # Units are right below names.
        return (
            is_apart or not self._is_units(at),
            min(len(names), self.width),
            not self.is_comment[at],
        )

    def _has_usual_name(self, at: int) -> bool:
        return any(_USUAL_NAME.fullmatch(cell or "") for cell in self.rows[at])

    def _numeric_cells(self, at: int, *, words: bool) -> list[str]:
        wanted = self.data_columns & (self.is_word[at] == words)
        return [cell for cell, keep in zip(self.rows[at], wanted, strict=True) if keep and cell]

    def _is_units(self, at: int) -> bool:
        """Whether a row holds units, types, role flags or a drawn line, and not names or data."""
        if self.number_counts[at] or not self.word_counts[at]:
            cells = [cell.lower() for cell in self.rows[at] if cell]
            # A row of flags may mark only columns of text. Their first cell is never a name.
            return is_rule(cells) or (not self.rows[at][0] and set(cells) <= _FLAGS.keys())
        cells = self._numeric_cells(at, words=True)
        # Types may be single letters (continuous, discrete, time), and then some letter recurs.
        are_letters = set(cells) <= set("cdt") and len(set(cells)) < len(cells)
        types = sum(bool(_UNIT_OR_TYPE.fullmatch(cell)) for cell in cells)
        return are_letters or types * 2 >= len(cells)

    def _is_numeric_header(self, at: int) -> bool | None:
        """Whether a row of evenly rising numbers, such as 2019, 2020, 2021, is a header.

        Returns True if it surely is, False if it may be, and None if it is data.
        """

        def steps(row: int) -> list[float]:
            cells = self._numeric_cells(row, words=False)
            if not all(re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", cell) for cell in cells):
                return []
            if len(cells) < 3 and not all(map(str.isdecimal, cells)):
                return []
            values = [float(cell) for cell in cells]
            gaps = set(np.diff(values).round(6))
            even = len(gaps) == 1 and values[1] > values[0] and (len(values) > 2 or gaps == {1})
            return values if even else []

        values, below = steps(at), range(at + 1, min(at + 10, len(self.rows)))
        if not values or not below or any(steps(row) for row in below):
            return None
        rest = [cell for row in below for cell in self._numeric_cells(row, words=False)]
        if values == list(range(len(values))) and (
            self.rows[at][0] is None or not any(cell.lstrip("-").isdigit() for cell in rest)
        ):
            return True
        if values[0] >= 1900 and values[-1] <= 2100:
            return not self.data_columns[0] or bool(self.word_counts[at])
        return False if len(values) > 3 else None
