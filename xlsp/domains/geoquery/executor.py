"""FunQL, GeoQuery's query language, without Prolog."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache, partial, reduce
from operator import add
from typing import Any, NamedTuple

from xlsp.domains.base import Answer
from xlsp.domains.geoquery.corrections import CORRECTIONS
from xlsp.domains.geoquery.database import Database, Entity, Facts, Item
from xlsp.errors import XlspError
from xlsp.logical_forms.terms import Term, unquote_atom

type Evaluate = Callable[[Term], list[Item]]
type Index = dict[Item, list[tuple[Item, Any]]]  # an item's rows: (the item as matched, a value)

ANY = Term("_")
CACHE_SIZE = 1 << 12
MAX_REPEATS = 100_000
SUPERLATIVES = {
    "largest": ("size", max),
    "smallest": ("size", min),
    "highest": ("elevation_1", max),
    "lowest": ("elevation_1", min),
    "longest": ("len", max),
    "shortest": ("len", min),
}
BY_COUNT = {"most": max, "fewest": min}
COMPARISONS = {  # the attribute, and whether the results have more of it than the argument
    "higher_2": ("elevation", True),
    "lower_1": ("elevation", True),
    "higher_1": ("elevation", False),
    "lower_2": ("elevation", False),
    "longer": ("len", True),
}


class Dialect(NamedTuple):
    corrections: tuple[Callable[[Database, Facts], None], ...] = ()
    all_ties: bool = False  # a superlative gives every tied item, not just the first
    all_cities: bool = False  # `cityid(name, _)` is every such city, not just the first to fit
    numbers: bool = False  # a number is a query, as in `elevation_2(0)`
    rank_results: bool = False  # `most` and `fewest` rank a relation's results, not its arguments


DIALECTS = {
    "standard": Dialect(),
    "corrected": Dialect(
        CORRECTIONS, all_ties=True, all_cities=True, numbers=True, rank_results=True
    ),
}


class QueryError(XlspError):
    """A query that cannot be run."""


class Executor:
    """Answers queries. The `standard` dialect is the field's evaluator, errors included."""

    def __init__(self, facts: Facts, dialect: str = "standard") -> None:
        self.dialect = DIALECTS[dialect]
        self.database = database = Database.from_facts(facts)
        for correct in self.dialect.corrections:
            correct(database, facts)
        population, area, length, height = (
            database.attributes[name] for name in ("population", "area", "len", "elevation")
        )
        areas: dict[Item, Any] = dict(area)

        self.filters = {x: _build_index((y, y) for y in z) for x, z in database.filters.items()}
        self.attributes = {
            "population_1": _build_index(population),
            "area_1": _build_index(area),
            "density_1": _build_index((x, n / areas[x]) for x, n in population if areas.get(x)),
            "len": _build_index(length),
            "elevation_1": _build_index(height),
            "size": _build_index(area + population + length + height),
            "capital_1": _build_index(database.relations["capital"]),
        }
        self.relations = {"elevation_2": _build_index((n, x) for x, n in height)}
        for name, rows in database.relations.items():
            self.relations[f"{name}_1"] = _build_index(rows)
            self.relations[f"{name}_2"] = _build_index((b, a) for a, b in rows)
        for name, (attribute, more) in COMPARISONS.items():
            values: list[tuple[Entity, Any]] = database.attributes[attribute]
            self.relations[name] = _build_index(
                (a, b) for b, m in values for a, n in values if m != n and (m > n) == more
            )

        self.operators: dict[tuple[str, int], Callable[..., list[Item]]] = {
            ("answer", 1): lambda evaluate, query: evaluate(query),
            ("each", 1): lambda evaluate, query: evaluate(query),
            ("count", 1): lambda evaluate, query: [len(self._evaluate_set(query))],
            ("sum", 1): self._sum_items,
            ("exclude", 2): self._exclude_items,
            ("intersection", 2): self._intersect_items,
            ("cityid", 2): partial(self._resolve_name, "city"),
        }
        self._evaluate_set = lru_cache(CACHE_SIZE)(self._compute_set)  # candidates share subterms
        for type_name in ("state", "river", "place", "country"):
            self.operators[f"{type_name}id", 1] = partial(self._resolve_name, type_name)
        for names, operator in (
            (self.relations, self._apply_relation),
            (self.attributes, self._apply_attribute),
            (self.filters, self._apply_filter),
        ):
            self.operators |= {(name, 1): partial(operator, name) for name in names}
        for name, select in BY_COUNT.items():
            self.operators[name, 1] = partial(self._select_by_count, select)
        for name, (attribute, select) in SUPERLATIVES.items():
            self.operators[name, 1] = partial(self._select_by_attribute, select, attribute)
            self.operators[f"{name}_one", 1] = partial(self._select_by_query, select)

    def execute_query(self, query: Term) -> Answer:
        """The answer as a sorted set. A query that cannot be run has the empty answer."""
        with suppress(QueryError):
            return self.compute_answer(query)
        return []

    def find_items(self, query: Term) -> list[Item]:
        """What a query finds, or nothing if it cannot be run. Callers share the list."""
        with suppress(QueryError):
            return self._evaluate_set(query)
        return []

    def compute_answer(self, query: Term) -> Answer:
        """Like `execute_query`, but a query that cannot be run raises `QueryError`."""
        items = self._evaluate_set(query)
        entities = [item for item in items if isinstance(item, Entity)]
        entities.sort(key=lambda x: (x.type == "city", x.type, x.name, x.state or ""))
        return [*sorted(x for x in items if not isinstance(x, Entity)), *map(str, entities)]

    def _compute_set(self, query: Term) -> list[Item]:
        """A query's items, each where it first appears."""
        return list(dict.fromkeys(self._apply_operator(self._evaluate_set, query)))

    def _evaluate_list(self, query: Term) -> list[Item]:
        """A query's items with their duplicates, which matter only to `sum`."""
        items = self._apply_operator(self._evaluate_list, query)
        if len(items) > MAX_REPEATS:
            raise QueryError(f"sum can add at most {MAX_REPEATS:,} numbers")
        return items

    def _apply_operator(self, evaluate: Evaluate, query: Term) -> list[Item]:
        head, args = query
        if args is None and self.dialect.numbers and re.fullmatch(r"-?\d{1,15}(\.\d+)?", head):
            return [float(head) if "." in head else int(head)]
        if args is None or (head, len(args)) not in self.operators:
            raise QueryError(f"FunQL has no {head} with {len(args or ())} argument(s)")
        return self.operators[head, len(args)](evaluate, *args)

    def _resolve_name(
        self, type_name: str, evaluate: Evaluate, name: Term, state: Term = ANY
    ) -> list[Item]:
        state_code = None if state == ANY else unquote_atom(state.head)
        entity = Entity(type_name, unquote_atom(name.head), state_code)
        if self.dialect.all_cities:
            found = self.filters["city"].get(entity, []) + self.filters["capital"].get(entity, [])
            return list(dict(found)) or [entity]
        return [entity]

    def _apply_filter(self, type_name: str, evaluate: Evaluate, query: Term) -> list[Item]:
        if query == Term("all") and type_name != "major":
            return list(self.database.filters[type_name])
        return _match_items(evaluate(query), self.filters[type_name])

    def _apply_attribute(self, name: str, evaluate: Evaluate, query: Term) -> list[Item]:
        return [value for _, value in self._look_up_attribute(name, evaluate(query))]

    def _apply_relation(self, name: str, evaluate: Evaluate, query: Term) -> list[Item]:
        index = self.relations[name]
        return [value for item in evaluate(query) for _, value in index.get(item, ())]

    def _look_up_attribute(self, name: str, items: list[Item]) -> list[tuple[Item, Any]]:
        """Each item that has the attribute, with its first value. A number is its own size."""
        index = self.attributes[name]
        if name == "size" and items and not isinstance(items[0], Entity):
            return [(item, item) for item in items]
        return [index[item][0] for item in items if item in index]

    def _sum_items(self, evaluate: Evaluate, query: Term) -> list[Item]:
        items = self._evaluate_list(query)
        if any(isinstance(item, Entity) for item in items):
            raise QueryError("sum needs numbers")
        return [reduce(add, items, 0)]  # left to right: the built-in's rounding varies by version

    def _exclude_items(self, evaluate: Evaluate, query: Term, excluded: Term) -> list[Item]:
        others = self._evaluate_set(excluded)
        index, wildcards = _build_index((item, item) for item in others), set(others)
        return [x for x in evaluate(query) if x not in index and _drop_state(x) not in wildcards]

    def _intersect_items(self, evaluate: Evaluate, query: Term, other: Term) -> list[Item]:
        items, others = evaluate(query), self._evaluate_set(other)
        wildcards = set(others)
        matched: Index = {item: [(item, item)] for item in items if _drop_state(item) in wildcards}
        return _match_items(items, matched | _build_index((item, item) for item in others))

    def _select_by_attribute(
        self, select: Callable, name: str, evaluate: Evaluate, query: Term
    ) -> list[Item]:
        scores = dict(self._look_up_attribute(name, self._evaluate_set(query)))
        return self._select_best(select, scores)

    def _select_by_query(self, select: Callable, evaluate: Evaluate, query: Term) -> list[Item]:
        filters, (head, args) = self.strip_filters(query)
        if head not in self.attributes or head == "capital_1" or not args or len(args) > 1:
            raise QueryError("a superlative ending in _one needs an attribute, such as area_1")
        best = self._select_by_attribute(select, head, evaluate, args[0])
        return [] if filters else best

    def _select_by_count(self, select: Callable, evaluate: Evaluate, query: Term) -> list[Item]:
        filters, (head, args) = self.strip_filters(query)
        if head not in self.relations or not args or len(args) > 1:
            raise QueryError("most and fewest need a relation, such as loc_1")
        related: dict[Item, list[Item]] = {}
        for item in self._evaluate_set(args[0]):
            results = [value for _, value in self.relations[head].get(item, ())]
            for type_name in reversed(filters):
                results = _match_items(results, self.filters[type_name])
            related[item] = list(dict.fromkeys(results))
        counts = {item: len(results) for item, results in related.items()}
        if self.dialect.rank_results:
            counts = Counter(result for results in related.values() for result in results)
            if counts and filters:  # a candidate related to nothing has the fewest
                counts = self._list_zero_counts(head, filters, related) | counts
        return self._select_best(select, counts)

    def _list_zero_counts(
        self, relation: str, filters: list[str], arguments: Iterable[Item]
    ) -> dict[Item, int]:
        """A count of 0 for every candidate. Of a symmetric relation, only its arguments are."""
        is_symmetric = relation.startswith("next_to")
        candidates = arguments if is_symmetric else self.database.filters[filters[-1]]
        return {x: 0 for x in candidates if all(x in self.filters[name] for name in filters)}

    def strip_filters(self, query: Term) -> tuple[list[str], Term]:
        """The filters around a query, outermost first, and the query."""
        filters = []
        while query.head in self.filters and query.args and len(query.args) == 1:
            filters.append(query.head)
            query = query.args[0]
        return filters, query

    def _select_best(self, select: Callable, scores: dict[Item, Any]) -> list[Item]:
        best = select(scores.values(), default=None)
        tied = [item for item, score in scores.items() if score == best]
        return tied if self.dialect.all_ties else tied[:1]


def _drop_state(item: Item) -> Item:
    """`cityid(name, _)` for a city; anything else as it is."""
    return Entity(item.type, item.name) if isinstance(item, Entity) else item


def _build_index(rows: Iterable[tuple[Item, Any]]) -> Index:
    index: Index = defaultdict(list)
    for row in rows:
        index[row[0]].append(row)
        if isinstance(row[0], Entity) and row[0].state:
            index[_drop_state(row[0])].append(row)
    return dict(index)


def _match_items(items: list[Item], index: Index) -> list[Item]:
    return [index[item][0][1] for item in items if item in index]
