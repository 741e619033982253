"""Whether a query is plausible. An empty answer is no violation: some states have no rivers."""

from collections.abc import Hashable
from functools import lru_cache

from xlsp.domains.geoquery.executor import BY_COUNT, CACHE_SIZE, SUPERLATIVES, Executor
from xlsp.logical_forms.terms import Term, quote_text

BY_ATTRIBUTE = {f"{name}_one" for name in SUPERLATIVES}
SELECTORS = {*SUPERLATIVES, *BY_ATTRIBUTE, *BY_COUNT}
AGGREGATES = {*SELECTORS, "count", "sum"}
POLYMORPHIC = {"answer", "intersection"}
# The same words express all functions that select one end of a scale: "highest population".
SYNONYM_GROUPS = [
    {name, *(x + y for x, (_, end) in SUPERLATIVES.items() if end is select for y in ("", "_one"))}
    for name, select in BY_COUNT.items()
]


class SemanticValidator:
    """Ignores a query's names, so they may be holes."""

    def __init__(self, executor: Executor) -> None:
        self.executor, country = executor, Term(quote_text(executor.database.country.name))
        # For each function that takes a name, the query for all its entities.
        self.wildcards = {"countryid": Term("countryid", (country,))} | {
            f"{x}id": Term(x, (Term("all"),)) for x in ("state", "city", "river", "place")
        }
        self.to_many_relations = {
            name
            for name, index in executor.relations.items()
            if sum(map(len, index.values())) > 2 * len(index)
        }
        self.untyped_functions = {*self.wildcards, *executor.relations, "intersection"}
        self._count_bad_calls = lru_cache(CACHE_SIZE)(self._count_bad_calls)  # type: ignore[method-assign]
        self._generalize_query = lru_cache(CACHE_SIZE)(self._generalize_query)  # type: ignore[method-assign]

    def count_violations(self, query: Term) -> int:
        """One if it is empty for all names, and one for each redundant or underspecified call."""
        return self._is_empty(self._generalize_query(query)) + self._count_bad_calls(query)

    def classify_query(self, query: Term) -> Hashable:
        """Queries of one class are mostly valid arguments of the same functions."""
        is_relation = self.executor.strip_filters(query)[1].head in self.executor.relations
        types = {getattr(x, "type", "number") for x in self._find_possible_items(query)}
        return frozenset(types), self._is_singleton(query), is_relation

    def _count_bad_calls(self, call: Term) -> int:
        if not call.args or call.head in self.wildcards:
            return 0
        own = self._is_redundant(call) + self._is_underspecified(call)
        return own + sum(map(self._count_bad_calls, call.args))

    def _generalize_query(self, query: Term) -> Term:
        """A query for all that `query` could return, with other names or other figures."""
        head, args = query
        if not args or head in self.wildcards:
            return self.wildcards.get(head, query)
        general = tuple(map(self._generalize_query, args))
        if head == "exclude" and general[1:] != args[1:]:
            return general[0]
        if head in SELECTORS and not self._is_empty(Term(head, general)):
            return _get_argument(general[0]) if head in BY_ATTRIBUTE else general[0]
        return Term(head, general)

    def _find_possible_items(self, query: Term) -> set[Hashable]:
        return set(self.executor.find_items(self._generalize_query(query)))

    def _is_empty(self, query: Term) -> bool:
        return self.executor.find_items(query) in ([], [0])

    def _is_redundant(self, call: Term) -> bool:
        """It returns the name that it was given, aggregates one item, or filters nothing out."""
        head, inner, executor = call.head, _get_argument(call), self.executor
        if head == "answer":
            return executor.strip_filters(inner)[1].head in self.wildcards
        if head in AGGREGATES:
            related = _get_argument(executor.strip_filters(inner)[1])
            return self._is_singleton(inner) or (head in BY_COUNT and self._is_singleton(related))
        if head == "exclude":
            return self._is_empty(self._generalize_query(Term("intersection", call.args)))
        if head in executor.filters and inner.args and inner.head not in self.untyped_functions:
            return self._find_possible_items(call) == self._find_possible_items(inner)
        return False

    def _is_underspecified(self, call: Term) -> bool:
        """It takes the results of a to-many relation with no filter: `count(loc_2(…))`."""
        needs_type = call.head not in self.executor.filters and call.head not in POLYMORPHIC
        return needs_type and _get_argument(call).head in self.to_many_relations

    def _is_singleton(self, query: Term) -> bool:
        filters, core = self.executor.strip_filters(query)
        if core.head in self.executor.attributes and core.args:
            return self._is_singleton(core.args[0])
        if filters and core.head == "cityid":  # "cities named Springfield"
            return False
        return core.head in AGGREGATES or core.head in self.wildcards


def _get_argument(call: Term) -> Term:
    return call.args[0] if call.args else call
