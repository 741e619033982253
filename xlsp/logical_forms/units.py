"""Semantic units, and the typed trees that they form."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from xlsp.logical_forms import macros
from xlsp.logical_forms.keywords import is_keyword
from xlsp.logical_forms.notations.functional import FunctionalNotation
from xlsp.logical_forms.terms import Term
from xlsp.logical_forms.variables import is_variable

HOLE = Term("")  # the position of a child in a template
TEXT = Term("…")  # the words of a TOP bracket that contains no other bracket
OWNER_SEPARATOR = " in "  # between a list's type and the only function that takes it


class Unit(NamedTuple):
    """A semantic unit such as `State -> next_to_2(State)`, with at most two slots.

    A unit with no template stands for all the names of its type. One whose template has no head
    is an intermediate node, which binarizes a function of more than two arguments. A slot of type
    `T+` is a list: one `T`, or an intermediate node over a `T` and another `T+`. `T*` is an
    unordered list, and `T+ in f` a list for `f` alone. For `raise_depth`, see `grammar.raising`.
    A template that uses a child twice, as a head or out of order is one of the `macros`.
    """

    type: str
    template: Term | None = None
    slots: tuple[str, ...] = ()
    raise_depth: int = 0
    symbols: tuple[str, ...] | None = None  # those that words express, if the rest is boilerplate

    @property
    def unraised(self) -> Unit:
        return self._replace(raise_depth=0) if self.raise_depth else self

    @property
    def is_name(self) -> bool:
        return self.template is None

    @property
    def is_intermediate(self) -> bool:
        return self.template is not None and not self.template.head

    @property
    def label(self) -> str:
        """A short name, such as `next_to_2`, for drawings."""
        if self.template is None:
            return self.type
        symbols = self.symbols or list_symbols(self.template)
        return " ".join(symbol for symbol in symbols if symbol != TEXT.head) or "and"

    @property
    def heads(self) -> list[str]:
        """The functions and constants in its template, or the function that owns its list type."""
        if self.template is None:
            return []
        if self.symbols is not None:
            return list(self.symbols)
        is_list = self.is_intermediate and get_item_type(self.type)
        owner = self.type.split(OWNER_SEPARATOR)[1:] if is_list else []
        return list_symbols(self.template) + owner

    @property
    def subwords(self) -> list[str]:
        """The parts of its heads' names: `smallest` and `one`, or the `<` and `=` of `<=`."""
        pattern = r"[^\W_]+" if self.symbols is None else r"[^\W_]+|^[<>!=]|(?<=[<>!])="
        return [subword for head in self.heads for subword in re.findall(pattern, head)]

    @lru_cache(1 << 14)  # noqa: B019  # units are few and small
    def __str__(self) -> str:
        if self.template is None:
            return self.type
        terms = fill_template(self.template, iter([Term(slot)] for slot in self.slots))
        if macros.is_macro(terms[0]):
            body, *arguments = terms[0].args or ()
            if macros.count_parameters(body) > len(arguments):  # an intermediate node has the rest
                terms = [macros.describe_body(body), Term("of"), *arguments]
        texts = map(FunctionalNotation().format_term, macros.expand_macros(*terms))
        text = f"{self.type} -> {' '.join(texts)}"
        return f"{text} ↑{self.raise_depth}" if self.raise_depth else text


class Tree(NamedTuple):
    """A logical form as typed units. A name's `value` is its atom.

    `words` are the token indices of the node's own words: known in a parse, and in a TOP form.
    """

    unit: Unit
    children: tuple[Tree, ...] = ()
    value: str | None = None
    words: tuple[int, ...] = ()

    def walk(self) -> Iterator[Tree]:
        """This node and all its descendants, in pre-order."""
        stack = [self]
        while stack:
            yield (node := stack.pop())
            stack += node.children[::-1]

    @property
    def term(self) -> Term:
        return macros.expand_macros(*self.build_terms())[0]

    def build_terms(self) -> list[Term]:
        """What the tree adds to its parent's arguments: one term, unless it is a list."""
        if self.unit.template is None:
            return [Term(self.value or "")]
        return fill_template(self.unit.template, (child.build_terms() for child in self.children))


def list_symbols(template: Term) -> list[str]:
    """The functions and constants of `template`, in pre-order. A keyword with its constant is one
    symbol, since the words for `on=false` are not those for `urgent=false`."""
    head, args = template
    is_plain = head and not macros.is_marker(head) and not is_variable(head)
    inner = [symbol for arg in args or () for symbol in list_symbols(arg)]
    if args and inner and is_keyword(template) and args[0].args is None and args[0] != TEXT:
        return [head + inner[0]]
    return [head, *inner] if is_plain else inner


def get_item_type(slot: str) -> str | None:
    """The type of a list's items, or None if `slot` is not a list type."""
    match = re.fullmatch(rf"(.*)[+*](?:{OWNER_SEPARATOR}\S+)?", slot)
    return match[1] if match else None


def fill_template(template: Term, children: Iterator[list[Term]]) -> list[Term]:
    """Substitute `children` for the holes of `template`, in order."""
    head, args = template
    if args is None:
        return [template] if head else next(children)
    terms = [term for arg in args for term in fill_template(arg, children)]
    return [Term(head, tuple(terms))] if head else terms
