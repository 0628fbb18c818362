"""Parsing an XML file in one pass, a block of text at a time."""

import re
from collections.abc import Callable
from pathlib import Path
from xml.parsers import expat

from densiscope.api import InputError
from densiscope_plugins.readers.shared.text_blocks import Text

_DECLARATION = re.compile(r"\A\s*<\?xml\s[^>]*>")
_DECLARED_ENCODING = re.compile(rb"""\s*<\?xml\s[^>]*encoding=["']([-\w]+)""")
_PIECE = 8000  # In characters. The elements of so many stay in the processor's cache.


def parse_xml(
    path: Path,
    root: str,
    start: Callable[[str, dict[str, str]], object],
    end: Callable[[str], object],
    characters: Callable[[str], object],
    after_piece: Callable[[], object] = lambda: None,
) -> None:
    """Call the handlers on the document, whose outermost element must be `root`.

    `after_piece` is called now and then, at any point of the document.
    A file that is cut short or has entities is refused.
    """
    with path.open("rb") as file:
        declared = _DECLARED_ENCODING.match(file.read(200))
    encoding = declared[1].decode() if declared else None
    # A declaration that can be read as ASCII is not in UTF-16, whatever it says.
    text = Text(path, None if encoding and encoding.lower().startswith("utf-16") else encoding)
    parser = expat.ParserCreate()

    def check_root(tag: str, attributes: dict[str, str]) -> None:
        if tag.rpartition(":")[2] != root:
            raise InputError(f"{path.name} is not {root.upper()}: it begins with <{tag}>.")
        parser.StartElementHandler = start
        start(tag, attributes)

    def refuse_entities(*_: object) -> None:
        raise InputError(f"{path.name} declares XML entities, which are not read.")

    parser.buffer_text = True
    parser.StartElementHandler, parser.EntityDeclHandler = check_root, refuse_entities
    parser.EndElementHandler, parser.CharacterDataHandler = end, characters
    try:
        for number, block in enumerate(text.blocks()):
            _parse_in_pieces(parser, block if number else _DECLARATION.sub("", block), after_piece)
        parser.Parse("", True)
    except expat.ExpatError as error:
        raise InputError(f"{path.name} is cut short, or is not {root.upper()}: {error}.") from None


def _parse_in_pieces(
    parser: expat.XMLParserType, block: str, after_piece: Callable[[], object]
) -> None:
    start, size = 0, _PIECE
    while start < len(block):
        reached = parser.CurrentByteIndex
        parser.Parse(block[start : start + size])
        after_piece()
        start += size
        # The parser reads an unfinished comment or tag again with each piece.
        size = 2 * size if parser.CurrentByteIndex == reached else _PIECE
