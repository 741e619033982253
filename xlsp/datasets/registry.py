"""The corpus that a run's settings name."""

import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from xlsp.datasets import files, geoquery, presets
from xlsp.datasets.corpus import Corpus, Example
from xlsp.datasets.database_names import list_database_names
from xlsp.domains.sqlite import SqliteDomain
from xlsp.errors import XlspError, require_choice
from xlsp.settings import Settings, format_language

log = logging.getLogger(__name__)
_SPLITS = {"geoquery": geoquery.SPLITS, "overnight": presets.OVERNIGHT_DOMAINS}


def load_corpus(
    settings: Settings, corpus: Corpus | None = None, group_duplicates: bool = True
) -> Corpus:
    """The data set, or else `corpus`, with the options of `data` and `fold` applied.

    The folds of a format-7 run are those without `group_duplicates`.
    """
    data = settings.data
    require_choice("data", data.name, LOADERS)
    require_choice("data.split", data.split, _SPLITS.get(data.name, ["standard"]))
    if data.name != "files" and (data.train or data.dev or data.test):
        raise XlspError("data.train, data.dev and data.test need data=files")
    corpus = corpus or LOADERS[data.name](settings)
    if data.lexicon:
        entries = files.read_lexicon(Path(data.lexicon).expanduser(), corpus.languages)
        corpus = replace(corpus, lexicon=entries + corpus.lexicon)
    if data.signatures:
        signatures = files.read_signatures(Path(data.signatures).expanduser())
        corpus = replace(corpus, signatures=signatures)
    if data.unordered:
        heads = {term.head for example in corpus.train for term in example.term.walk()}
        if unknown := set(data.unordered) - heads:
            raise XlspError(f"data.unordered names {min(unknown)}, which no training form has")
        corpus = replace(corpus, unordered=tuple(data.unordered))
    if implied := corpus.notation.list_unordered(example.term for example in corpus.train):
        corpus = replace(corpus, unordered=(*corpus.unordered, *sorted(implied)))
    if data.database:
        if corpus.notation.name != "sql":
            raise XlspError(f"data.database needs SQL forms, not {corpus.notation.name} forms")
        corpus = replace(corpus, domain=SqliteDomain.from_file(Path(data.database)))
    languages = settings.select_languages(corpus.languages)
    for split in ("train", "dev", "test"):
        if counts := Counter(example.lang for example in getattr(corpus, split)):
            summary = ", ".join(f"{count} in {lang}" for lang, count in counts.items())
            log.info("The %s split has %d examples: %s", split, counts.total(), summary)
    if settings.fold is not None:
        # With a target, the folds are the same whichever other languages `lang` adds.
        grouped = (corpus.languages if data.target else languages) if group_duplicates else ()
        corpus = corpus.hold_out_fold(settings.fold, settings.folds, grouped)
    if isinstance(corpus.domain, SqliteDomain):
        names = list_database_names(corpus.domain, (example.term for example in corpus.train))
        corpus = replace(corpus, lexicon=corpus.lexicon + names)
    return corpus


def select_scored_examples(settings: Settings, corpus: Corpus, split: str) -> list[Example]:
    target = settings.data.target
    languages = [target] if target else settings.select_languages(corpus.languages)
    return [example for example in getattr(corpus, split) if example.lang in languages]


def get_default_language(settings: Settings) -> str:
    """The language of rows that name none."""
    is_multilingual = isinstance(settings.lang, list) or settings.lang == "all"
    return "und" if is_multilingual else format_language(settings.lang)


def _load_files(settings: Settings) -> Corpus:
    data = settings.data
    if not data.train:
        raise XlspError("data=files needs data.train=FILE")
    names = {"train": data.train, "dev": data.dev, "test": data.test}
    paths = {split: Path(name).expanduser() for split, name in names.items() if name}
    columns = data.sentence_column, data.form_column
    codes = settings.lang if isinstance(settings.lang, list) else [settings.lang]
    languages = [*map(format_language, codes), *filter(None, [data.target])]
    default = get_default_language(settings)
    return files.read_corpus(paths, default, columns, data.notation, languages)


LOADERS: dict[str, Callable[[Settings], Corpus]] = {
    "geoquery": lambda settings: geoquery.load_geoquery(settings.data.split),
    "sample": lambda settings: geoquery.load_sample(),
    "files": _load_files,
    "geoquery_lambda": lambda settings: geoquery.load_geoquery_lambda(),
    "geoquery_sql": lambda settings: geoquery.load_geoquery_sql(),
    "jobs": lambda settings: presets.load_jobs(),
    "top": lambda settings: presets.load_top(),
    "overnight": lambda settings: presets.load_overnight(settings.data.split),
    "mtop": lambda settings: presets.load_mtop(),
    "mtop_json": lambda settings: presets.load_mtop_json(),
    "clinc": lambda settings: presets.load_clinc(),
    "cogs": lambda settings: presets.load_cogs(),
}
