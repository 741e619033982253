"""GeoQuery in eight languages, and the built-in sample of the same domain."""

import json
from dataclasses import replace
from pathlib import Path

from xlsp.datasets import files, presets, statnlp
from xlsp.datasets.corpus import Corpus, Example
from xlsp.datasets.download import DATABASE, SQL_DATABASE, fetch_file
from xlsp.domains.geoquery.database import list_names, read_facts
from xlsp.domains.geoquery.domain import GeoQueryDomain
from xlsp.domains.sqlite import SqliteDomain
from xlsp.lexicon.lexicon import Entry

RANKS = {"en": 30, "th": 20, "de": 30, "el": 10, "zh": 10, "id": 30, "sv": 20, "fa": 10}  # Table 1
SPLITS = ("standard", "template", "length", "tmcd")
SAMPLE_DIRECTORY = Path(__file__).with_name("sample")
_IDS = "geoquery/data/geoquery-2012-08-27/splits/split-880/run-0/fold-0"


def load_geoquery(split: str = "standard") -> Corpus:
    if split == "standard":
        texts = (fetch_file(f"{_IDS}/{name}").read_text() for name in ("train-N600", "test"))
        train_ids, test_ids = (set(map(int, text.split())) for text in texts)
    else:
        ids = json.loads(fetch_file(f"geoquery-splits/{split}_1.json").read_text())
        train_ids, test_ids = set(ids["train"]), set(ids["test"])
    examples: list[Example] = []
    lexicon: list[Entry] = []
    for lang in RANKS:
        stem = f"geoquery/data/geoquery/geoFunql-{lang}"
        examples += statnlp.read_corpus(fetch_file(f"{stem}.corpus"), lang)
        lexicon += statnlp.read_lexicon(fetch_file(f"{stem}.init.corpus"), lang)
    train, test = ([x for x in examples if x.id in ids] for ids in (train_ids, test_ids))
    return _attach_database(Corpus(train, [], test, lexicon), fetch_file(DATABASE))


def load_geoquery_lambda() -> Corpus:
    return _read_forms("lambda_calculus")


def load_geoquery_sql() -> Corpus:
    domain = SqliteDomain.from_file(fetch_file(SQL_DATABASE))
    return replace(_read_forms("sql_question_based"), domain=domain)


def _read_forms(name: str) -> Corpus:
    names = {split: f"geoquery-forms/geo_{name}_{split}.tsv" for split in ("train", "test")}
    return presets.build_corpus({split: presets.read_tsv_rows(x) for split, x in names.items()})


def load_sample() -> Corpus:
    corpus = replace(
        files.read_corpus({x: SAMPLE_DIRECTORY / f"{x}.tsv" for x in ("train", "test")}, "en"),
        lexicon=files.read_lexicon(SAMPLE_DIRECTORY / "lexicon.tsv"),
        signatures=files.read_signatures(SAMPLE_DIRECTORY / "signatures.txt"),
    )
    return _attach_database(corpus, SAMPLE_DIRECTORY / "geobase.pl")


def _attach_database(corpus: Corpus, path: Path) -> Corpus:
    """The lexicon gains every name in the database, and every state for use after a city."""
    names = list_names(facts := read_facts(path))
    codes = {names["StateName"][state]: code for state, code in names["StateAbbrev"].items()}
    lexicon = corpus.lexicon + [
        entry._replace(type="StateAbbrev", value=codes[entry.value])
        for entry in corpus.lexicon
        if entry.type == "StateName" and entry.value in codes
    ]
    lexicon += [Entry(*pair, type_name) for type_name in names for pair in names[type_name].items()]
    domain = GeoQueryDomain(facts)
    corpus = replace(corpus, lexicon=lexicon, lists_all_names=True)
    return replace(corpus, domain=domain, default_ranks=RANKS)
