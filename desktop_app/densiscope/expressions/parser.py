"""From an expression's text to its tree. The grammar is that of an expression in SQL.

Only a few words are reserved, so that columns named date, end, from or order need no quotes.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from densiscope.expressions.syntax_tree import ExpressionError, Form, Node
from densiscope.expressions.tokens import Token, tokens_of

RESERVED = {"and", "or", "not", "in", "is", "null", "between", "like", "ilike", "true", "false"}
QUERY_WORDS = {"select", "from", "with", "table", "values", "join", "exists", "union"}
NO_QUERIES = "It can read only the table's own rows, so it cannot have {}."

_COMPARISONS = ("=", "<>", "<", "<=", ">", ">=", "<=>")
_MATCHES = {
    "like": "like", "~~": "like", "ilike": "ilike", "~~*": "ilike",
    "~": "~", "regexp": "~", "rlike": "~", "~*": "~*",
}  # fmt: skip
_LOGIC_BY_PRECEDENCE = ("or", "and", "xor")
_OPERATORS_BY_PRECEDENCE = (("|",), ("||",), ("+", "-"), ("*", "/", "//", "%"))
_VALUE_FORMS = {
    "text": Form.TEXT, "name": Form.NAME, "number": Form.NUMBER,
    "date": Form.UNQUOTED, "percentage": Form.UNQUOTED, "amount": Form.UNQUOTED,
}  # fmt: skip
_INTERVAL_UNIT = re.compile(r"(year|quarter|month|week|day|hour|minute|(milli)?second)s?")
_ORDER_WORDS = ("asc", "desc", "nulls", "first", "last")
_FRAME_WORDS = ("between", "and", "unbounded", "preceding", "following", "current", "row")


def parse(source: str) -> Node:
    """The tree of an expression. Raises `ExpressionError` if the text is not one."""
    try:
        return _Parser(source).whole()
    except RecursionError:
        raise ExpressionError("It has too many brackets inside brackets.") from None


def form_of(text: str) -> Form | None:
    """Return what the text is when it is typed without quotes, or None if it cannot be parsed."""
    try:
        return parse(text).form
    except ExpressionError:
        return None


def names_in(*sources: str) -> list[str]:
    """Return the names that the expressions use, each once. An empty text has none."""
    nodes = (node for source in sources if source for node in parse(source).walk())
    return list(dict.fromkeys(node.word for node in nodes if node.form is Form.NAME))


def quoted(name: str) -> str:
    """Return a column's name as an expression writes it: in double quotes if it needs them."""
    is_plain = name.isidentifier() and form_of(name) is Form.NAME and name.lower() != "case"
    return name if is_plain else '"' + name.replace('"', '""') + '"'


class _Parser:
    """A recursive descent parser, with a method for each level of precedence."""

    def __init__(self, source: str) -> None:
        self._source, self._tokens, self._place = source, tokens_of(source), 0

    def whole(self) -> Node:
        node = self._expression()
        if self._peek().kind != "end":
            raise self._unexpected("an operator such as =, AND or OR")
        return node

    def _expression(self, level: int = 0) -> Node:
        if level == len(_LOGIC_BY_PRECEDENCE):
            return self._negation()
        start, word = self._peek().start, _LOGIC_BY_PRECEDENCE[level]
        parts = [self._expression(level + 1)]
        while self._accept(word):
            parts.append(self._expression(level + 1))
        return parts[0] if len(parts) == 1 else self._node(Form.LOGIC, word, parts, start)

    def _negation(self) -> Node:
        start = self._peek().start
        if self._accept("not"):
            return self._node(Form.LOGIC, "not", [self._negation()], start)
        node = self._comparisons()
        while test := self._test_of(node):
            node = test
        return node

    def _comparisons(self) -> Node:
        """A value, a comparison, or a chain of comparisons such as 30 < age <= 40."""
        sides, signs = [self._operation()], []
        while sign := self._accept(*_COMPARISONS):
            sides.append(self._operation())
            signs.append(sign)
        if not signs:
            return sides[0]
        start, links = sides[0].start, []
        for sign, left, right in zip(signs, sides, sides[1:], strict=False):
            link = Node(Form.COMPARISON, sign, (left, right), self._source, left.start, right.end)
            if right.form is Form.CALL and right.word == "any" and sign == "=":
                link = replace(link, form=Form.CALL, word="array_contains")
                link = replace(link, parts=(*right.parts, left))
            links.append(link)
        if len(links) == 1:
            return links[0]
        if len(links) == 2 and sides[2].form is Form.KEYWORD:  # Such as x > 1 = true.
            return self._node(Form.COMPARISON, signs[1], [links[0], sides[2]], start)
        chain = self._node(Form.LOGIC, "and", links, start)
        if not any(set(signs) <= one_way for one_way in ({"<", "<="}, {">", ">="}, {"="})):
            raise chain.error(
                f"{chain.excerpt} could mean several things. The signs of a chain must point one "
                "way, as in 1 < x <= 5. Join other comparisons with AND."
            )
        return chain

    def _test_of(self, value: Node) -> Node | None:
        """The value with the IS, IN, BETWEEN or LIKE that follows it, or None if none does."""
        start = value.start
        if self._accept("is"):
            is_negated = bool(self._accept("not"))
            word = self._expect("null", "true", "false", "distinct")
            if word == "distinct":
                self._expect("from")
                is_negated = not is_negated
                test = self._node(Form.COMPARISON, "<=>", [value, self._operation()], start)
            else:
                test = self._node(Form.IS, word, [value], start)
        else:
            is_negated = bool(self._accept("not"))
            key = self._peek().key
            if key.startswith("!~"):
                key, is_negated = key[1:], not is_negated
            if key not in ("in", "between", *_MATCHES):
                if is_negated:
                    raise self._unexpected("IN, BETWEEN or LIKE")
                return None
            self._take()
            if key == "in":
                self._expect("(")
                items = self._list()
                self._expect(")")
                test = self._node(Form.IN, key, [value, *items], start)
            elif key == "between":
                test = self._between(value)
            else:
                test = self._node(Form.MATCH, _MATCHES[key], [value, self._operation()], start)
        return self._node(Form.LOGIC, "not", [test], start) if is_negated else test

    def _between(self, value: Node) -> Node:
        low = self._operation()
        self._expect("and")
        ends = [(">=", low), ("<=", self._operation())]
        tests = [self._node(Form.COMPARISON, sign, [value, end], value.start) for sign, end in ends]
        return self._node(Form.LOGIC, "and", tests, value.start)

    def _operation(self, level: int = 0) -> Node:
        if level == len(_OPERATORS_BY_PRECEDENCE):
            return self._signed()
        node = self._operation(level + 1)
        while sign := self._accept(*_OPERATORS_BY_PRECEDENCE[level]):
            node = self._node(Form.OPERATOR, sign, [node, self._operation(level + 1)], node.start)
        return node

    def _signed(self) -> Node:
        start = self._peek().start
        if sign := self._accept("-", "+"):
            operand = self._signed()
            if operand.form in (Form.NUMBER, Form.UNQUOTED) and operand.word[0] not in "+-":
                return self._node(operand.form, sign + operand.word, [], start)
            return self._node(Form.OPERATOR, sign, [operand], start)
        node = self._primary()
        while word := self._accept("::", "at"):
            if word == "at":
                self._expect("time")
                self._expect("zone")
                node = self._node(Form.OPERATOR, "at time zone", [node, self._primary()], start)
            else:
                node = self._node(Form.CAST, "cast", [node, self._type()], start)
        return node

    def _primary(self) -> Node:
        token = self._peek()
        start, key = token.start, token.key
        if token.kind in _VALUE_FORMS:
            return self._node(_VALUE_FORMS[token.kind], self._take().value, [], start)
        if key in ("true", "false", "null"):
            return self._keyword()
        if self._accept("("):
            inner = self._expression()
            self._expect(")")
            return replace(inner, start=start, end=self._previous.end)
        if token.kind != "word" or key in RESERVED:
            raise self._unexpected("a column or a value")
        self._take()
        following = self._peek()
        if key == "case" and (case := self._case(start)):
            return case
        if key == "interval" and following.kind in ("text", "number"):
            amount = self._take().value
            if _INTERVAL_UNIT.fullmatch(self._peek().key):
                amount += f" {self._take().key}"
            return self._node(Form.INTERVAL, amount, [], start)
        if key in ("date", "time", "timestamp", "datetime") and following.kind == "text":
            return self._node(Form.CALL, key, [self._primary()], start)
        if self._accept("("):
            return self._call(token)
        return self._node(Form.NAME, token.value, [], start)

    def _case(self, start: int) -> Node | None:
        """What follows CASE, or None if that word is a column's name."""
        place, subject = self._place, None
        if self._peek().key != "when":
            try:
                subject = self._expression()
            except ExpressionError:
                self._place = place
            if self._peek().key != "when":
                self._place = place
                return None
        parts = []
        while self._accept("when"):
            test = self._expression()
            if subject:
                test = self._node(Form.COMPARISON, "=", [subject, test], test.start)
            self._expect("then")
            parts += [test, self._expression()]
        has_else = self._accept("else")
        parts.append(
            self._expression() if has_else else self._node(Form.KEYWORD, "null", [], start)
        )
        self._expect("end")
        return self._node(Form.CASE, "case", parts, start)

    def _call(self, name: Token) -> Node:
        """A function's arguments and clauses, from after its opening bracket."""
        word, start = name.key, name.start
        if word in QUERY_WORDS:
            raise ExpressionError(NO_QUERIES.format(name.value), start, name.end)
        if word in ("cast", "try_cast", "safe_cast"):
            value = self._expression()
            self._expect("as")
            parts = [value, self._type()]
            self._expect(")")
            return self._node(Form.CAST, "cast" if word == "cast" else "try_cast", parts, start)
        word, arguments = self._arguments(word)
        self._expect(")")
        if word == "rows":
            node = self._node(Form.ROWS, arguments[0].word if arguments else "", [], start)
            if [each.form for each in arguments] != [Form.TEXT]:
                raise node.error("rows takes a list in quotes, such as rows('1-40,57').")
            return node
        clauses = tuple(self._clauses())
        return replace(self._node(Form.CALL, word, arguments, start), clauses=clauses)

    def _arguments(self, function: str) -> tuple[str, list[Node]]:
        """The arguments. SQL's special spellings become those of an ordinary function."""
        if self._peek().key == ")":
            return function, []
        if self._peek().key == "*":
            return function, [self._keyword()]
        if self._peek().key == "distinct" and self._peek(1).key not in (")", ","):
            return function, [self._keyword(), *self._list()]
        if function == "extract":
            unit = self._take()
            part = self._node(Form.TEXT, unit.value, [], unit.start)
            self._expect("from")
            return "date_part", [part, self._expression()]
        if function == "position":
            sought = self._operation()
            self._expect("in")
            return "strpos", [self._expression(), sought]
        arguments = self._list()
        if function in ("substring", "substr") and self._accept("from"):
            arguments.append(self._expression())
            if self._accept("for"):
                arguments.append(self._expression())
        return function, arguments

    def _clauses(self) -> list[Node]:
        """WITHIN GROUP (…), FILTER (WHERE …) and OVER (…), as keywords and expressions."""
        found = []
        if self._peek().key == "within":
            found += self._keywords("within", "group", "(") + self._order() + self._keywords(")")
        if self._peek().key == "filter":
            found += self._keywords("filter", "(", "where")
            found += [self._expression(), *self._keywords(")")]
        if self._peek().key == "over":
            found += self._keywords("over", "(")
            if self._peek().key == "partition":
                found += [*self._keywords("partition", "by"), self._expression()]
                while self._peek().key == ",":
                    found += [self._keyword(), self._expression()]
            found += self._order()
            if self._peek().key in ("rows", "range", "groups"):
                found.append(self._keyword())
                while self._peek().key in _FRAME_WORDS or self._peek().kind == "number":
                    found.append(self._keyword())
            found += self._keywords(")")
        return found

    def _order(self) -> list[Node]:
        if self._peek().key != "order":
            return []
        found = self._keywords("order", "by")
        while True:
            found.append(self._expression())
            while self._peek().key in _ORDER_WORDS:
                found.append(self._keyword())
            if self._peek().key != ",":
                return found
            found.append(self._keyword())

    def _type(self) -> Node:
        """The name of a type, such as DOUBLE PRECISION or DECIMAL(8, 2)."""
        start = self._peek().start
        if not re.fullmatch(r"[a-z]\w*", self._peek().key, re.ASCII):
            raise self._unexpected("a type such as INTEGER, TEXT or DATE")
        words = [self._take().key]
        while word := self._accept("precision", "varying", "unsigned", "integer"):
            words.append(word)
        if self._accept("("):
            words.append("(")
            while self._peek().kind == "number" or self._peek().key == ",":
                words.append(self._take().value)
            words.append(self._expect(")"))
        return self._node(Form.KEYWORD, " ".join(words), [], start)

    def _list(self) -> list[Node]:
        items = [self._expression()]
        while self._accept(","):
            items.append(self._expression())
        return items

    def _keyword(self) -> Node:
        token = self._take()
        return self._node(Form.KEYWORD, token.value.lower(), [], token.start)

    def _keywords(self, *keys: str) -> list[Node]:
        return [self._node(Form.KEYWORD, self._expect(k), [], self._previous.start) for k in keys]

    def _node(self, form: Form, word: str, parts: Sequence[Node], start: int) -> Node:
        """A node that ends with the last token that was taken."""
        return Node(form, word, tuple(parts), self._source, start, self._previous.end)

    @property
    def _previous(self) -> Token:
        return self._tokens[self._place - 1]

    def _peek(self, ahead: int = 0) -> Token:
        return self._tokens[min(self._place + ahead, len(self._tokens) - 1)]

    def _take(self) -> Token:
        token = self._peek()
        self._place = min(self._place + 1, len(self._tokens) - 1)
        return token

    def _accept(self, *keys: str) -> str:
        """Take the next token if it is one of these words or signs. Returns it, or else ""."""
        return self._take().key if self._peek().key in keys else ""

    def _expect(self, *keys: str) -> str:
        if key := self._accept(*keys):
            return key
        raise self._unexpected(" or ".join(k.upper() if k.isalpha() else f"'{k}'" for k in keys))

    def _unexpected(self, wanted: str) -> ExpressionError:
        token, before = self._peek(), self._previous
        typed, typed_before = (self._source[t.start : t.end][:30] for t in (token, before))
        if token.kind == "end":
            reason = f"{wanted[0].upper()}{wanted[1:]} must follow {typed_before}."
            if not self._place:
                reason = "It is empty."
            return ExpressionError(reason, before.start, before.end)
        for word in (token, before):
            if word.key in QUERY_WORDS and token.kind != "sign":
                return ExpressionError(NO_QUERIES.format(word.value), word.start, word.end)
        reason = f"It has {typed} at character {token.start + 1}, where {wanted} should be."
        if before.kind in ("number", "amount") and (token.key == "," or token.kind != "sign"):
            reason += " A value with a comma or a space goes in single quotes, as '1,5' or '5 km'."
        elif before.kind == "word" and before.key not in RESERVED and token.kind != "sign":
            reason += " Put a name of several words in double quotes, and text in single quotes."
        return ExpressionError(reason, token.start, token.end)
