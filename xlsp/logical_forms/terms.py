"""Untyped logical forms, as users write them."""

import re
from collections.abc import Container, Iterator
from typing import NamedTuple


class Term(NamedTuple):
    """An atom, or a head applied to arguments. The head keeps its spelling, quotes included."""

    head: str
    args: tuple[Term, ...] | None = None

    def walk(self) -> Iterator[Term]:
        """This term and all its subterms, in pre-order."""
        yield self
        for arg in self.args or ():
            yield from arg.walk()

    def sort_arguments(self, unordered: Container[str]) -> Term:
        """The same term, with the arguments of the `unordered` functions in canonical order."""
        if not self.args or not unordered:
            return self
        args = [arg.sort_arguments(unordered) for arg in self.args]
        return Term(self.head, tuple(sorted(args, key=repr) if self.head in unordered else args))


def quote_text(text: str, mark: str = "'") -> str:
    """The quoted atom that denotes exactly `text`."""
    return mark + text.replace("\\", "\\\\").replace(mark, "\\" + mark) + mark


def unquote_atom(atom: str) -> str:
    """The text that `atom` denotes."""
    mark = atom[:1]
    if mark not in ("'", '"'):
        return atom
    return re.sub(rf"\\([\\{mark}])|{mark}({mark})", lambda match: match[1] or match[2], atom[1:-1])
