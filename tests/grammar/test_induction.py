"""Inducing units and types from untyped forms."""

import math
import random
from itertools import permutations

import pytest
from helpers import parse_form
from hypothesis import given, settings
from hypothesis import strategies as st

from xlsp.grammar.fragments import extract_fragments
from xlsp.grammar.grammar import Grammar, keep_order
from xlsp.grammar.induction import induce_units
from xlsp.grammar.nodes import annotate_terms
from xlsp.logical_forms.keywords import make_keyword, sort_keywords
from xlsp.logical_forms.notations.registry import detect_notation
from xlsp.logical_forms.terms import Term
from xlsp.logical_forms.units import Tree

LONGER = {"min_steps": 100}


def induce_grammar(terms, name_atoms="", unordered=(), word_count=100):
    """Each of the `name_atoms` is mentioned once in the sentence, however often a form has it."""
    roots = annotate_terms(terms, unordered)
    atoms = [[(x.slot, x.term.head) for x in root.list_atoms()] for root in roots]
    names = [{x: [i] for i, x in enumerate(row) if x[1] in name_atoms} for row in atoms]
    units, _ = induce_units(
        extract_fragments(roots, names, [word_count] * len(roots)), unordered, generalize=True
    )
    return Grammar.from_units(units, ["Form"], unordered)


def generate_calls(atoms, heads):
    def build_call(head, args, keywords):
        return Term(head, (*args, *(make_keyword(*item) for item in keywords.items())))

    def extend_strategy(inner):
        keywords = st.dictionaries(st.sampled_from("klm"), inner, max_size=2)
        return st.builds(build_call, heads, st.lists(inner, max_size=4), keywords)

    return extend_strategy(st.recursive(atoms.map(Term), extend_strategy, max_leaves=6))


@settings(max_examples=25)
@given(
    st.lists(
        generate_calls(st.sampled_from("xyz"), st.sampled_from("fgh")), min_size=1, max_size=3
    ),
    st.sampled_from([1, 5, 25]),
    st.sampled_from([0, 100]),
)
def test_induced_units_have_two_slots_at_most_and_write_the_same_forms(terms, copies, word_count):
    grammar = induce_grammar(terms * copies, "xy", word_count=word_count)
    assert all(len(unit.slots) <= 2 for unit in grammar.units)
    for term in terms:
        trees = grammar.derive_trees(term, keep_order)
        assert trees
        assert {sort_keywords(tree.term) for tree in trees} == {sort_keywords(term)}


def test_boilerplate_and_constants_become_part_of_a_unit():
    rows = "call(get,call(all,rows))"
    forms = [f"call(count,{rows})"] + [
        f"call(filter,{source},string({column}),string({operator}),x)"
        for source in (rows, f"call(filter,{rows},string(size),string(lt),y)")
        for column, operator in [("size", "lt"), ("size", "gt"), ("cost", "lt")]
    ]
    grammar = induce_grammar(list(map(parse_form, forms * 10)), "xy")
    unseen = parse_form(f"call(filter,{rows},string(cost),string(gt),x)")
    [tree] = grammar.derive_trees(unseen)
    assert [node.unit.heads for node in tree.walk()] == [
        ["filter", "string", "cost", "string", "gt"],
        ["get", "rows"],
        [],
    ]


def test_a_name_that_is_mentioned_once_fills_one_slot():
    grammar = induce_grammar([parse_form("both(in(x),max(in(x)))")], "x")
    [tree] = grammar.derive_trees(parse_form("both(in(y),max(in(y)))"))
    assert [node.value for node in tree.walk() if node.value] == ["y"]
    assert not grammar.derive_trees(parse_form("both(in(x),max(in(y)))"))


def test_leaves_without_words_are_merged_into_their_parents():
    terms = [parse_form("f(a(),b(),x)")]
    for word_count, leaf_count in ((2, 2), (1, 1), (0, 0)):
        [tree, *_] = induce_grammar(terms, "x", word_count=word_count).derive_trees(terms[0])
        assert sum(not (x.children or x.value) for x in tree.walk()) == leaf_count


def test_a_default_is_written_unless_its_key_has_another_value():
    forms = [
        "f(a=x,unit=c)",
        "f(a=x,b=y,unit=c)",
        "f(b=x,unit=c)",
        "f(a=x,unit=y)",
        "f(b=x,unit=y)",
    ]
    grammar = induce_grammar(list(map(parse_form, forms)), "xy")
    for form, names in (("f(a=v,unit=c)", ["v"]), ("f(a=v,b=w,unit=k)", ["k", "v", "w"])):
        tree = grammar.derive_trees(term := parse_form(form))[0]
        assert sort_keywords(tree.term) == term
        assert sorted(node.value for node in tree.walk() if node.value) == names
    assert not grammar.derive_trees(parse_form("f(a=v)"))
    assert not grammar.derive_trees(parse_form("f(a=v,other=w,unit=c)"))


def test_a_list_of_keywords_contains_the_required_ones():
    forms = ["f(a=x,b=y)", "f(a=x,b=y,c=z)", "f(b=x,a=y,d=z)"] * 2
    grammar = induce_grammar(list(map(parse_form, forms)), "xyz")
    for count in range(1, 5):
        for keys in permutations("abcd", count):
            term = parse_form(f"f({','.join(f'{key}=v{key}' for key in keys)})")
            assert len(grammar.derive_trees(term, keep_order)) == ({"a", "b"} <= set(keys))


def test_connectives_commute_only_in_lambda_calculus():
    for form, expected in (
        ("(lambda x (and:t (p x) (q x)))", {"and:t"}),
        ("(and (p a) (q a))", set()),
    ):
        assert induce_grammar([detect_notation([form]).parse_form(form)]).commutative == expected


def test_no_tree_of_an_induced_grammar_has_an_unbound_variable():
    forms = [
        "(lambda $0 (and (p $0) (exists $1 (and (q $1) (r $0 $1)))))",
        "(lambda $0 (and (q $0) (p $0) (not (r $0 (the $1 (p $1))))))",
        "(count $0 (exists $1 (and (not (r $1 $0)) (exists $2 (and (r $2 $0) (r $1 $2))))))",
        "(size (the $0 (q $0)))",
    ]
    notation = detect_notation(forms)
    grammar, generator = induce_grammar(list(map(notation.parse_form, forms))), random.Random(0)

    def sample_tree(slot, depth):
        units = [x for x in grammar.units if slot in grammar.compatible_slots[x.type]]
        unit = generator.choice([x for x in units if depth < 6 or not x.slots] or units)
        return Tree(unit, tuple(sample_tree(x, depth + 1) for x in unit.slots))

    terms = {sample_tree("Form", 0).term for _ in range(200)}
    assert len(terms) > 50
    for term in terms:  # the reader refuses an unbound variable
        assert "‹" not in (text := notation.format_term(term))
        assert notation.parse_form(text) == term


def test_inferred_types_allow_unseen_pairs():
    terms = [parse_form(x) for x in ("a(big(cat()))", "a(red(dog()))", "a(cat())", "a(dog())")]
    grammar = induce_grammar(terms)
    unseen = parse_form("a(red(big(dog())))")
    assert [tree.term for tree in grammar.derive_trees(unseen)] == [unseen]
    assert not grammar.derive_trees(parse_form("big(a(dog()))"))


def test_lists_grow_and_unordered_arguments_match_in_any_order(quick_fit):
    orders = ["ham", "egg ham", "cheese egg ham", "egg", "ham cheese", "ham egg cheese"]
    pairs = [
        ("pizza with " + " and ".join(x.split()), f"pizza({','.join(sorted(x.split()))})")
        for x in orders
    ]
    parser = quick_fit(pairs, data={"unordered": ["pizza"]}, optim=LONGER)
    text = "pizza with ham and egg and tuna and cheese"
    assert parser.parse(text).form == "pizza(ham,egg,tuna,cheese)"
    assert parser.score(text, "pizza(tuna,cheese,ham,egg)") == pytest.approx(
        parser.score(text, "pizza(ham,egg,tuna,cheese)")
    )


def test_a_per_label_list_takes_any_number_of_brackets(quick_fit):
    pairs = [
        ("go a b", "[IN:GO go [SL:TO a ] [SL:BY b ] ]"),
        ("buy c d", "[IN:BUY buy [SL:ITEM c ] [SL:ITEM d ] ]"),
    ]
    parser = quick_fit(pairs, model="best")
    assert sum(unit.is_intermediate for unit in parser.vocabulary.grammar.units) == 2
    form = "[IN:BUY buy [SL:ITEM c ] [SL:ITEM d ] [SL:ITEM c ] ]"
    assert parser.score("buy c d c", form) > -math.inf
