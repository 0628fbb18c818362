"""Finding the rows below the header that are not data: comments, rules and remarks."""

import re

import numpy as np
import polars as pl

from densiscope.api import Table
from densiscope_plugins.readers.grid.header_search import Excerpt, is_rule
from densiscope_plugins.readers.grid.number_texts import is_number

_REMARK = re.compile(r"(notes?|sources?) ?:|\*+ |©|```|\x1a|\(?\d+ rows", re.IGNORECASE)
_FOOT_ROWS = 20
_WORDS_IN_PROSE = 5


def comment_rows(cells: pl.DataFrame, top: Excerpt) -> pl.Series:
    """The rows that begin with #, unless they have numbers where numbers belong."""
    marked = cells.lazy().select(pl.first().str.starts_with("#")).collect().to_series().arg_true()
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
    """Whether a row is a drawn line. Cells of exactly three dashes are missing numbers instead."""
    return is_rule(row) and any(cell != "---" for cell in row[:2])


def foot_start(cells: pl.DataFrame, lines: pl.Series, top: Excerpt) -> int:
    """Return the index of the first footer row, or the number of rows if there is no footer.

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
        elif is_word.sum() == foot.cell_counts[at]:
            is_set_apart = gaps[at - 1] > gaps.min()
            leads_remarks = is_lone and top.width > 3 and end == start + at + 1 < cells.height
            if not (is_set_apart or leads_remarks or _is_remark(row, label, top)):
                continue  # It is dropped only if a row above it is.
        elif not (_REMARK.match(label) and is_word[0]):
            break
        end = start + at
    return end


def _is_remark(row: tuple[str | None, ...], label: str, top: Excerpt) -> bool:
    """Whether a row with no numbers reads as a remark, and not as data with missing values."""
    if _REMARK.match(label) or (top.data_columns[0] and " " in label):
        return True
    if sum(map(bool, row)) * 2 > top.width:
        return False
    firsts = [each[0] for each in top.rows[len(top.rows) // 4 : len(top.rows) // 2 + 1]]
    most_words = max(len((first or "").split()) for first in firsts)
    is_prose = len(label.split()) >= max(_WORDS_IN_PROSE, 2 * most_words)
    return bool(top.data_columns[0] or is_prose or (not row[0] and all(firsts)))
