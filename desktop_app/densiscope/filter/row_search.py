"""Finding the rows that contain some words."""

import re

import numpy as np

from densiscope.api import Flags, Kind, Role, Table, checkpoint
from densiscope.columns.values import in_one_spelling, texts_of


def rows_containing(table: Table, query: str) -> Flags:
    """Flag the rows that have every word of the query, in any letter case.

    Words in double quotes must stand together. The text columns and the ids are searched.
    """
    names = [
        name
        for name, column in table.columns.items()
        if column.kind in (Kind.TEXT, Kind.CATEGORY) or column.role is Role.ID
    ]
    parts = re.findall(r'"([^"]+)"|([^\s"]+)', in_one_spelling(query))
    wanted = [(phrase or word).lower() for phrase, word in parts]
    has_word = np.zeros((len(wanted), len(table)), bool)
    for name in names:
        checkpoint()
        texts = texts_of(table, name).str.to_lowercase()
        for flags, word in zip(has_word, wanted, strict=True):
            flags |= texts.str.contains(word, literal=True).fill_null(False).to_numpy()
    return np.asarray(has_word.all(axis=0) & bool(wanted))
