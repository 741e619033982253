"""Linking atoms to phrases that differ from their spelling."""

from xlsp.lexicon.builder import LexiconBuilder
from xlsp.lexicon.linking import Atom, EntityLinker
from xlsp.text.tokenizer import Tokenizer


def learn_entries(pairs):
    texts, atoms = [x for x, _ in pairs], [Atom(i, "S", x) for i, (_, x) in enumerate(pairs)]
    linker = EntityLinker(texts, Tokenizer.from_corpus(texts), [], ambiguous=True)
    links = linker.link_atoms(atoms, allow_singletons=False)
    entries = (
        LexiconBuilder(linker, links, ["S"], copy=False)
        .build_lexicon("'", ["eo"], [], False)
        .entries
    )
    return {" ".join(phrase): values["S"] for phrase, values in entries.items()}


def test_an_inferred_phrase_drops_common_words_unless_they_distinguish_it():
    uninformative = [
        (f"{x} de {y} urbo", "c") for x in ("nord", "sud") for y in ("granda", "bela", "nova")
    ]
    distinguished = [(f"{x} {y} kotao", y[0]) for x in ("al", "en") for y in ("nord", "sud")]
    trimmed = [("al meno de", "m"), ("en meno de", "m"), ("urbo meno", "c")]
    assert learn_entries(uninformative + distinguished + trimmed) == {
        "urbo": "c",
        "meno": "m",
        "nord kotao": "n",
        "sud kotao": "s",
    }


def test_an_ambiguous_alias_is_resolved_by_its_context(quick_fit):
    states = {"甲": "aa", "乙": "bb", "丙": "cc", "丁": "dd", "戊": "ee"}
    towns = dict(zip("子丑寅卯辰", "vwxyz", strict=True))
    pairs = [(f"{x} {y}", f"state('{z}')") for x, z in states.items() for y in "大小高低远"]
    pairs += [(f"{x} {y}", f"town('{z}',_)") for x, z in towns.items() for y in "大小高"]
    pairs += [
        (f"{state} {town} 大", f"town('{towns[town]}','{states[state].upper()}')")
        for state, town in zip(states, towns, strict=True)
    ]
    options = {"lang": "zh", "optim": {"min_steps": 60}}
    parser = quick_fit(pairs, model="best", **options)
    assert set(parser.vocabulary.lexicon.entries["乙",].values()) == {"'bb'", "'BB'"}
    assert parser.parse("乙 寅 大").form == "town('x','BB')"
    assert set(quick_fit(pairs, **options).vocabulary.lexicon.entries["乙",].values()) == {"'bb'"}


def test_the_learned_chinese_names_match_the_corpus_lexicon(geoquery, quick_fit):
    train = [x for x in geoquery.train if x.lang == "zh"]
    pairs = [(x.sentence, geoquery.notation.format_term(x.term)) for x in train]
    listed = {(x.phrase.replace(" ", ""), x.value) for x in geoquery.lexicon}
    parser = quick_fit(pairs, lang="zh", J=None, model="best", optim={"epochs": 1})
    entries = parser.vocabulary.lexicon.entries
    learned = {("".join(words), x) for words, values in entries.items() for x in values.values()}
    assert len(learned & listed) > 0.9 * len(learned)
    assert {("得克萨斯", "'texas'"), ("得克萨斯", "'tx'"), ("密西西比", "'mississippi'")} <= learned
    assert ("与得克萨斯", "'texas'") not in learned


def test_a_word_that_only_adjoins_a_name_is_not_linked_to_it():
    literal = [(f"{x} in den usa", "usa") for x in "abcdefgh"]
    others = [("a in den vereinigten", "usa"), ("b in den staaten", "staaten")]
    assert learn_entries(literal + others) == {
        "usa": "usa",
        "vereinigten": "usa",
        "staaten": "staaten",
    }


def test_a_copy_gets_the_suffix_of_its_slot(quick_fit):
    pairs = [(f"length of {x}", f"length({x}_river)") for x in ("nile", "ohio", "red", "po")]
    vocabulary = quick_fit(pairs).vocabulary
    for text in ("length of volga", "length of volga river"):
        values = {mention.value for mention in vocabulary.encode_sentence(text).mentions}
        assert "volga_river" in values
        assert "volga_river_river" not in values
