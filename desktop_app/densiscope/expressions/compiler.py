"""From an expression's tree to a typed polars expression over a table."""

import operator
import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import reduce

import polars as pl

from densiscope.api import Table
from densiscope.expressions import arithmetic, comparisons, literals, sql_functions
from densiscope.expressions.row_lists import listed_rows
from densiscope.expressions.scope import POLARS_FAULTS, Scope, reason_of
from densiscope.expressions.syntax_tree import ExpressionError, Form, Node, column_named
from densiscope.expressions.typed_expression import Type, Typed, chosen_from, mismatch
from densiscope.host.phrases import listed

NOW = ("current_date", "current_time", "current_timestamp", "localtime", "localtimestamp")
_NORMAL_FORMS = ("nfc", "nfd", "nfkc", "nfkd")
_TRUTHS = {"true": True, "false": False, "null": None}


class Compiler:
    """Checks and evaluates expressions on one table. Its faults are `ExpressionError`s."""

    def __init__(self, table: Table) -> None:
        self._scope = Scope(table)

    def typed(self, node: Node) -> Typed:
        """The checked value of a tree."""
        try:
            return self._typed(node)
        except POLARS_FAULTS as error:
            raise node.error(f"{node.excerpt} cannot be worked out: {reason_of(error)}.") from None
        except RecursionError:
            raise ExpressionError("It is too long.") from None

    def condition(self, node: Node) -> Typed:
        """The checked value of a tree that must be true or false. A 0 or 1 column will do."""
        value = self.typed(node)
        if value.type is Type.TRUTH:
            return value
        is_flag = value.type is Type.NUMBER and not value.is_constant
        if value.type is Type.NULL or (is_flag and literals.is_zero_or_one(self._scope, value)):
            return Typed(node, Type.TRUTH, value.expr.cast(pl.Boolean))
        advice = "Compare it with something, as in price > 100."
        if value.literal is not None:
            advice = "For one of several values, write kind IN ('a', 'b')."
        raise node.error(f"{value.described}, where true or false is needed. {advice}")

    def values(self, value: Typed) -> pl.Series:
        """A checked value for each row of the table."""
        node, count = value.node, len(self._scope.table)
        try:
            series = self._scope.evaluate(literals.in_seconds(value).expr)
        except POLARS_FAULTS as error:
            raise node.error(f"{node.excerpt} cannot be worked out: {reason_of(error)}.") from None
        return series if len(series) == count else series.new_from_index(0, count)

    def _typed(self, node: Node) -> Typed:
        scope, word = self._scope, node.word
        match node.form:
            case Form.NAME:
                return self._named(node)
            case Form.NUMBER:
                return literals.number_literal(node, word)
            case Form.TEXT | Form.UNQUOTED:
                return literals.text_literal(node, word)
            case Form.KEYWORD:
                return Typed(
                    node, Type.NULL if word == "null" else Type.TRUTH, pl.lit(_TRUTHS[word])
                )
            case Form.INTERVAL:
                if found := literals.duration(scope, node, word):
                    return found
                raise node.error(
                    f"{node.excerpt} is not a length of time, such as INTERVAL '2 days'."
                )
            case Form.OPERATOR:
                return self._operation(node)
            case Form.CASE:
                return self._choice(node, node.parts)
            case Form.CAST:
                value, target = self.typed(node.parts[0]), node.parts[1].word
                return sql_functions.cast(scope, node, value, target, is_strict=word == "cast")
            case Form.CALL if word == "if" and len(node.parts) == 3:
                return self._choice(node, node.parts)
            case Form.CALL:
                arguments = [self._piece(node, part) for part in node.parts]
                clauses = [self._piece(node, part) for part in node.clauses]
                return sql_functions.call(scope, node, arguments, clauses)
        return Typed(node, Type.TRUTH, self._test(node))

    def _test(self, node: Node) -> pl.Expr:
        """The expression for a node of any of the forms that give true or false."""
        scope, word = self._scope, node.word
        if node.form is Form.ROWS:
            return scope.add(pl.Series(listed_rows(node, len(scope.table))))
        if node.form is Form.LOGIC:
            tests = [self.condition(part).expr for part in node.parts]
            if word == "xor":
                return reduce(operator.xor, tests)
            if word == "not":
                return ~tests[0]
            return pl.all_horizontal(tests) if word == "and" else pl.any_horizontal(tests)
        if node.form is Form.IS and word != "null":
            return self.condition(node.parts[0]).expr.eq_missing(_TRUTHS[word])
        value, *others = map(self.typed, node.parts)
        if node.form is Form.COMPARISON:
            return comparisons.compare(scope, node, word, value, others[0])
        if node.form is Form.IN:
            return comparisons.is_among(scope, node, value, others)
        if all(each.is_constant for each in others):
            comparisons.refuse_quoted_name(scope, value)
        if node.form is Form.IS:
            return value.expr.is_null()
        text, pattern = (
            sql_functions.as_text(scope, node, each).expr for each in (value, others[0])
        )
        return scope.by_sql(node, [text, word, pattern]).expr

    def _named(self, node: Node) -> Typed:
        table, word = self._scope.table, node.word
        if name := column_named(table, word):
            return self._scope.column(node, name)
        if word.lower() in NOW:
            return self._scope.by_sql(node, [word.lower()])
        close = get_close_matches(word, table.cells.columns, n=1, cutoff=0.7)
        guess = f" Did you mean {close[0]!r}?" if close else ""
        raise node.error(
            f"It names {word!r}, which is not a column.{guess} Put text in single quotes. The "
            f"columns are: {listed(table.cells.columns)}."
        )

    def _operation(self, node: Node) -> Typed:
        scope, sign = self._scope, node.word
        left, *others = map(self.typed, node.parts)
        if not others:
            return arithmetic.signed(node, left)
        right = others[0]
        if sign == "at time zone":
            return sql_functions.in_time_zone(scope, node, left, right)
        if sign == "||":
            first, second = (sql_functions.spelt_out(scope, each).expr for each in (left, right))
            return Typed(node, Type.TEXT, first + second)
        if sign == "|":
            return self._either(node, left, right)
        result = arithmetic.calculate(scope, node, left, right)
        # Beside a date or a code, 15/02/2024 is that date and 12-34 is that code.
        is_spelling = re.fullmatch(r"\d+([-/]\d+)+", node.text)
        return replace(result, literal=node.text) if is_spelling else result

    def _either(self, node: Node, left: Typed, right: Typed) -> Typed:
        """The operator |, which joins conditions in brackets, or the bits of a CAST's number."""
        if left.type is right.type is Type.TRUTH:
            return Typed(node, Type.TRUTH, left.expr | right.expr)
        if any(part.form is Form.CAST for part in node.parts):
            return self._scope.by_sql(node, [left.expr, "|", right.expr])
        raise mismatch(node, left, right, "joined by |. Join conditions with OR")

    def _choice(self, node: Node, parts: Sequence[Node]) -> Typed:
        """CASE or IF: each condition is followed by its result, and the last part is the ELSE."""
        tests = [self.condition(part).expr for part in parts[:-1:2]]
        results = [self.typed(part) for part in (*parts[1::2], parts[-1])]

        def choose(outcomes: list[pl.Expr]) -> pl.Expr:
            chosen = outcomes[-1]
            for test, outcome in reversed(list(zip(tests, outcomes, strict=False))):
                chosen = pl.when(test).then(outcome).otherwise(chosen)
            return chosen

        return chosen_from(node, comparisons.of_one_type(self._scope, node, results), choose)

    def _piece(self, call: Node, part: Node) -> sql_functions.Piece:
        if part.form is Form.KEYWORD and part.word not in _TRUTHS:
            return part.word
        if call.word == "normalize" and part.text.lower() in _NORMAL_FORMS:
            return part.text.upper()
        return self.typed(part)
