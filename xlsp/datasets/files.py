"""Corpora from users' files."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from xlsp.datasets import rasa, statnlp
from xlsp.datasets.corpus import OUT_OF_SCOPE, Corpus, Example, parse_id
from xlsp.datasets.encoding import read_text
from xlsp.datasets.formats import Row
from xlsp.datasets.languages import unify_languages
from xlsp.datasets.tables import read_table
from xlsp.errors import XlspError, raise_errors
from xlsp.grammar.signatures import parse_signature
from xlsp.lexicon.lexicon import Entry
from xlsp.logical_forms.notations.base import FormError, Notation
from xlsp.logical_forms.notations.registry import detect_notation
from xlsp.logical_forms.notations.sql.notation import SqlNotation
from xlsp.logical_forms.units import Unit

COLUMNS = ("sentence", "form")


def read_corpus(
    paths: Mapping[str, Path],
    lang: str,
    columns: Sequence[str] = COLUMNS,
    notation: Notation | str | None = None,
    languages: Sequence[str] = (),
) -> Corpus:
    """Read the files of some splits.

    `lang` is for rows that name no language. A code that matches it, or one of the `languages`,
    takes that spelling.
    """
    typed = {split: path for split, path in paths.items() if path.suffix.lower() == ".corpus"}
    imported, lexicon = rasa.read_splits({x: y for x, y in paths.items() if rasa.is_rasa_path(y)})
    rows = {
        x: imported.get(x) or _read_rows(y, columns) for x, y in paths.items() if x not in typed
    }
    notation = notation or ("functional" if "train" in imported else None)
    splits, notation = parse_rows(rows, lang, notation, languages)
    splits |= {split: statnlp.read_corpus(path, lang) for split, path in typed.items()}
    train, dev, test = (splits.get(split, []) for split in ("train", "dev", "test"))
    return Corpus(train, dev, test, lexicon, notation)


def parse_rows(
    splits: Mapping[str, Sequence[Row]],
    lang: str,
    notation: Notation | str | None = None,
    languages: Sequence[str] = (),
) -> tuple[dict[str, list[Example]], Notation]:
    """Read the forms in `notation`, by default the first split's. All bad rows are reported."""
    if notation is None or isinstance(notation, str):
        forms = [row.cells["form"] for row in next(iter(splits.values()), ()) if not row.error]
        notation = detect_notation([x for x in forms if x != OUT_OF_SCOPE.head], notation)
    codes = (row.cells.get("lang", lang) for rows in splits.values() for row in rows)
    spellings = unify_languages(codes, [lang, *languages])
    examples: dict[str, list[Example]] = {split: [] for split in splits}
    errors = []
    for split, rows in splits.items():
        counts: Counter[str] = Counter()
        for origin, cells, row_error in rows:
            language = spellings[cells.get("lang", lang)]
            counts[language] += 1
            if row_error or not cells["sentence"]:
                errors.append(f"{origin}: {row_error or 'the sentence is missing'}")
                continue
            try:
                key = parse_id(cells.get("id", str(counts[language])))
                form = cells["form"]
                term = OUT_OF_SCOPE if form == OUT_OF_SCOPE.head else notation.parse_form(form)
                example = Example(key, cells["sentence"], term, language, origin)
                examples[split].append(example._replace(category=cells.get("category")))
            except FormError as error:
                errors.append(f"{origin}, column {error.column} of the form: {error.reason}")
    raise_errors(errors, "rows cannot be read")
    return examples, notation


def read_lexicon(
    path: Path, languages: Sequence[str] = (), requires_constants: bool = True
) -> list[Entry]:
    """A `lang` that matches one of the corpus's `languages` takes that spelling."""
    if path.suffix.lower() == ".corpus":
        return statnlp.read_lexicon(path, None)
    rows, _ = read_table(path, ("phrase", "constant"), not requires_constants)
    raise_errors([f"{row.origin}: {row.error}" for row in rows if row.error], "rows cannot be read")
    spellings = unify_languages((x.cells["lang"] for x in rows if "lang" in x.cells), languages)
    return [
        Entry(x["phrase"], x.get("constant", ""), x.get("type"), spellings.get(x.get("lang", "")))
        for _, x, _ in rows
    ]


def read_names(path: Path) -> list[Entry]:
    """A lexicon whose constants are optional, or a `.txt` file with one phrase on each line."""
    if path.suffix.lower() == ".txt" and "\t" not in (text := read_text(path)):
        if not text.strip():
            raise XlspError(f"{path} has no names")
        return [Entry(line.strip()) for line in text.splitlines() if line.strip()]
    return read_lexicon(path, requires_constants=False)


def read_signatures(path: Path) -> tuple[Unit, ...]:
    units, errors = [], []
    for line_number, line in enumerate(read_text(path).split("\n"), 1):
        try:
            if line.strip() and not line.lstrip().startswith("#"):
                units.append(parse_signature(line))
        except XlspError as error:
            errors.append(f"{path}, line {line_number}: {error}")
    raise_errors(errors or [f"{path} has no signatures"] * (not units), "signatures cannot be read")
    return tuple(units)


def _read_rows(path: Path, columns: Sequence[str]) -> list[Row]:
    """Rows whose sentence and form are under those names."""
    sentence, form = (name.strip().casefold() for name in columns)
    rows, has_header = read_table(path, (sentence, form))
    first, text = rows[0], rows[0].cells.get(form, "")
    is_repeated = any(x.cells.get(form) == text and x.cells != first.cells for x in rows)
    # A bare atom that is no other row's form could be the name of a column.
    is_atom = re.fullmatch(r"[^\W\d][^(\[]*", text) and not SqlNotation.recognize_form(text)
    if is_atom and not (has_header or is_repeated or first.error):
        rows[0] = first._replace(
            error=f"{first.cells[sentence]!r}, {text!r} could be a header or an example. Make the "
            f"first line a header that has {sentence} and {form}, or name the file's own columns "
            "with data.sentence_column and data.form_column"
        )
    return [
        x._replace(
            cells=x.cells | {"sentence": x.cells.get(sentence, ""), "form": x.cells.get(form, "")}
        )
        for x in rows
    ]
