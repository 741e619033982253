r"""`λx.state(x) ∧ ¬loc(x,usa)`, `\x.(state(x) & big(x))`, or `lambda(x,and(state(x),big(x)))`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Self

import lark

from xlsp.logical_forms.notations import base, lambda_calculus
from xlsp.logical_forms.terms import Term
from xlsp.logical_forms.variables import is_binder

_QUANTIFIERS = (*lambda_calculus.QUANTIFIERS, "all", "iota", "ι")
_OPERATORS = (  # from the lowest precedence
    ("→", "->"),
    ("∨", "||", "|", "OR"),
    ("∧", "&&", "&", "AND"),
    ("<=", ">=", "!=", "=", "<", ">"),
)
_NEGATIONS = ("¬", "~", "!", "-")
_PRECEDENCES = {operator: level for level, row in enumerate(_OPERATORS) for operator in row}
_TYPE = r"(?::(?:\w+|<[\w<>,*]*>))?"


def _join_alternatives(spellings: Sequence[str]) -> str:
    return "|".join(rf"{x}\b" if x.isascii() and x.isalpha() else re.escape(x) for x in spellings)


_BINDERS = _join_alternatives(lambda_calculus.LAMBDAS + _QUANTIFIERS)
_DECLARATION = re.compile(rf"({_BINDERS})\s*([$?]?\w+{_TYPE})\s*\.")
_BINDER_CALL = re.compile(
    rf"(?:{_join_alternatives(lambda_calculus.LAMBDAS)}) ?\(\s*[$?]?\w+{_TYPE} ?,"
)


@dataclass(frozen=True)
class InfixLambdaNotation(base.Notation):
    name = "lambda"
    opening: str = "("
    separator: str = ","
    closing: str = ")"
    dot: str = "."  # after a declaration; empty if a binder is written as a call
    operator_padding: str = " "
    brackets_bodies: bool = False  # as NLTK does: a binder then ends with its first operand
    variable_names: list[str] = field(default_factory=lambda: ["x"], hash=False)
    names_by_depth: bool = False

    @classmethod
    def recognize_form(cls, text: str) -> bool:
        text = re.sub(r"'[^']*'|\"[^\"]*\"", "", text)
        is_found = re.search(rf"(?<!\w)(?:{_DECLARATION.pattern}|{_BINDER_CALL.pattern})", text)
        return bool(is_found) and "(" in text

    @classmethod
    def infer_style(cls, forms: Sequence[str]) -> Self:
        ends = [form[x.end() :].lstrip() for form in forms for x in _DECLARATION.finditer(form)]
        compound = [x for x in ends if re.search(_join_alternatives(_OPERATORS[2]), x)]
        style = cls(
            base.find_commonest_match(forms, r"\w( ?\( ?)", "("),
            base.find_commonest_match(forms, r"( ?, ?)(?![\w<,]*>)", ","),
            base.find_commonest_match(forms, r" ?\)", ")"),
            base.find_commonest_match(forms, r"\w( ?\. ?)(?!\d)", ".") if ends or not forms else "",
            base.find_commonest_match(forms, r"( ?)(?:[∧∨&|]+|AND|OR)", " "),
            2 * sum(x[0] == "(" for x in compound)
            > sum(not _DECLARATION.match(x) for x in compound),
        )
        terms = base.parse_sample(replace(style, variable_names=[]), forms)
        names, by_depth = lambda_calculus.infer_variable_names(terms, _QUANTIFIERS)
        return replace(style, variable_names=names or ["x"], names_by_depth=by_depth)

    def parse_form(self, text: str) -> Term:
        term = base.parse_with_grammar(text, _build_grammar(self.brackets_bodies), _TermBuilder)
        if not self.variable_names:
            return term
        return lambda_calculus.split_types(lambda_calculus.index_variables(term, [], _QUANTIFIERS))

    def format_term(self, term: Term) -> str:
        term = lambda_calculus.join_types(term)
        named = lambda_calculus.name_variables(term, self.variable_names, self.names_by_depth)
        return self._format_operand(term, named, -1, True)

    def _format_operand(self, term: Term, named: Term, precedence: int, is_last: bool) -> str:
        """`named` is `term` with names for its variables. It is bracketed if it is an operation of
        at most `precedence`, or a binder that would extend over the operands after it."""
        head, pairs = named.head, list(zip(term.args or (), named.args or (), strict=True))
        highest = len(_OPERATORS)
        if term.args is None:
            return head
        if head in _NEGATIONS and len(pairs) == 1 and (head != "-" or pairs[0][1].args):
            return head + self._format_operand(*pairs[0], highest, is_last)
        if self.dot and is_binder(term) and len(pairs) == 2 and re.fullmatch(_BINDERS, head):
            body = self._format_operand(*pairs[1], highest if self.brackets_bodies else -1, True)
            text = head + " " * (len(head) > 1) + pairs[0][1].head + self.dot + body
            return text if is_last or self.brackets_bodies else self._add_brackets(text)
        if head in _PRECEDENCES and len(pairs) > 1:
            level, padding = _PRECEDENCES[head], " " if head.isalpha() else self.operator_padding
            ends = [False] * (len(pairs) - 1) + [is_last or level <= precedence]
            operands = (
                self._format_operand(*x, level, y) for x, y in zip(pairs, ends, strict=True)
            )
            text = (padding + head + padding).join(operands)
            return self._add_brackets(text) if level <= precedence else text
        arguments = self.separator.join(self._format_operand(*pair, -1, True) for pair in pairs)
        return head + self.opening + arguments + self.closing

    def _add_brackets(self, text: str) -> str:
        return self.opening.lstrip() + text + self.closing


@cache
def _build_grammar(brackets_bodies: bool) -> str:
    levels = "".join(
        f"""
    ?level{i}: level{i + 1} | level{i + 1} (OPERATOR{i} level{i + 1})+ -> build_operation
    OPERATOR{i}.3: /{_join_alternatives(row)}/"""
        for i, row in enumerate(_OPERATORS)
    )
    operand = f"level{len(_OPERATORS)}"
    return rf"""
    ?term: level0{levels}
    ?{operand}: word -> build_atom
         | word "(" [term ("," term)*] ")" -> build_call
         | NEGATION {operand} -> build_call
         | DECLARATION {operand if brackets_bodies else "term"} -> build_binder
         | "(" term ")"
    ?word: QUOTED | BARE
    DECLARATION.3: /{_DECLARATION.pattern}/
    NEGATION: /[¬~!]|-(?!\d)/
    BARE: /(?:[$?]|-(?=\d))?\w+(?:[.-]\w+)*{_TYPE}/
    {base.QUOTED_TERMINAL}"""


@lark.v_args(inline=True)
class _TermBuilder(base.TermBuilder):
    def build_binder(self, declaration: str, body: Term) -> Term:
        match = _DECLARATION.match(declaration)
        assert match
        return Term(match[1], (Term(match[2]), body))

    def build_operation(self, first: Term, *items: Term | str) -> Term:
        """A run of one operator is one call, and different operators associate to the left."""
        term, previous = first, None
        for operator, operand in zip(map(str, items[::2]), items[1::2], strict=True):
            assert isinstance(operand, Term)
            operands = term.args or () if operator == previous else (term,)
            term, previous = Term(operator, (*operands, operand)), operator
        return term
