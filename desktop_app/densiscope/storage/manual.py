"""The manual that is installed with the app: its contents, its sections, and a search of them.

An *address* is a page's path in the manual and perhaps a heading's anchor, as in `plot.md#maps`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path

FOLDER = Path(str(files("densiscope_manual")))
HOME = "index.md"

# Code is matched too, so that a comment in it is not taken for a heading.
_CODE_OR_HEADING = re.compile(r"^ *```.*?^ *```|^#+ ([^\n]+)", re.DOTALL | re.MULTILINE)
_LINK = re.compile(r"!?\[([^\]]*)\]\([^)]*\)")
_LISTED_PAGE = re.compile(r"^- \[([^\]]+)\]\(([^)#]+)\)", re.MULTILINE)
_FILLER_WORDS = {"a", "an", "can", "do", "does", "how", "i", "is", "my", "the", "to", "what"}
_EXCERPT_BEFORE, _EXCERPT_LENGTH = 25, 90


@dataclass(frozen=True)
class Section:
    """A heading with the plain text under it. `title` is the title of its page."""

    page: str
    title: str
    heading: str
    text: str

    @property
    def address(self) -> str:
        return self.page if self.heading == self.title else f"{self.page}#{anchor(self.heading)}"

    def excerpt(self, words: list[str]) -> str:
        """Return a few words of the text, from just before the first of `words` that it has."""
        first = min((at for word in words for at in _places(word, self.text)), default=0)
        start = self.text.rfind(" ", 0, max(first - _EXCERPT_BEFORE, 0)) + 1
        return ("…" if start else "") + self.text[start : start + _EXCERPT_LENGTH]


def anchor(heading: str) -> str:
    """Return the name by which a link leads to a heading. The rule is GitHub's."""
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


def markdown(page: str) -> str:
    """Return a page's Markdown. An example program is shown as a block of code."""
    text = (FOLDER / page).read_text("utf-8")
    return text if page.endswith(".md") else f"```\n{text}\n```"


def contents() -> dict[str, list[tuple[str, str]]]:
    """Return each part of the manual with its pages' titles and paths, from the home page."""
    parts = {heading: _LISTED_PAGE.findall(text) for heading, text in _split(markdown(HOME))}
    return {heading: pages for heading, pages in parts.items() if pages}


@cache
def sections() -> list[Section]:
    """Return the sections of all the pages, in the order of the contents."""
    found = []
    for page in (page for pages in contents().values() for _, page in pages):
        parts = [(_plain(heading), _plain(text)) for heading, text in _split(markdown(page))]
        found += [Section(page, parts[0][0], heading, text) for heading, text in parts]
    return found


def search_words(query: str) -> list[str]:
    """Return the words to look for. Plurals lose their s, so that they find the singular too."""
    words = re.findall(r"\w+", query.lower())
    telling = [word for word in words if word not in _FILLER_WORDS] or words
    return [word.removesuffix("s") if len(word) > 4 else word for word in telling]


def search(words: list[str]) -> list[Section]:
    """Return the sections in which each of `words` starts a word, the best match first."""

    def merit(section: Section) -> tuple[bool, int, int]:
        in_heading = sum(bool(_places(word, section.heading)) for word in words)
        mentions = sum(min(len(_places(word, section.text)), 3) for word in words)
        return search_words(section.heading) == words, in_heading, mentions

    def has_all(section: Section) -> bool:
        return all(_places(word, f"{section.heading} {section.text}") for word in words)

    return sorted(filter(has_all, sections()), key=merit, reverse=True) if words else []


def _places(word: str, text: str) -> list[int]:
    return [found.start() for found in re.finditer(rf"\b{re.escape(word)}", text, re.IGNORECASE)]


def _split(page_text: str) -> Iterator[tuple[str, str]]:
    """Yield each heading of a page with the Markdown that follows it."""
    headings = [found for found in _CODE_OR_HEADING.finditer(page_text) if found[1]]
    ends = [*(found.start() for found in headings[1:]), len(page_text)]
    for found, end in zip(headings, ends, strict=True):
        yield found[1], page_text[found.end() : end]


def _plain(text: str) -> str:
    unmarked = re.sub(r"```\w*|[`*]|-{3,}", "", _LINK.sub(r"\1", text))
    return " ".join(unmarked.replace("|", " ").split())
