"""Finding the rows below the header that are not data: comments, rules, remarks and totals."""

import math
import re

import numpy as np
import polars as pl

from densiscope.api import Flags, Floats, Ints, Table
from densiscope_plugins.readers._header import Excerpt, is_rule
from densiscope_plugins.readers._numerals import is_number

_TOTAL_WORD = (
    r"(grand |sub-?)?totals?|sum|(zwischen)?summe|gesamt|totaal|totale|итого|[合总小]计|合計"
)
_TOTAL_STEMS = ["tota", "sum", "gesamt", "того", "ТОГО", "计", "計"]
_TOTAL = re.compile(rf"({_TOTAL_WORD}|mean|average|平均[分值]?)\s*:?", re.IGNORECASE)
_REMARK = re.compile(r"(notes?|sources?) ?:|\*+ |©|```|\x1a|\(?\d+ rows", re.IGNORECASE)
_FOOT_ROWS = 20
_WORDS_IN_PROSE = 5


def comment_rows(cells: pl.DataFrame, top: Excerpt) -> pl.Series:
    """The rows that begin with #, unless they have numbers where numbers belong."""
    marked = cells.to_series().str.starts_with("#").arg_true()
    if marked.is_empty():
        return marked
    numeric = pl.nth(top.numeric_columns.nonzero()[0].tolist())
    if top.numeric_columns.any():
        word = ~is_number(numeric) & ~numeric.str.contains(Table.MISSING)
        comment = pl.any_horizontal(word) | pl.all_horizontal(numeric.is_null())
    elif top.width > 1:
        comment = pl.nth(top.width - 1).is_null()
    else:
        comment = pl.first().str.contains("^#+( |$)")
    return marked.filter(cells[marked].select(comment).to_series())


def stray_rows(cells: pl.DataFrame, top: Excerpt, header: int | None) -> list[int]:
    """The rows that are rules, or that repeat the header, as where files were joined."""
    first = pl.first()
    repeated = top.rows[header] if header is not None and top.width > 1 else (None,)
    is_suspect = first.str.starts_with("--") | first.str.starts_with("==")
    is_suspect |= first == (repeated[0] or "")
    places = cells.lazy().select(is_suspect).collect().to_series().arg_true()
    return [
        place
        for place, row in zip(places, cells[places].iter_rows(), strict=True)
        if row == repeated or (_is_drawn_line(row) and top.width > 1)
    ]


def _is_drawn_line(row: tuple[str | None, ...]) -> bool:
    """Among the data, three dashes in each cell are missing numbers."""
    return is_rule(row) and any(cell != "---" for cell in row[:2])


def foot_start(cells: pl.DataFrame, lines: pl.Series, top: Excerpt, *, has_header: bool) -> int:
    """The first of the totals and remarks at the end, or the number of rows if there are none.

    A last row that only lacks its numbers is still data.
    """
    end, start = cells.height, max(cells.height - _FOOT_ROWS, 0)
    if cells.height < 2:
        return end
    foot = Excerpt(cells[start:], lines[start:].to_list())
    gaps = np.diff(foot.lines)
    for at in range(len(foot.rows) - 1, 0, -1):
        row, is_word = foot.rows[at], foot.is_word[at]
        label = next(cell for cell in row if cell)
        is_lone = foot.cell_counts[at] == 1 < top.width
        if _is_drawn_line(row):
            pass
        elif not top.data_columns.any():
            if not (is_lone and _REMARK.match(label)):
                break
        elif _TOTAL.fullmatch(label) and is_word.sum() == 1:
            is_in_a_word_list = not has_header and label.islower()
            if is_in_a_word_list or (cells[:, row.index(label)] == label).sum() > 1:
                break
        elif is_word.sum() == foot.cell_counts[at]:
            is_set_apart = gaps[at - 1] > gaps.min()
            leads_remarks = is_lone and top.width > 3 and end == start + at + 1 < cells.height
            if not (is_set_apart or leads_remarks or _is_remark(row, label, top)):
                continue  # It goes only if a row above it does.
        elif not (_REMARK.match(label) and is_word[0]):
            break
        end = start + at
    return end


def _is_remark(row: tuple[str | None, ...], label: str, top: Excerpt) -> bool:
    """Whether a row of words alone is unlike the table's rows in more than its lack of numbers."""
    if _REMARK.match(label) or (top.data_columns[0] and " " in label):
        return True
    if sum(map(bool, row)) * 2 > top.width:
        return False
    firsts = [each[0] for each in top.rows[len(top.rows) // 4 : len(top.rows) // 2 + 1]]
    most_words = max(len((first or "").split()) for first in firsts)
    is_prose = len(label.split()) >= max(_WORDS_IN_PROSE, 2 * most_words)
    return bool(top.data_columns[0] or is_prose or (not row[0] and all(firsts)))


def total_rows(cells: pl.DataFrame, numbers: pl.DataFrame) -> list[int]:
    """The rows whose numbers are the sums of rows above them.

    A row needs a label such as "Subtotal" for that, unless it is the last one.
    """
    if numbers.height < 3:
        return []
    # In a column of numbers, a label leaves a gap.
    worded = [c for c in cells if c.name not in numbers or numbers[c.name].has_nulls()]
    texts = pl.DataFrame(worded[:5])
    labelled = _rows_matching(texts, rf"(?i)(?:^|\s)(?:{_TOTAL_WORD})(?:$|[\s:])|[合总小]计$")
    if not len(labelled):
        return [numbers.height - 1] * _ends_with_sums(numbers)
    is_sum = np.zeros(len(labelled), bool)
    for column in numbers:
        is_sum |= _are_sums(column.fill_null(0).to_numpy(), labelled)
    # Where most rows that just say "Total" are sums, the rest are too, and have been rounded.
    is_plain = np.isin(labelled, _rows_matching(texts, rf"(?i)^(?:{_TOTAL_WORD})\s*:?$"))
    if is_sum[is_plain].sum() * 2 > is_plain.sum():
        is_sum |= is_plain
    found: list[int] = labelled[is_sum].tolist()
    return found


def _rows_matching(cells: pl.DataFrame, pattern: str) -> Ints:
    """The rows with a cell that matches a pattern for the word of a total."""
    if not cells.width:
        return np.empty(0, np.int64)
    # A search for plain text is several times as quick, and leaves few rows for the pattern.
    is_likely = pl.all().str.contains_any(_TOTAL_STEMS, ascii_case_insensitive=True)
    rows = cells.lazy().select(pl.any_horizontal(is_likely)).collect().to_series().arg_true()
    matches = cells[rows].select(pl.any_horizontal(pl.all().str.contains(pattern)))
    return rows.filter(matches.to_series()).to_numpy().astype(np.int64)


def _are_sums(values: Floats, rows: Ints) -> Flags:
    """Whether each row holds the sum since the last such row, or that of all above or in all."""
    others = values.copy()
    others[rows] = 0
    above = np.nancumsum(others)[rows]
    since_last, counts = np.diff(above, prepend=0), np.diff(rows, prepend=-1) - 1
    fits = np.isclose(values[rows], above, rtol=1e-4) & (rows > 1)
    fits |= np.isclose(values[rows], np.nansum(others), rtol=1e-4)
    fits |= np.isclose(values[rows], since_last, rtol=1e-4) & (counts > 1)
    found: Flags = fits & (values[rows] != 0)
    return found


def _ends_with_sums(numbers: pl.DataFrame) -> bool:
    filled = [column for column in numbers if column[-1]] if numbers.height > 5 else []
    return len(filled) > 1 and all(math.isclose(c[-1], c[:-1].sum(), rel_tol=1e-6) for c in filled)
