"""Choosing the text columns that say what a record is of, such as its name and its address."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from densiscope.api import Inquiry, Kind, Role

if TYPE_CHECKING:
    import polars as pl

_SAMPLED_ROWS = 500
_MOST_CANDIDATES = 40
_LEAST_ENTROPY_SHARE = 0.65  # Of the name's. A city or a trade says too little of who is meant.
_LEAST_ENTROPY_SHARE_OF_A_NAME = 0.45  # Of the most varied column's.
_LEAST_FILLED = 0.5
_MANY_BODIES = 0.15
_ROWS_FOR_VARIANTS, _FEWEST_VARIANTS, _LEAST_VARIANT_SHARE = 20_000, 5, 0.01
_WORDS_OF_A_NAME = 1.5  # On average. A column with fewer may hold first names or surnames.
_MOST_WORDS, _FEWEST_WORDS_OF_A_SENTENCE, _MOST_CHINESE_CHARACTERS = 10, 4, 14

_PERSON_PART = re.compile(
    r"(.* )?((first|last|given|family|middle|sur|fore|f|l|vor|nach) ?name|pr[eé]nom|apellidos?)"
    r"|(.* )?(first|last)|[姓名]"
)
_NAME = re.compile(
    r".*(name|company|firm|vendor|supplier|customer|client|organi[sz]ation|employer|business"
    r"|manufacturer|payee|recipient|donor|contributor|entity|merchant|institution|nombre|\bnom\b"
    r"|名称|姓名|公司|企业|单位|客户|供应商).*"
)
_ADDRESS = re.compile(
    r".*(addr|street|stra(ss|ß)e|adres|anschrift|direcci|e ?mail|地址|住址|邮箱).*"
)
_AREA = re.compile(r"(.* )?(city|town|county|state|country|region|district|province)( name)?")
_ORGANISATION = (
    r"(?i)\b(inc|corp|corporation|company|ltd|limited|llc|plc|gmbh|association|foundation"
    r"|institute|university|society|council)\b|公司"
)
_ANSWER = re.compile(
    r"(.* )?(true|truth|canonical|cluster|match(ed)?|master|gold|correct(ed)?|clean(ed)?"
    r"|standard(i[sz]ed)?|label|class)( .*)?"
)
_PROSE = re.compile(
    r".*(text|sentence|question|comment|review|headline|message|note|abstract|subject|summary"
    r"|feedback|complaint|answer|response|query|tweet|评论|评价|内容|问题|反馈|意见|标题).*"
)
_SENTENCE_WORD = (
    r"(?i)\b(i|you|we|it|my|your|me|is|are|was|can|how|what|why|when|not|to|with|this|that|have"
    r"|ich|ist|nicht|je|est|pas|que|es|no)\b|[?？。！]$|[我很了吗，]"
)
_CHINESE_BODY = "公司|集团|大学|学院|学校|医院|银行|中心|[厂店局所社号]$"
_CODE = r"^[^\p{L}]*$|^[[:ascii:]&&[^ @]]*\d[[:ascii:]&&[^ @]]*$|^\w+://|^[[:alpha:]]{25,}$"


class TextColumn(NamedTuple):
    """What a sample says of a column of text. `heading` is its name as lower-case words."""

    name: str
    heading: str
    entropy: float
    distinct_count: int
    variety: float  # The distinct texts as a share of the filled cells.
    word_count: float  # On average.
    is_prose: bool
    is_address: bool
    has_names: bool  # By its heading, or because many of its texts are of organisations.


def heading_of(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def is_part_of_a_name(name: str) -> bool:
    """Whether a column holds only part of a person's name, such as the surname."""
    return bool(_PERSON_PART.fullmatch(heading_of(name)))


def text_columns(inquiry: Inquiry) -> list[TextColumn]:
    """Describe the columns of words. Ids, codes and the true class are left out."""
    table = inquiry.table
    beside = {inquiry.given.get("by"), inquiry.given.get("time")}
    names = [
        name
        for name, column in table.columns.items()
        if column.kind in (Kind.TEXT, Kind.CATEGORY)
        and column.role not in (Role.ID, Role.CLASS)
        and name not in table.numbers
        and name not in beside
    ]
    found = []
    for name in names[:_MOST_CANDIDATES]:
        sample = sampled_texts(table.cells[name])
        texts, heading = sample.drop_nulls(), heading_of(name)
        if texts.is_empty() or (len(names) > 1 and len(texts) < _LEAST_FILLED * len(sample)):
            continue
        counts = texts.unique_counts().to_numpy()
        entropy = float((counts * np.log(len(texts) / counts)).sum() / len(sample))
        if not are_codes(texts):
            sizes = len(counts), len(counts) / len(texts), mean_words(texts)
            has_names = _NAME.fullmatch(heading) or _share(texts, _ORGANISATION) > _MANY_BODIES
            kinds = is_prose(texts, heading), _is_address(texts, heading), bool(has_names)
            found.append(TextColumn(name, heading, entropy, *sizes, *kinds))
    return [each for each in found if not _ANSWER.fullmatch(each.heading)] or found


def leading_column(inquiry: Inquiry, columns: list[TextColumn]) -> TextColumn:
    """Return the column that names the records. Of several, it is the first that is messy."""
    most = max(each.entropy for each in columns)

    def merit(column: TextColumn) -> tuple[bool, ...]:
        is_varied = column.entropy >= _LEAST_ENTROPY_SHARE_OF_A_NAME * most
        return (
            is_varied or column.has_names,
            not column.is_prose,
            is_varied,
            not is_area(column),
            not _ADDRESS.fullmatch(column.heading),
            column.has_names,
            column.entropy >= _LEAST_ENTROPY_SHARE * most,
        )

    best = max(map(merit, columns))
    rivals = [each for each in columns if merit(each) == best]
    rivals.sort(key=lambda each: inquiry.table.columns[each.name].role is not Role.NAME)
    messy = (each for each in rivals if len(rivals) > 1 and has_messy_names(inquiry, each))
    return next(messy, rivals[0])


def is_area(column: TextColumn) -> bool:
    return bool(_AREA.fullmatch(column.heading))


def rows_sorting_first(inquiry: Inquiry, column: str, others: list[str]) -> pl.DataFrame:
    """Return some rows, with a column's text trimmed, as a sample that keeps its variants together.

    The sample is the same in any order of the file.
    """
    import polars as pl

    rows = inquiry.table.cells.select(pl.col(column, *others).cast(str).str.strip_chars())
    order = [pl.col(column).str.to_lowercase(), column, *others]
    return rows.filter(pl.col(column) != "").bottom_k(_ROWS_FOR_VARIANTS, by=order)


def has_messy_names(inquiry: Inquiry, column: TextColumn) -> bool:
    """Whether a column of names has many that differ only in case or punctuation."""
    if not column.has_names:
        return False
    names = rows_sorting_first(inquiry, column.name, []).to_series().unique()
    variants = len(names) - names.str.to_lowercase().str.replace_all(r"\W", "").n_unique()
    return variants >= max(_FEWEST_VARIANTS, _LEAST_VARIANT_SHARE * len(names))


def record_columns(inquiry: Inquiry, columns: list[TextColumn]) -> list[TextColumn]:
    """Return the columns of the records' name, and the address or email that tells most.

    Any other column, such as a job title, would split the records of one firm. So would a second
    address, whenever one of the two had changed.
    """
    lead = leading_column(inquiry, columns)
    others = [each for each in columns if each is not lead]
    # Beside a whole name, a surname repeats that name or is someone else's, such as a contact's.
    is_partial = is_part_of_a_name(lead.name) or lead.word_count < _WORDS_OF_A_NAME
    parts = [
        each
        for each in others
        if is_partial and is_part_of_a_name(each.name) and "middle" not in each.heading
    ]
    least = _LEAST_ENTROPY_SHARE * lead.entropy
    addresses = [each for each in others if each.is_address and each.entropy >= least]
    best = max(addresses, key=lambda each: each.entropy, default=None)
    return [lead, *parts[:1], *([best] if best else [])]


def _is_address(texts: pl.Series, heading: str) -> bool:
    """Whether the texts are street addresses or emails. A column "address" may hold only towns."""
    if _ADDRESS.fullmatch(heading):
        return _share(texts, r"[\d@]|\S\s+\S+\s+\S|[路街]") > 0.3 or "address" not in heading
    return _share(texts, r"^\d+\w?,? +\p{L}+\.? |^\S+@\S+$") > 0.6


def sampled_texts(cells: pl.Series) -> pl.Series:
    """Return some cells from all over a column as trimmed text, with null for a gap."""
    count = min(_SAMPLED_ROWS, len(cells))
    some = cells.gather(np.linspace(0, len(cells) - 1, count).astype(int))
    return some.cast(str).str.strip_chars().replace("", None)


def _share(texts: pl.Series, pattern: str) -> float:
    return int(texts.str.contains(pattern).sum()) / len(texts)


def are_codes(texts: pl.Series) -> bool:
    """Whether most texts are numbers, ids or links."""
    return _share(texts, _CODE) >= 0.5


def mean_words(texts: pl.Series) -> float:
    """How many words a text has on average. A Chinese word is taken to have two characters."""
    return float(texts.str.count_matches(r"\p{Han}{1,2}|[^\s\p{Han}]+").to_numpy().mean())


def is_prose(texts: pl.Series, heading: str) -> bool:
    """Whether the texts are sentences or headlines, and not names."""
    if _ADDRESS.fullmatch(heading):
        return False
    if texts.str.count_matches(r"\p{Han}").to_numpy().mean() > _MOST_CHINESE_CHARACTERS:
        return _share(texts, _CHINESE_BODY) < 0.4
    words = mean_words(texts)
    has_signs = _PROSE.fullmatch(heading) or _share(texts, _SENTENCE_WORD) > 0.3
    return bool(words > _MOST_WORDS or (words >= _FEWEST_WORDS_OF_A_SENTENCE and has_signs))
