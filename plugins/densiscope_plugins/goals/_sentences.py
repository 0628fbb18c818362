"""Choosing the column of text that says what each row is about."""

import re
from typing import NamedTuple

from densiscope.api import Inquiry, Kind, Role
from densiscope_plugins.goals._record_columns import (
    are_codes,
    heading_of,
    is_prose,
    mean_words,
    sampled_texts,
)

_MOST_CANDIDATES, _COMPARED_ROWS = 60, 200
_ENOUGH_WORDS = 8  # A title of this length says what a text is about.
_NAME = re.compile(r"(.* )?name|.*名称")
_NAME_OR_NUMBER = r"(^|\s)\W?(\p{Lu}[\p{Ll}.]|\d)"
_MAIN_TEXT = ("text", "full text", "tweet", "review", "review text")
_TITLE = re.compile(r"(.* )?(title|subject|summary|headline)|.*(标题|主题)")


class SentenceColumn(NamedTuple):
    """What a sample says of a column of text."""

    name: str
    is_prose: bool
    filled: float  # The share of the cells that have a text.
    distinct_count: int
    variety: float  # The distinct texts as a share of the filled cells.
    words: float  # In a text, on average.
    is_listing: bool  # Most words are names or numbers, as in a citation or a list of authors.

    @property
    def merit(self) -> tuple[bool, float, bool]:
        """Rounded, so that a question ties with its answer, and a ticket with its resolution."""
        said = self.filled * min(2 * self.variety, 1) * min(self.words / _ENOUGH_WORDS, 1)
        heading = heading_of(self.name)
        is_name = _NAME.fullmatch(heading)  # A product's name can be as long as its review.
        return self.is_prose and not is_name, round(said**0.5 * 5), heading in _MAIN_TEXT


def sentence_columns(inquiry: Inquiry) -> list[SentenceColumn]:
    """Describe the columns of words, the best first. Of equals, the first in the table is best."""
    table, found = inquiry.table, []
    names = [
        name
        for name, column in table.columns.items()
        if column.kind in (Kind.TEXT, Kind.CATEGORY)
        and column.role not in (Role.ID, Role.CLASS)
        and name not in table.numbers
        and name not in (inquiry.given.get("by"), inquiry.given.get("time"))
    ]
    for name in names[:_MOST_CANDIDATES]:
        sample = sampled_texts(table.cells[name])
        texts = sample.drop_nulls()
        if len(texts) and not are_codes(texts):
            distinct, words = texts.n_unique(), mean_words(texts)
            shares = len(texts) / len(sample), distinct, distinct / len(texts)
            is_listing = texts.str.count_matches(_NAME_OR_NUMBER).sum() > words * len(texts) / 2
            prose = is_prose(texts, heading_of(name))
            found.append(SentenceColumn(name, prose, *shares, words, bool(is_listing)))
    return sorted(found, key=lambda column: column.merit, reverse=True)


def columns_to_read(inquiry: Inquiry, columns: list[SentenceColumn]) -> list[str]:
    """Return the name of the best column, or those of a title and of the text under it."""
    useful = [each for each in columns if each.merit[1] >= columns[0].merit[1] / 2]
    titles = [each for each in useful if _TITLE.fullmatch(heading_of(each.name))]
    bodies = [each for each in useful if each.merit[0] and not (each in titles or each.is_listing)]
    titles = [each for each in titles if not _is_made_from_a_name(inquiry, each.name, columns)]
    return [titles[0].name, bodies[0].name] if titles and bodies else [columns[0].name]


def _is_made_from_a_name(inquiry: Inquiry, title: str, columns: list[SentenceColumn]) -> bool:
    """Whether a title mostly repeats a name in its row, such as the author's or the product's."""
    rows = inquiry.table.cells.head(_COMPARED_ROWS)
    names = [each.name for each in columns if each.name != title and not each.merit[0]]
    for name in names:
        pairs = rows.select(title, name).cast({title: str, name: str}).drop_nulls().iter_rows()
        if sum(len(cell) > 2 and cell in text for text, cell in pairs) > len(rows) / 2:
            return True
    return False
