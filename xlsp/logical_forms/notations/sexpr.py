"""`(f a "b c" 3)`, and lambda calculus: `(lambda $0:e (loc:<e,<e,t>> $0 texas:s))`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from xlsp.logical_forms.notations import base, lambda_calculus
from xlsp.logical_forms.terms import Term

_BINDER = re.compile(
    rf"\(\s*(?:{'|'.join(map(re.escape, lambda_calculus.LAMBDAS + lambda_calculus.QUANTIFIERS))})"
    rf"[\s:]|\s{lambda_calculus.SIGIL_VARIABLE.pattern}"
)
_GRAMMAR = rf"""
    ?term: word -> build_atom
         | "(" term* ")" -> build_application
    ?word: QUOTED | BARE
    BARE: /[^\s()"]+/
    {base.QUOTED_TERMINAL}"""


@dataclass(frozen=True)
class SExpressionNotation(base.Notation):
    name, quote_mark = "sexpr", '"'
    opening: str = "("
    closing: str = ")"
    variable_names: list[str] = field(default_factory=list, hash=False)  # if forms have binders
    names_by_depth: bool = False  # and not by the order of the binders

    @classmethod
    def recognize_form(cls, text: str) -> bool:
        return text.lstrip().startswith("(")

    @classmethod
    def infer_style(cls, forms: Sequence[str]) -> Self:
        patterns = (r"\( ?", "("), (r" ?\)", ")")
        opening, closing = (base.find_commonest_match(forms, *pattern) for pattern in patterns)
        style = cls(opening, closing)
        terms = base.parse_sample(style, list(filter(_BINDER.search, forms)))
        names, by_depth = lambda_calculus.infer_variable_names(terms)
        return replace(style, variable_names=names, names_by_depth=by_depth)

    def parse_form(self, text: str) -> Term:
        term = base.parse_with_grammar(text, _GRAMMAR)
        if not self.variable_names:
            return term
        return lambda_calculus.split_types(lambda_calculus.index_variables(term, []))

    def format_term(self, term: Term) -> str:
        if names := self.variable_names:
            term = lambda_calculus.join_types(term)
            term = lambda_calculus.name_variables(term, names, self.names_by_depth)
        return self._format_named_term(term)

    def _format_named_term(self, term: Term) -> str:
        if term.args is None:
            return term.head
        items = [term.head] * (term.head != "(") + list(map(self._format_named_term, term.args))
        return self.opening + " ".join(items) + self.closing
