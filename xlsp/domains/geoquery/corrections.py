"""What the `corrected` dialect changes in the database. `executor.Dialect` has the rest."""

import re

from xlsp.domains.geoquery.database import Database, Entity, Facts

# (state, attribute, the figure in geobase.pl) and the true figure, as of the 1980 census.
ERRATA = {
    ("montana", "population", 786.7): 786.7e3,
    ("kentucky", "population", 2364.0e3): 3661.0e3,
    ("kentucky", "area", 82.3e3): 40.4e3,
}
MAJOR_LAKE = 750  # the area that must be exceeded
MOUNTAIN = re.compile(r"\b(mount|mountain|mauna|peak|dome|knob|butte|bald|mesa)\b")


def apply_errata(database: Database, facts: Facts) -> None:
    for attribute, rows in database.attributes.items():
        rows[:] = [(item, ERRATA.get((item.name, attribute, n), n)) for item, n in rows]  # type: ignore[arg-type]


def locate_lakes(database: Database, facts: Facts) -> None:
    for name, area, states in facts["lake"]:
        lake = Entity("lake", name)
        database.filters["lake"].append(lake)
        database.filters["major"] += [lake] * (area > MAJOR_LAKE)
        database.attributes["area"].append((lake, float(area)))
        _add_locations(database, lake, states)


def locate_capitals(database: Database, facts: Facts) -> None:
    """Capitals too small for the table of cities are still in their states."""
    for state, capital in database.relations["capital"]:
        if capital not in database.filters["city"]:
            _add_locations(database, capital, [state.name])


def describe_country(database: Database, facts: Facts) -> None:
    for attribute in ("population", "area"):
        rows = database.attributes[attribute]
        rows.append((database.country, sum(n for item, n in rows if item.type == "state")))  # type: ignore[misc]
    database.relations["traverse"] += [(x, database.country) for x in database.filters["river"]]


def list_mountains(database: Database, facts: Facts) -> None:
    """Mountains are those of the mountain table, and the high points that are named as such."""
    highs = (place for _, place in database.relations["high_point"])
    mountains = database.filters["mountain"] = [x for x in highs if MOUNTAIN.search(x.name)]
    for state, _, name, height in facts["mountain"]:
        mountain = Entity("place", f"mount {name}")
        if mountain not in mountains:
            mountains.append(mountain)
            database.attributes["elevation"].append((mountain, height))
            _add_locations(database, mountain, [state])


CORRECTIONS = (apply_errata, locate_lakes, locate_capitals, describe_country, list_mountains)


def _add_locations(database: Database, item: Entity, states: list[str]) -> None:
    places = [database.country, *(Entity("state", state) for state in states)]
    database.relations["loc"] += [(item, place) for place in places]
