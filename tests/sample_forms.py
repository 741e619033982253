"""Sample JSON and SQL forms, and a database for them."""

import json
import sqlite3
from contextlib import closing

from hypothesis import strategies as st

SCHEMA = """
    CREATE TABLE item (id INTEGER, label TEXT, price INTEGER);
    CREATE TABLE sale (item_id INTEGER, buyer TEXT, amount INTEGER);
    INSERT INTO item VALUES (1, 'pen', 2), (2, 'ink', 7), (3, 'o''k', 7), (4, '50%', NULL);
    INSERT INTO sale VALUES (1, 'ann', 3), (2, 'ann', 1), (2, 'pen', 5);"""

_TEXTS = st.text("ab é河\"'\\\n{}[],:=", max_size=4)
_SCALARS = st.none() | st.booleans() | st.integers() | st.floats(-1e30, 1e30) | _TEXTS
_KEYS = st.sampled_from(["a", "b", "name", "x y", "é", ">", '"'])
_VALUES = st.recursive(
    _SCALARS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_KEYS, inner, max_size=3),
    max_leaves=6,
)
_OBJECTS = st.dictionaries(_KEYS, _VALUES, max_size=3)
_CALLS = st.builds(lambda name, x: {"name": name, "arguments": x}, st.sampled_from("fg"), _OBJECTS)
JSON_FORMS = st.builds(
    json.dumps,
    _CALLS | st.lists(_CALLS, max_size=2) | _OBJECTS,
    sort_keys=st.just(True),
    ensure_ascii=st.booleans(),
    separators=st.sampled_from([(", ", ": "), (",", ":")]),
)

_CONDITIONS = [
    "label = 'o''k'",
    "label LIKE '%n%'",
    "price > -1.5",
    "price IS NOT NULL",
    "id BETWEEN 2 AND 4",
    "id NOT IN (1, 3)",
    "id IN (SELECT item_id FROM sale WHERE buyer = 'ann')",
    "price = (SELECT MAX(price) FROM item)",
]


def write_sql_corpus(directory):
    """Return the options `data` of a tiny corpus with a database."""
    with closing(sqlite3.connect(database := directory / "shop.db")) as connection:
        connection.executescript(SCHEMA)
    rows = [
        f"{column} of {value}\tSELECT {column} FROM {table} WHERE {key} = '{value}'\n"
        for table, key, columns, values in [
            ("item", "label", ["id", "price"], ["pen", "ink"]),
            ("sale", "buyer", ["item_id", "amount"], ["ann", "pen"]),
        ]
        for column in columns
        for value in values
    ]
    (train := directory / "train.tsv").write_text("".join(rows))
    return {"name": "files", "train": str(train), "database": str(database)}


@st.composite
def generate_sql_forms(draw):
    columns = ["*", "label", "DISTINCT label, price * 2", "COUNT(DISTINCT price)", "id, COUNT(1)"]
    conditions = draw(st.lists(st.sampled_from(_CONDITIONS), max_size=3, unique=True))
    where = draw(st.sampled_from([" AND ", " OR "])).join(conditions)
    endings = ["", " GROUP BY id HAVING COUNT(*) > 0", " ORDER BY price DESC, id LIMIT 2"]
    endings += [" ORDER BY id", ";"]
    query = f"SELECT {draw(st.sampled_from(columns))} FROM item"
    return query + f" WHERE {where}" * bool(where) + draw(st.sampled_from(endings))
