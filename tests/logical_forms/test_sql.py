"""SQL forms, checked against SQLite."""

import sqlite3
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sample_forms import SCHEMA

from xlsp.logical_forms.notations.base import FormError
from xlsp.logical_forms.notations.registry import detect_notation
from xlsp.logical_forms.notations.sql.notation import SqlNotation
from xlsp.logical_forms.terms import Term, quote_text

QUERIES = [
    "select label, count(*) as n from item i join sale s on i.id = s.item_id "
    "where (s.buyer != 'bo' or i.price < 3) and s.amount > 0 group by label order by n desc;",
    "SELECT T1.label FROM item AS T1 WHERE NOT EXISTS "
    "(SELECT * FROM item AS T2 WHERE T2.price > T1.price)",
    "SELECT a.label FROM item AS a, item AS a2 WHERE a.price = a2.price AND a2.id = 2",
    "SELECT itemalias0.id FROM item AS itemalias0 WHERE itemalias0.price = ( SELECT MAX( "
    'itemalias1.price ) FROM item AS itemalias1 WHERE itemalias1.label = "pen" ) AND '
    'itemalias0.label = "pen" ;',
    "SELECT MAX(d.column_1) FROM (SELECT SUM(amount) AS column_1 FROM sale WHERE amount > 1 "
    "GROUP BY buyer) AS d WHERE d.column_1 < 5",
    "SELECT label FROM item EXCEPT SELECT buyer FROM sale ORDER BY label",
    "WITH cheap AS (SELECT id FROM item WHERE price < 5) SELECT * FROM cheap",
    "SELECT IFNULL(`price`, 0) / 2, CAST(id AS REAL), STRFTIME('%Y', '2020-01-01') FROM item",
]


def run_query(query):
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(SCHEMA)
        return connection.execute(query).fetchall()


def substitute_atom(term, old, new):
    if term.args is None:
        return Term(new) if term.head == old else term
    return Term(term.head, tuple(substitute_atom(arg, old, new) for arg in term.args))


@pytest.mark.parametrize("query", QUERIES, ids=range(len(QUERIES)))
def test_a_query_keeps_its_rows_in_any_style_and_its_text_in_its_own(query):
    notation = detect_notation([query])
    term = notation.parse_form(query)
    assert notation.is_well_formed(term)
    assert notation.format_term(term) == query
    assert run_query(SqlNotation().format_term(term)) == run_query(query) != []


def test_aliases_case_and_the_order_of_conditions_are_ignored():
    forms = [
        "SELECT label, price AS cost FROM item WHERE id > 1 AND price < 9 ORDER BY cost",
        "select X.LABEL, x.price from ITEM x where x.price<9 and x.id>1 order by x.price;",
    ]
    notation = detect_notation(forms[:1])
    terms = list(map(notation.parse_form, forms))
    assert len({x.sort_arguments(notation.list_unordered(terms)) for x in terms}) == 1
    assert notation.format_term(terms[1]) == forms[0]


def test_a_superlative_has_its_value_once():
    term = detect_notation([QUERIES[3]]).parse_form(QUERIES[3])
    expected = ["SELECT item.id", "MAX OF item.price", "FROM item", "item.label = □", "'pen'"]
    assert [x.head for x in term.walk()] == expected


@settings(max_examples=30)
@given(
    st.sampled_from(["label", "50%", "_", "o'k", '" OR ""="', "□", "\\"]) | st.text("'\"%_!;- n"),
    st.booleans(),
)
def test_copied_text_stays_a_string_literal(text, is_quoted):
    labels = ["pen", "ink", "o'k", "50%"]
    atom = quote_text(text) if is_quoted or not text.isalpha() else text
    for condition, expected in [
        ('= "pen"', [x for x in labels if x == text]),
        ('LIKE "%pen%"', [x for x in labels if text in x]),
    ]:
        notation = detect_notation([form := f"SELECT label FROM item WHERE label {condition}"])
        term = substitute_atom(notation.parse_form(form), "'pen'", atom)
        assert run_query(notation.format_term(term)) == [(x,) for x in expected]


def test_misplaced_clauses_and_columns_out_of_scope_are_not_well_formed():
    notation = SqlNotation()
    query = notation.parse_form("SELECT COUNT(id) FROM item WHERE price > 1 ORDER BY id LIMIT 2")
    other = notation.parse_form("SELECT buyer, amount FROM sale")
    [projection] = query.args
    [relation] = projection.args

    def add_clause(head, *args):
        return projection._replace(args=(Term(relation.head, (*relation.args, Term(head, args))),))

    invalid = [
        relation,
        Term(query.head, (query,)),
        Term(other.head, (relation,)),
        add_clause("ORDER BY item.price"),
        add_clause("HAVING COUNT(*) > □", Term("1")),
        add_clause("item.price □", Term("> □", (Term("1"),))),
        add_clause("item.id IN (□)", other),
    ]
    assert notation.is_well_formed(add_clause("item.id IN (□)", query))
    assert [x for x in invalid if notation.is_well_formed(x)] == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("SELECT a FROM t WHERE b = = 1", "not valid SQL, near '='"),
        ("SELECT a FROM t WHERE b = 'c", "a quote or a comment is still open"),
        ("SELECT a FROM t; SELECT b FROM t", "expected one SELECT"),
        ("DELETE FROM t", "expected one SELECT"),
        ("SELECT " + "(" * 101 + "1" + ")" * 101, "nest at most"),
        ("SELECT a FROM t WHERE " + " OR ".join(["a"] * 120), "nest at most"),
    ],
    ids=range(6),
)
def test_errors_give_the_cause(text, message):
    with pytest.raises(FormError, match=message):
        SqlNotation().parse_form(text)
