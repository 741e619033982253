"""Executing SQL on a file."""

import pickle
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from sample_forms import SCHEMA, write_sql_corpus

import xlsp
from xlsp.domains import sqlite
from xlsp.domains.sqlite import QueryError, SqliteDomain
from xlsp.errors import XlspError
from xlsp.logical_forms.notations.sql.notation import SqlNotation

ENDLESS_TABLE = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"
parse_sql = SqlNotation().parse_form


@pytest.fixture
def database(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "shop #1?.db")) as connection:
        connection.executescript(SCHEMA)
    return path


def test_nothing_is_written_or_attached(database, tmp_path):
    domain, content = SqliteDomain.from_file(database), database.read_bytes()
    for statement in [
        "DELETE FROM item",
        f"ATTACH '{tmp_path}/new.db' AS other",
        f"VACUUM INTO '{tmp_path}/new.db'",
        "PRAGMA journal_mode = WAL",
    ]:
        with pytest.raises(QueryError):
            domain.fetch_rows(statement)
    assert [*tmp_path.iterdir()] == [database]
    assert database.read_bytes() == content


def test_a_query_past_a_limit_has_no_answer_and_a_warning(database, monkeypatch, caplog):
    monkeypatch.setattr(sqlite, "TIMEOUT_SECONDS", 0.05)
    monkeypatch.setattr(sqlite, "MAX_ROWS", 10)
    domain = SqliteDomain.from_file(database)
    for column, message in [("COUNT(*)", "ran for over 0.05 s"), ("i", "over 10 rows")]:
        assert domain.execute_term(parse_sql(f"{ENDLESS_TABLE} SELECT {column} FROM n")) == []
        assert message in caplog.text


@pytest.mark.parametrize(
    ("predicted", "gold", "expected"),
    [
        ("DISTINCT price FROM item ORDER BY price DESC", "price FROM item", True),
        ("id FROM item ORDER BY id DESC", "id FROM item ORDER BY id", False),
        ("id FROM item", "price FROM item", False),
        ("missing FROM item", "id FROM item WHERE id > 9", False),
    ],
)
def test_rows_are_compared_as_sets_unless_the_gold_sorts(database, predicted, gold, expected):
    terms = (parse_sql(f"SELECT {text}") for text in (predicted, gold))
    assert SqliteDomain.from_file(database).compare_answers(*terms) == expected


def test_a_parser_answers_with_a_name_that_only_the_database_has(quick_fit, tmp_path):
    parser = quick_fit(data=write_sql_corpus(tmp_path), optim={"epochs": 20})
    parse = parser.parse("price of O'K", min_confidence=0)
    assert parse.form == "SELECT price FROM item WHERE label = 'o''k'"
    assert parser.answer(parse) == [[7]]


def test_a_missing_or_foreign_file_is_refused(tmp_path):
    with pytest.raises(XlspError, match="is missing"):
        SqliteDomain.from_file(path := tmp_path / "shop.db")
    path.write_text("not a database, but a long enough text")
    with pytest.raises(XlspError, match="is not an SQLite database"):
        SqliteDomain.from_file(path)


def test_a_model_has_no_path_and_finds_its_database_where_it_is_deployed(tmp_path):
    (source := tmp_path / "private").mkdir()
    data = write_sql_corpus(source)
    xlsp.run(source / "run", data=data, optim={"epochs": 20, "min_steps": 0})
    assert "private" not in (source / "run/model/model.json").read_text()

    def get_answer(parser):
        return parser.answer(parser.parse("price of O'K", min_confidence=0))

    assert get_answer(pickle.loads(pickle.dumps(xlsp.Parser.load(source / "run")))) == [[7]]
    model, database = (source / "run/model").move(tmp_path / "deployed"), Path(data["database"])
    with pytest.raises(XlspError, match=rf"deployed/{database.name} is missing.*--database"):
        get_answer(xlsp.Parser.load(model))
    renamed = database.move(tmp_path / "renamed.db")
    assert get_answer(xlsp.Parser.load(model, database=renamed)) == [[7]]
    renamed.move(model / database.name)
    assert get_answer(xlsp.Parser.load(model)) == [[7]]
