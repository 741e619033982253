"""The facts of a geobase.pl file, and the tables that FunQL's predicates are looked up in."""

import ast
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from xlsp.errors import XlspError
from xlsp.logical_forms.terms import quote_text

type Facts = dict[str, list[list[Any]]]  # predicate to rows
FIELDS = {"state": 10, "city": 4, "river": 3, "border": 3, "highlow": 6, "mountain": 4, "lake": 3}
MAJOR_CITY, MAJOR_RIVER = 150_000, 750  # population and length that must be exceeded


class Entity(NamedTuple):
    type: str  # state, city, river, place, country or lake
    name: str
    state: str | None = None  # a city's, as an abbreviation; None for `cityid(name, _)`

    def __str__(self) -> str:
        state = f",{quote_text(self.state) if self.state else '_'}" if self.type == "city" else ""
        return f"{self.type}id({quote_text(self.name)}{state})"


type Item = Entity | int | float


def read_facts(path: Path) -> Facts:
    """Read one fact a line. Their syntax happens to be that of Python's literals."""
    facts: Facts = {predicate: [] for predicate in ("country", *FIELDS)}
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
        predicate, _, rest = line.strip().partition("(")
        if predicate in facts:
            try:
                row = ast.literal_eval(f"[{rest.removesuffix(').')}]")
            except SyntaxError, ValueError:
                row = []
            if len(row) != FIELDS.get(predicate, 1):
                raise XlspError(f"{path}, line {number}: not a {predicate} fact")
            facts[predicate].append(row)
    if not facts["state"]:
        raise XlspError(f"{path} has no state facts: is it a geobase.pl file?")
    return facts


@dataclass
class Database:
    """Rows in the order in which the standard evaluator finds them, which breaks ties."""

    country: Entity
    filters: dict[str, list[Entity]]
    attributes: dict[str, list[tuple[Entity, Item]]]
    relations: dict[str, list[tuple[Entity, Entity]]]

    @classmethod
    def from_facts(cls, facts: Facts) -> Database:
        def create_state(name: str) -> Entity:
            return Entity("state", name)

        country = Entity("country", facts["country"][0][0] if facts["country"] else "usa")
        states: list[Any] = [(create_state(row[0]), *row[1:5]) for row in facts["state"]]
        cities = [(Entity("city", c, code), create_state(s), n) for s, code, c, n in facts["city"]]
        rivers = [(Entity("river", name), length, over) for name, length, over in facts["river"]]
        highs = [(create_state(s), Entity("place", p), e) for s, _, p, e, _, _ in facts["highlow"]]
        lows = [(create_state(s), Entity("place", p), e) for s, _, _, _, p, e in facts["highlow"]]

        capital = [(s, Entity("city", name, code)) for s, code, name, _, _ in states]
        traverse = [(river, create_state(s)) for river, _, over in rivers for s in over]
        places = [place for _, place, _ in highs + lows]
        filters = {
            "city": [city for city, _, _ in cities],
            "state": [row[0] for row in states],
            "river": [river for river, _, _ in rivers],
            "place": places,
            "mountain": places,
            "lake": [],
            "capital": [city for _, city in capital],
            "major": [city for city, _, population in cities if population > MAJOR_CITY]
            + [river for river, length, _ in rivers if length > MAJOR_RIVER],
        }
        attributes: dict[str, list[tuple[Entity, Item]]] = {
            "population": [(s, n) for s, _, _, n, _ in states] + [(c, n) for c, _, n in cities],
            "area": [(s, float(area)) for s, _, _, _, area in states],
            "len": [(river, length) for river, length, _ in rivers],
            "elevation": [(place, height) for _, place, height in lows + highs],
        }
        located = (item for name in ("city", "state", "river", "place") for item in filters[name])
        top = sorted(highs, key=lambda row: -row[2])[:1]
        bottom = sorted(lows, key=lambda row: row[2])[:1]
        relations = {
            "loc": [(item, country) for item in located]
            + [(city, s) for city, s, _ in cities]
            + [(place, s) for s, place, _ in highs + lows]
            + traverse,
            "traverse": traverse,
            "capital": capital,
            "next_to": [
                (create_state(a), create_state(b))
                for a, _, others in facts["border"]
                for b in others
            ],
            "high_point": [(country, row[1]) for row in top] + [row[:2] for row in highs],
            "low_point": [(country, row[1]) for row in bottom] + [row[:2] for row in lows],
        }
        return cls(country, filters, attributes, relations)


def list_names(facts: Facts) -> dict[str, dict[str, str]]:
    """For each of GeoQuery's name types, the database's own phrases and what they name."""
    database = Database.from_facts(facts)
    names: dict[str, dict[str, str]] = defaultdict(dict)
    for type_name in ("state", "city", "capital", "river", "place"):
        for entity in database.filters[type_name]:
            names[entity.type.title() + "Name"][entity.name] = quote_text(entity.name)
    names["StateAbbrev"] = {row[0]: quote_text(row[1]) for row in facts["state"]}
    for _, _, name, _ in facts["mountain"]:
        names["PlaceName"].setdefault(f"mount {name}", quote_text(f"mount {name}"))
    return names
