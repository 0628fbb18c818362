"""Cutting an expression's text into words, values and signs."""

import re
from typing import NamedTuple

from densiscope.expressions.syntax_tree import ExpressionError

# Letters of any script count, with their combining marks.
_LETTER = r"""[^\s\x00-/:-@\[-^`{-\x7f‘’“”≤≥≠＜＞＝（），−]"""
_CLOCK = r"\d+:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m\b)?"
_DATE = r"\d{4}-\d\d-\d\d|\d+\.\d\d?\.\d+|\d\d?-[a-z]{3,9}-\d{2,4}"
_ANY_DATE = r"\d+[-/.]\d\d?[-/.]\d+"
_ZONE = r"(?:z|[-+]\d\d:?\d\d)?"
_TOKEN = re.compile(
    rf"""(?P<space>\s+)
    |(?P<text>'[^']*(?:''[^']*)*'|‘[^’]*’)
    |(?P<name>"[^"]*(?:""[^"]*)*"|“[^”]*”|`[^`]*`)
    |(?P<date>(?:(?:{_ANY_DATE}|{_DATE})[t ]{_CLOCK.replace(" ", "[ ]")}{_ZONE}
        |{_DATE}|{_CLOCK.replace(" ", "[ ]")})(?!{_LETTER}))
    |(?P<percentage>[0-9][0-9.]*%(?=\s*(?:$|[),]|and\b|or\b)))
    |(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?(?!{_LETTER}|\.))
    |(?P<amount>(?:[$£-¥₠-⃀￥][0-9]|[0-9])(?:{_LETTER}|[.$])*)
    |(?P<word>{_LETTER}+(?:\.{_LETTER}+)*)
    |(?P<sign>(?!--|/\*)(?:<=>|<>|[<>=!]=|!?~~?\*?|\|\||//|::|[-+*/%<>=(),|≤≥≠＜＞＝（），−]))""",
    re.IGNORECASE | re.VERBOSE,
)
_USUAL_SIGNS = {
    "==": "=", "!=": "<>", "≠": "<>", "≤": "<=", "≥": ">=", "−": "-",
    "＜": "<", "＞": ">", "＝": "=", "（": "(", "）": ")", "，": ",",
}  # fmt: skip
_ADVICE = {
    "'": "The quote is not closed.",
    '"': "The quote is not closed.",
    "&": "Join conditions with AND.",
    "!": "Write NOT, or != for 'is not equal to'.",
    "^": "For a power, write pow(x, 2).",
    "[": "A list goes in round brackets, and a column's name in double quotes.",
    "-": "Comments are not allowed.",
    "/": "Comments are not allowed.",
}


class Token(NamedTuple):
    """`kind` is text, name (in quotes), date, percentage, number, amount, word, sign or end.

    `value` is without quotes.
    """

    kind: str
    value: str
    start: int
    end: int

    @property
    def key(self) -> str:
        """A word in lower case, or a sign. It is "" for values and for names in quotes."""
        return self.value.lower() if self.kind in ("word", "sign") else ""


def tokens_of(source: str) -> list[Token]:
    """The tokens of an expression. The last is of the kind "end"."""
    tokens, place = [], 0
    while place < len(source):
        if not (found := _TOKEN.match(source, place)):
            rest = source[place : place + 30]
            reason = f"It cannot be read from here on: {rest}  {_ADVICE.get(rest[0], '')}"
            raise ExpressionError(reason.strip(), place, place + 1)
        kind, value = str(found.lastgroup), found[0]
        if kind in ("text", "name"):
            value = value[1:-1].replace(value[0] * 2, value[0])
        elif kind == "sign":
            value = _USUAL_SIGNS.get(value, value)
        if kind != "space":
            tokens.append(Token(kind, value, place, found.end()))
        place = found.end()
    return [*tokens, Token("end", "", place, place)]
