"""Finding the rows that sum up other rows: totals, subtotals, means and the like.

A label such as "Total" only makes a row a suspect, since it may be the name of a firm. The row's
numbers decide.
"""

import math
import re
from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np
import polars as pl

from densiscope.api import Flags, Floats, Ints

_SUM_WORDS = (
    r"(grand |sub-? ?|sous-)?tota(ls?|al|le|ux|lt)|sum|summa|suma|soma|somme|(zwischen)?summe"
    r"|(ins)?gesamt(summe|ergebnis)?|итого|всего|[合总總小累]计|[合總小総]計|합계"
)
_MEAN_WORDS = (
    r"mean|average|avg|mittelwert|durchschnitt|moyenne|média|promedio|среднее|平均[分值値]?|평균"
)
_SUM_STEMS = ["tota", "sum", "som", "gesamt", "того", "ТОГО", "сего", "СЕГО", "计", "計", "합계"]
_MEAN_STEMS = ["mean", "average", "avg", "mittelwert", "schnitt", "moyenne", "média", "平均"]
_SUM_LABEL = rf"(?i)(?:^|\s)(?:{_SUM_WORDS})(?:$|[\s:.])|[合总小]计$"
_LABEL = rf"{_SUM_LABEL}|(?:^|\s)(?:{_MEAN_WORDS})(?:$|[\s:.])"
_LONGEST_LABEL = 60
_MOST_WORDS_AT_THE_FOOT = 4
_SHARE_BY_CHANCE = 0.05
_STATISTICS: dict[str, tuple[Callable[[Floats], object], ...]] = {
    rf"{_SUM_WORDS}|.*[合总小]计|all|overall": (np.sum, np.mean),
    _MEAN_WORDS: (np.mean,),
    "median|中位数": (np.median,),
    "min(imum)?|最[小低][值分]?": (np.min,),
    "max(imum)?|最[大高][值分]?": (np.max,),
    "n|count|anzahl|计数": (len,),
    r"sd|std|st(andar)?d?\.? ?dev(iation)?|标准差": (np.std, lambda values: np.std(values, ddof=1)),
}
_FOOT_ROWS = 20
_TRIAL_ROWS = 5000
_TRIAL_COLUMNS = 30
_ROWS_IN_A_SURE_SUM = 5


def total_rows(cells: pl.DataFrame, numbers: pl.DataFrame) -> list[int]:
    """The rows whose numbers are the sums, the means or other statistics of other rows.

    A row needs a label such as "Subtotal" for that, unless it is first or last and holds sums.
    """
    # In a column of numbers, a label leaves a gap.
    complete = {column.name for column in numbers if not column.has_nulls()}
    worded = [column for column in cells if column.name not in complete]
    texts = pl.DataFrame(worded[:5])
    # "Average" is a common rating, and testing all its rows is slow, so the first rows decide.
    may_have_means = cells.height <= _TRIAL_ROWS or total_rows(
        cells.head(_TRIAL_ROWS), numbers.head(_TRIAL_ROWS)
    )
    rows, labels = _labelled_rows(texts, _SUM_STEMS + _MEAN_STEMS if may_have_means else _SUM_STEMS)
    foot = dict(_foot_labels(texts))
    found = set[int]()
    if len(rows) or foot:
        arrays = (column.to_numpy() for column in (*numbers, *_clock_columns(cells)))
        columns = [np.where(np.isinf(each), np.nan, each) for each in arrays]
        found.update(_subtotals(columns, rows, labels, list(foot)).tolist())
        # "Average" or "Max" on several rows is a rating or a name.
        foot = {
            row: words
            for row, words in foot.items()
            if np.sum in _STATISTICS[words] or not _is_repeated(texts, row, words)
        }
        found.update(_summaries_at_the_foot(columns, foot, found))
    if not found and numbers.height > _ROWS_IN_A_SURE_SUM:
        found.update([row for row in (numbers.height - 1, 0) if _holds_sums(numbers, row)][:1])
    return sorted(found)


def _labelled_rows(texts: pl.DataFrame, stems: list[str]) -> tuple[Ints, pl.Series]:
    """The rows with a word for a sum or a mean in some cell, and those cells in lower case."""
    if not texts.width:
        return np.empty(0, np.int64), pl.Series(dtype=pl.String)
    # A search for plain text is several times as quick, and leaves few rows for the pattern.
    is_likely = pl.all().str.contains_any(stems, ascii_case_insensitive=True)
    rows = texts.lazy().select(pl.any_horizontal(is_likely)).collect().to_series().arg_true()
    is_label = pl.all().str.contains(_LABEL) & (pl.all().str.len_chars() <= _LONGEST_LABEL)
    matches = texts[rows].select(pl.when(is_label).then(pl.all()))
    labels = matches.select(pl.coalesce(pl.all()).str.to_lowercase()).to_series()
    return rows.filter(labels.is_not_null()).to_numpy().astype(np.int64), labels.drop_nulls()


def _foot_labels(texts: pl.DataFrame) -> Iterator[tuple[int, str]]:
    """The unbroken run of last rows that are named for a statistic, each with its pattern."""
    for row in range(texts.height - 1, max(texts.height - _FOOT_ROWS, 0), -1):
        cells = [cell.strip(" :.") for cell in texts.row(row) if cell]
        cells = [cell for cell in cells if len(cell.split()) <= _MOST_WORDS_AT_THE_FOOT]
        patterns = (
            words
            for words in _STATISTICS
            if any(re.search(rf"(?i)(^|\s)({words})($|\s)", cell) for cell in cells)
        )
        if not (pattern := next(patterns, None)):
            return
        yield row, pattern


def _is_repeated(texts: pl.DataFrame, row: int, words: str) -> bool:
    """Whether other rows have the same label as this one."""
    labelled = (column for column in texts if re.search(rf"(?i)\b({words})", column[row] or ""))
    return any((column == column[row]).sum() > 1 for column in labelled)


def _clock_columns(cells: pl.DataFrame) -> Iterator[pl.Series]:
    """The columns of hours and minutes, such as a time sheet adds up, in minutes."""
    for column in cells:
        if re.fullmatch(r"\d+:\d\d(:\d\d)?", column[0] or ""):
            parts = column.str.extract_groups(r"^(\d+):(\d\d)(?::(\d\d))?$").struct.unnest()
            hours, minutes, seconds = parts.cast(pl.Float64)
            yield hours * 60 + minutes + seconds.fill_null(0) / 60


def _subtotals(columns: list[Floats], rows: Ints, labels: pl.Series, foot: list[int]) -> Ints:
    """The labelled rows that hold the sums or the means of a block of rows, or of the table."""
    if not len(rows):
        return rows
    is_mean = ~labels.str.contains(_SUM_LABEL).to_numpy()
    filled, summed, explained = np.zeros((3, len(rows)), np.int64)
    is_sure, repeats_one = np.zeros(len(rows), bool), np.ones(len(rows), bool)
    beside = np.clip([rows - 1, rows + 1], 0, len(columns[0]) - 1 if columns else 0)
    for column in columns:
        claimed, is_repeat = column[rows], np.isnan(column[rows])
        is_sum, is_average = np.zeros((2, len(rows)), bool)
        for sums, counts in _blocks(column, rows, foot):
            fits = _agree(claimed, sums, counts) & (claimed != 0) & (counts > 1) & ~is_mean
            is_sum |= fits
            is_sure |= fits & _is_beyond_chance(claimed, counts)
            is_average |= _agree(claimed, sums / np.maximum(counts, 1), 1) & (counts > 1)
            is_repeat |= (claimed == sums) & (counts == 1)
        # In a sorted table, a row among its ties is their mean, which shows nothing.
        is_tie = is_average & ~is_sum & ((column[beside] == claimed) & (beside != rows)).any(axis=0)
        filled += ~np.isnan(claimed) & ~is_tie
        summed += is_sum
        explained += is_sum | (is_average & ~is_tie)
        repeats_one &= is_repeat
    # Beside its sums, a total may hold the mean of a rate or a price.
    is_total = is_sure | ((summed > 0) & (explained * 2 > filled))
    if is_total.any():  # The total of a group of one row repeats that row.
        is_total |= repeats_one & (filled > 0) & ~is_mean
    # A mean looks like any other value, so several rows must match in every column.
    fits_as_mean = is_mean & (explained == filled) & (filled > 0)
    if fits_as_mean.sum() >= max(2, 0.8 * is_mean.sum()):
        return np.union1d(rows[fits_as_mean], _by_label(rows, labels, is_total))
    return _by_label(rows, labels, is_total)


def _by_label(rows: Ints, labels: pl.Series, fits: Flags) -> Ints:
    """Return the rows whose label is mostly found on rows that pass the test for a total.

    Among many rows of a firm named Total, a few will pass by chance. Where most rows with a label
    do pass, the rest are totals that include withheld cells.
    """
    if fits.mean() < _SHARE_BY_CHANCE:
        return rows[:0]
    label_numbers = labels.rank("dense").to_numpy().astype(np.int64)
    fitting, in_all = (np.bincount(label_numbers, each)[label_numbers] for each in (fits, None))
    found: Ints = rows[fitting * 2 > in_all]
    return found


def _blocks(column: Floats, rows: Ints, foot: list[int]) -> list[Floats]:
    """For each labelled row, the sum and the count of the plain rows that it may stand for.

    Those are the rows since the last label, up to the next label, all above it, or all.
    """
    is_plain = ~np.isnan(column)
    is_plain[rows] = is_plain[foot] = False
    terms, starts = (np.where(is_plain, column, 0), is_plain), np.append(0, rows)
    running = np.cumsum([np.add.reduceat(each, starts) for each in terms], axis=1)
    above, whole = running[:, :-1], running[:, -1:]
    since_last, until_next = np.diff(above, prepend=0), np.diff(above, append=whole)
    return [since_last, until_next, above, np.broadcast_to(whole, above.shape)]


def _summaries_at_the_foot(
    columns: list[Floats], foot: dict[int, str], subtotals: set[int]
) -> list[int]:
    """The last rows that hold the statistic which they are named for, of the rows above."""
    found = list[int]()
    is_data = np.ones(len(columns[0]) if columns else 0, bool)
    for row in sorted(foot) if columns else ():
        is_data[[*subtotals, *found]] = False
        claims = [(c[row], c[:row][is_data[:row] & ~np.isnan(c[:row])]) for c in columns]
        claims = [
            (claimed, body) for claimed, body in claims if not np.isnan(claimed) and len(body)
        ]
        statistics = _STATISTICS[foot[row]]
        fitting, has_sum, is_sure = 0, False, False
        for claimed, body in claims:
            is_sum = np.sum in statistics and _agree(claimed, body.sum(), len(body))
            has_sum |= bool(is_sum)
            is_sure |= bool(is_sum and _is_beyond_chance(claimed, len(body)))
            others = [each(body) for each in statistics] if len(body) > 1 else []
            fitting += bool(is_sum or _agree(claimed, np.array(others), 1).any())
        # A person named Max may well share the top mark, so that needs more to go on.
        is_weak = np.mean not in statistics and len(foot) == 1
        fewest = 3 if is_weak else 2 if np.sum in statistics and not has_sum else 1
        if is_sure or (fitting * 2 > len(claims) and fitting >= fewest):
            found.append(row)
    return found


def _agree(claimed: Floats, exact: Floats, terms: Floats | int) -> Flags:
    """Flag where `claimed` equals `exact`, allowing for the rounding of `terms` written values."""
    step = np.zeros(np.shape(claimed))
    for decimals in range(6, -1, -1):
        step = np.where(np.round(claimed, decimals) == claimed, 10.0**-decimals, step)
    # A sum of rounded terms may be off by several steps, but only by a small share of itself.
    slack = np.maximum(step / 2, np.minimum(step * np.sqrt(terms), np.abs(exact) / 200))
    slack = np.minimum(slack, np.abs(exact) / 20)
    fits: Flags = np.abs(claimed - exact) <= slack + np.abs(exact) * 1e-6
    return fits


def _is_beyond_chance(total: Floats, terms: Floats | int) -> Flags:
    """Whether one matching sum is proof enough: it has many terms, or several digits."""
    has_digits = (np.abs(total) > 100) | (total != np.round(total))
    is_long = np.greater_equal(terms, _ROWS_IN_A_SURE_SUM) & (np.abs(total) > 1)
    sure: Flags = is_long | (has_digits & np.greater(terms, 1))
    return sure


def _holds_sums(numbers: pl.DataFrame, row: int) -> bool:
    """Whether a row with no label has the sums of all the others, in most of its numbers."""
    filled = list(islice((column for column in numbers if column[row]), _TRIAL_COLUMNS))
    finite = (column for column in filled if math.isfinite(column[row]))
    sums = [c for c in finite if math.isclose(2 * c[row], c.sum(), rel_tol=5e-7)]
    # In a table that is mostly zeros, a number may equal the only other one in its column.
    sure = sum((column != 0).sum() > 2 for column in sums)
    return sure > 1 and (len(sums) == len(filled) or (sure > 2 and len(sums) * 2 > len(filled)))
