"""Finding the header among the titles, comments and units at the top of a grid of text."""

import re

import numpy as np
import polars as pl

from densiscope.api import Table
from densiscope_plugins.readers._numerals import is_number, stacked

_UNIT_OR_TYPE = re.compile(
    r"[\[(<].*[\])>]|[%°$€£].?|[kcdmµμun]?(m|g|s|l|hz|pa|v|w)([23²³]|/\w+)?|deg\w*|rad|px|pixels?"
    r"|(kilo|centi|milli)?(met(er|re)|gram|second)s?|min|h|ft|mi|in|lbs?|usd|eur|gbp|a\.u\.|units?"
    r"|u?int(eger)?\d*|float\d*|[fi](32|64)|double|real|num(ber|eric)?|str(ing)?|text|bool(ean)?"
    r"|continuous|discrete|nominal|:?-{2,}:?|=+",
    re.IGNORECASE,
)
_USUAL_NAME = re.compile(
    r"[xy]|(\w+[ _])?(name|id|word|text|title|string|label|value|address|city|company|sequence"
    r"|term|item|product|description|email)s?",
    re.IGNORECASE,
)
_LATE_ROWS = 30


class Top:
    """The first rows that are not blank. Methods take and return positions among them."""

    def __init__(self, cells: pl.DataFrame, lines: list[int]) -> None:
        self.lines = lines
        self.rows: list[tuple[str | None, ...]] = cells.rows()
        text = pl.col("text")
        kinds = stacked(cells).select(
            filled=text.is_not_null(),
            number=is_number(text).fill_null(False),
            value=~text.str.contains(Table.MISSING).fill_null(True),
        )
        filled, number, value = (kind.to_numpy().reshape(cells.width, -1).T for kind in kinds)
        self.word = value & ~number
        self.comment = self.word[:, 0] & [(row[0] or "").startswith("#") for row in self.rows]
        plain = np.flatnonzero(~self.comment)
        body = plain[len(plain) // 2 :] if len(plain) > 1 else np.arange(len(lines))[-1:]
        self.numeric = number[body].sum(0) >= np.maximum(self.word[body].sum(0), 1)
        self.numbers = number[:, self.numeric].sum(1)
        self.words = self.word[:, self.numeric].sum(1)
        self.filled = filled.sum(1)
        self.width = int(np.median(self.filled[body]) + 0.5)
        self.wide = (self.filled * 2 >= self.width) & (filled[:, 1:].any(1) | (self.width == 1))
        if self.numeric.any():
            self.comment &= (self.words > 0) | (self.numbers == 0)

    def find_header(self) -> tuple[int | None, int | None]:
        """The header, and a row that leaves it in doubt."""
        if not self.numeric.any():
            return self._header_of_text(), None
        solid = ~self.comment & (self.numbers > self.words) & (self.filled >= self.width)
        start = int(np.argmax(solid if solid.any() else self.numbers > 0))
        above = [at for at in range(start) if self._could_be_header(at, start)]
        best = max(reversed(above), key=self._merit, default=None)
        for late in range(start + 1, min(start + _LATE_ROWS, len(self.rows) // 2 + 1)):
            apart = self.lines[late] > self.lines[late - 1] + 1
            if (
                self.words[late] == self.numeric.sum()
                and not self.comment[late]
                and self._merit(late)[1] >= self.width
                and (self._has_usual_name(late) if best is None else apart)
                and (best is None or self.rows[late] != self.rows[best])
            ):
                return late, late  # What is above it may be settings, or data.
        if best is None or self._merit(best)[1] < self.width - 1:
            if (sure := self._counts_columns(start)) is not None:
                return start, None if sure else start
            if best is None:
                return None, start if self.words[start] else None
        if best - 1 in above and self._merit(best - 1) == self._merit(best):
            if self._has_usual_name(best) != self._has_usual_name(best - 1):
                return best - self._has_usual_name(best - 1), None
            return best - 1, best
        numbers = "".join(self._numeric_cells(best, words=False))
        return best, best if re.search("[.,][0-9]", numbers) else None

    def first_row(self, header: int | None) -> int:
        """Where the data begins: below any units, or with no header, below any titles."""
        at = 0 if header is None else header + 1
        while at < len(self.rows) and (
            self.comment[at] or not (self.wide[at] or self.numbers[at])
            if header is None
            else self._is_units(at)
        ):
            at += 1
        return at

    def names(self, header: int) -> list[str | None]:
        names = [cell and " ".join(cell.split()) for cell in self.rows[header]]
        first = names[0] or ""
        if first.startswith("#"):
            bare = first.lstrip("# ")
            if not bare and self.filled[header] > self.width:
                return [*names[1:], None]
            names[0] = first if first.startswith("# of ") else bare or first
        elif self.filled[header] == self.width - 1 and self._has_row_names(header):
            return [None, *names[:-1]]
        return names

    def _has_row_names(self, header: int) -> bool:
        """R writes the rows' names in a first column that the header does not mention."""
        names, body = self.rows[header], self.rows[header + 1 :]
        last = self.width - 1
        if len(body) < 2 or not all(names[:last]) or not all(row[last] for row in body):
            return False
        firsts = [row[0] for row in body]
        if firsts == [str(at + 1) for at in range(len(body))]:
            return not re.search("(?i)id$|^(no?|index|row)$", names[0] or "")
        distinct = not self.numeric[0] and len(set(firsts)) == len(body)
        return distinct and not re.search("(?i)(name|id)$", names[0] or "")

    def _header_of_text(self) -> int | None:
        full = self.wide & (self.filled >= self.width - 1) & ~self.comment
        at = int(np.argmax(full))
        if self._has_usual_name(at):
            return at
        columns = zip(*self.rows[at:], strict=True)
        recurs = any(column[0] and column[0] in column[1:] for column in columns)
        return None if recurs or self.width == 1 else at

    def _could_be_header(self, at: int, start: int) -> bool:
        if not self.comment[at]:
            return bool(self.wide[at] and self.words[at] >= max(self.numbers[at], 1))
        last = not self.comment[at + 1 : start].any()
        names = [name for name in self.names(at) if name]
        return last and len(names) == self.width and not self.numbers[at] and "##" not in names[0]

    def _merit(self, at: int) -> tuple[bool, int, bool]:
        names = {cell for cell, word in zip(self.rows[at], self.word[at], strict=True) if word}
        return not self._is_units(at), min(len(names), self.width), not self.comment[at]

    def _has_usual_name(self, at: int) -> bool:
        return any(_USUAL_NAME.fullmatch(cell or "") for cell in self.rows[at])

    def _numeric_cells(self, at: int, *, words: bool) -> list[str]:
        wanted = self.numeric & (self.word[at] == words)
        return [cell for cell, keep in zip(self.rows[at], wanted, strict=True) if keep and cell]

    def _is_units(self, at: int) -> bool:
        if self.numbers[at] or not self.words[at]:
            return all(re.fullmatch(":?--+:?", cell) for cell in self.rows[at] if cell)
        cells = self._numeric_cells(at, words=True)
        return sum(bool(_UNIT_OR_TYPE.fullmatch(cell)) for cell in cells) * 2 >= len(cells)

    def _counts_columns(self, at: int) -> bool | None:
        """Whether a row such as 2019, 2020, 2021 is surely a header. None if it is data."""

        def steps(row: int) -> list[int]:
            cells = self._numeric_cells(row, words=False)
            if not all(re.fullmatch("[0-9]{1,9}", cell) for cell in cells):
                return []
            values = [int(cell) for cell in cells]
            even = len(set(np.diff(values))) == 1 and values[1] > values[0]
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
            return not self.numeric[0] or bool(self.words[at])
        return False if len(values) > 3 else None
