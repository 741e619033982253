"""`f(a, 'b c', 3, [x, y], key=z, options={"size": 2})`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import lark

from xlsp.logical_forms import keywords
from xlsp.logical_forms.notations import base
from xlsp.logical_forms.terms import Term, quote_text, unquote_atom

_CLOSING_BRACKETS = {"(": ")", "[": "]"}
_KEY = r"[^\W\d][\w-]*(?: ?\. ?[\w-]+)*"  # `label`, `user.name` or `nmod . on`
_ASSIGNMENT = r"""(?:\s*=(?![=>])|:(?=['"]|\s+[^\s,()\]]))"""  # not in `a==b` or `en:x`
_PREFIX_OPERATOR = re.compile(r"[*!~¬] (?=\w)")  # `* dog` is the unary function `* ` of `dog`
_GRAMMAR = rf"""
    ?term: word -> build_atom
         | word "(" [argument ("," argument)*] ")" -> build_call
         | parenthesis argument ("," argument)* ")" -> build_call
         | bracket [argument ("," argument)*] "]" -> build_call
         | dictionary
    ?argument: term | KEY term -> build_keyword
    dictionary: BRACE [member ("," member)*] "}}" -> build_call
    member: QUOTED ":" literal
    ?literal: (QUOTED | LITERAL) -> build_atom
            | literal_bracket [literal ("," literal)*] "]" -> build_call
            | dictionary
    !?parenthesis: "("
    !?bracket: "["
    !?literal_bracket: "["
    ?word: QUOTED | BARE
    KEY.2: /{_KEY}{_ASSIGNMENT}/
    BRACE.2: /\{{(?=\s*(?:\}}\s*(?:[,)\]}}]|$)|'[^']*'\s*:|"[^"]*"\s*:))/
    BARE: /[^\s()\[\],'"](?:[^()\[\],]*[^\s()\[\],])?/
    LITERAL: /[\w.+-]+/
    {base.QUOTED_TERMINAL}"""


@dataclass(frozen=True)
class FunctionalNotation(base.Notation):
    name = "functional"
    opening: str = "("
    separator: str = ","
    closing: str = ")"
    assignment: str = "="
    key_quote_mark: str = '"'  # in a dictionary
    colon: str = ": "
    key_orders: keywords.KeyOrders = field(default_factory=dict, hash=False)

    @classmethod
    def recognize_form(cls, text: str) -> bool:
        return True  # the fallback, so it is registered first

    @classmethod
    def infer_style(cls, forms: Sequence[str]) -> Self:
        patterns = (r" ?\( ?", "("), (r" ?, ?", ","), (r" ?\)", ")")
        opening, separator, closing = (base.find_commonest_match(forms, *x) for x in patterns)
        style = cls(opening, separator, closing)
        if not (forms := [form for form in forms if "=" in form or ":" in form]):
            return style
        return replace(
            style,
            assignment=base.find_commonest_match(forms, rf"[(,] ?{_KEY}( ?= ?|: |:(?=x\b))", "="),
            key_quote_mark="'" if any("{'" in form for form in forms) else '"',
            colon=base.find_commonest_match(forms, r"\{ ?x( ?: ?)", ": "),
            key_orders=keywords.infer_key_orders(base.parse_sample(style, forms)),
        )

    def parse_form(self, text: str) -> Term:
        term = base.parse_with_grammar(text, _GRAMMAR, _TermBuilder)
        if ("=" in text or ":" in text) and (key := keywords.find_duplicate_key(term)):
            raise base.FormError(f"the key {key!r} occurs twice", max(text.rfind(key), 0) + 1)
        return term

    def format_term(self, term: Term) -> str:
        head, args = term
        if args is None:
            return head
        if keywords.is_keyword(term):
            return keywords.get_key(head) + self.assignment + self.format_term(args[0])
        if len(head) == 2 and head[1] == " " and len(args) == 1:
            return head + self.format_term(args[0])
        ordered = keywords.order_keywords(term, self.key_orders)
        if head == "{" and all(map(keywords.is_keyword, args)):
            return "{" + self.separator.join(map(self._format_member, ordered)) + "}"
        arguments = self.separator.join(map(self.format_term, ordered))
        if head in _CLOSING_BRACKETS:
            return head + arguments + _CLOSING_BRACKETS[head]
        return head + self.opening + arguments + self.closing

    def _format_member(self, member: Term) -> str:
        key = quote_text(keywords.get_key(member.head), self.key_quote_mark)
        return key + self.colon + "".join(map(self.format_term, member.args or ()))


@lark.v_args(inline=True)
class _TermBuilder(base.TermBuilder):
    def build_atom(self, word: str) -> Term:
        return _split_prefix(Term(str(word)))

    def build_call(self, head: str, *args: Term) -> Term:
        return _split_prefix(Term(str(head), args))

    def build_keyword(self, key: str, value: Term) -> Term:
        return keywords.make_keyword(key[:-1].rstrip(), value)

    def member(self, key: str, value: Term) -> Term:
        return keywords.make_keyword(unquote_atom(key), value)


def _split_prefix(term: Term) -> Term:
    if match := _PREFIX_OPERATOR.match(term.head):
        return Term(match[0], (Term(term.head[match.end() :], term.args),))
    return term
