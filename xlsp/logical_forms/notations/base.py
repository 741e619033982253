"""The interface of a notation, and the reader that the bracketed notations share."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from itertools import accumulate
from typing import ClassVar, Protocol, Self

import lark

from xlsp.errors import XlspError
from xlsp.logical_forms.keywords import has_duplicate_key
from xlsp.logical_forms.terms import Term

MAX_CHARACTERS = 10_000
MAX_DEPTH = 100
MAX_ARGUMENTS = 100  # training takes 0.5 GB for such a form, and 3 GB for 190 arguments
DEPTH_ERROR = f"a form can nest at most {MAX_DEPTH} deep"
MAX_STYLE_SAMPLE = 5_000  # forms
QUOTED_TERMINAL = r"""QUOTED.2: /'(?:[^'\\]|\\.|'')*'/ | /"(?:[^"\\]|\\.)*"/"""


class FormError(XlspError):
    """A form that cannot be read. The column counts from 1."""

    def __init__(self, reason: str, column: int = 1) -> None:
        super().__init__(f"column {column}: {reason}")
        self.reason, self.column = reason, column


class Notation(Protocol):
    """A syntax for terms. An implementation is a frozen dataclass, whose fields are saved."""

    name: ClassVar[str]
    quote_mark: ClassVar[str] = "'"  # for a copied name, unless the training forms use another
    contains_words: ClassVar[bool] = False  # forms are brackets around the sentence's own words

    @classmethod
    def recognize_form(cls, text: str) -> bool:
        """Whether `text` appears to be in this notation."""

    @classmethod
    def infer_style(cls, forms: Sequence[str]) -> Self:
        """The instance that writes terms in the style of most of the `forms`."""
        return cls()

    def parse_form(self, text: str) -> Term:
        """Raise `FormError` if `text` is malformed."""

    def format_term(self, term: Term) -> str: ...

    def is_well_formed(self, term: Term) -> bool:
        """Whether a well-typed `term` meets the constraints that types don't express."""
        return not has_duplicate_key(term)

    def list_unordered(self, terms: Iterable[Term]) -> set[str]:
        """The heads in `terms` whose arguments have no order in this notation."""
        return set()


def find_commonest_match(forms: Sequence[str], pattern: str, default: str) -> str:
    """The most frequent match of `pattern` outside the quoted atoms of `forms`."""
    unquoted = (re.sub(r"'[^']*'|\"[^\"]*\"", "x", form.strip()) for form in forms)
    counts = Counter(match for form in unquoted for match in re.findall(pattern, form))
    return str(counts.most_common(1)[0][0]) if counts else default


def sample_forms(forms: Sequence[str]) -> list[str]:
    """Evenly spaced distinct `forms`, where reading them all would make `infer_style` slow."""
    distinct = list(dict.fromkeys(forms))
    return distinct[:: 1 + len(distinct) // MAX_STYLE_SAMPLE]


def parse_sample(notation: Notation, forms: Sequence[str]) -> Iterator[Term]:
    """The terms of a sample of `forms`. Malformed ones are skipped."""
    for form in sample_forms(forms):
        with suppress(FormError):
            yield notation.parse_form(form)


def check_text_limits(text: str) -> None:
    if len(text) > MAX_CHARACTERS:
        raise FormError(f"a form can have at most {MAX_CHARACTERS:,} characters")
    depths = accumulate((char in "([{") - (char in ")]}") for char in text)
    if len(text) > 2 * MAX_DEPTH and max(depths) > MAX_DEPTH:
        raise FormError(DEPTH_ERROR)


def check_term_limits(term: Term) -> None:
    level = [term]
    for _ in range(MAX_DEPTH + 1):
        if any(len(x.args or ()) > MAX_ARGUMENTS for x in level):
            raise FormError(f"a function can have at most {MAX_ARGUMENTS} arguments")
        if not (level := [arg for x in level for arg in x.args or ()]):
            return
    raise FormError(DEPTH_ERROR)


@contextmanager
def report_recursion() -> Iterator[None]:
    """For nesting that brackets don't show, such as a long chain of one operator."""
    try:
        yield
    except RecursionError:
        raise FormError(DEPTH_ERROR) from None


def parse_with_grammar(text: str, grammar: str, builder: type[TermBuilder] | None = None) -> Term:
    """Read `text` by the rule `term` of a Lark `grammar`, within the size limits."""
    check_text_limits(text)
    try:
        term: Term = _build_parser(grammar, builder or TermBuilder).parse(text)  # type: ignore[assignment]
    except lark.UnexpectedInput as error:
        offset = error.pos_in_stream or 0
        if isinstance(error, lark.UnexpectedToken) and error.token.type == "$END":
            reason = "a bracket is still open at the end" if text.strip() else "no form"
            raise FormError(reason, len(text) + 1) from None
        raise FormError(f"unexpected {text[offset : offset + 12]!r}", offset + 1) from None
    if len(text) > 2 * MAX_ARGUMENTS:
        check_term_limits(term)
    return term


@lark.v_args(inline=True)
class TermBuilder(lark.Transformer):
    """Lark calls the method that a rule's alias names. A headless term's head is its bracket."""

    def build_atom(self, word: str) -> Term:
        return Term(str(word))

    def build_call(self, head: str, *args: Term) -> Term:
        return Term(str(head), args)

    def build_application(self, *items: Term) -> Term:
        has_head = items and items[0].args is None
        return Term(items[0].head, items[1:]) if has_head else Term("(", items)


@cache
def _build_parser(grammar: str, builder: type[TermBuilder]) -> lark.Lark:
    grammar += "\n%ignore /\\s+/"
    return lark.Lark(
        grammar, start="term", parser="lalr", transformer=builder(), maybe_placeholders=False
    )
