"""`[IN:F a [SL:G b c ] ]`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from xlsp.logical_forms.notations import base
from xlsp.logical_forms.terms import Term

_GRAMMAR = r"""
    term: _OPEN WORD (term | word)* "]" -> build_call
    word: WORD -> build_atom
    _OPEN: /\[(?!\s)/
    WORD: /[^\s\[\]]+/"""


@dataclass(frozen=True)
class TopNotation(base.Notation):
    name, contains_words = "top", True
    closing: str = " ]"

    @classmethod
    def recognize_form(cls, text: str) -> bool:
        return bool(re.match(r"""\s*\[(?![\s\]{"']|[\w.]+[(,])""", text))  # but not a list

    @classmethod
    def infer_style(cls, forms: Sequence[str]) -> Self:
        return cls(base.find_commonest_match(forms, r" ?\]", " ]"))

    def parse_form(self, text: str) -> Term:
        return base.parse_with_grammar(text, _GRAMMAR)

    def format_term(self, term: Term) -> str:
        if term.args is None:
            return term.head
        return "[" + " ".join([term.head, *map(self.format_term, term.args)]) + self.closing
