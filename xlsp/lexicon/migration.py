"""Typed values for a lexicon of model format 7, as far as its entries allow."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from xlsp.lexicon.copying import CopyFormat
from xlsp.lexicon.lexicon import Lexicon
from xlsp.logical_forms.terms import unquote_atom
from xlsp.text.tokenizer import Tokenizer
from xlsp.text.value_formats import ValueFormat, choose_value_format
from xlsp.text.values import find_values


def add_value_formats(
    lexicon: Lexicon, tokenizer: Tokenizer, languages: Sequence[str]
) -> tuple[Lexicon, Tokenizer]:
    """Give a format to each type whose atoms are all numbers, or all clock times."""
    atoms: dict[str, list[str]] = defaultdict(list)
    for values in lexicon.entries.values():
        for type_name, atom in values.items():
            atoms[type_name].append(atom)
    times = {name: x for name, group in atoms.items() if (x := _infer_time_format(group))}
    numbers = {
        name: ValueFormat(
            template=x.format_atom("0").replace("0", "${amount}"),
            keeps_digits=True,
            accepts_clock=True,
        )
        for name, x in lexicon.copy_formats.items()
        if x.numeric
    }
    if not times and not numbers:
        return lexicon, tokenizer
    # A model that copies at all reads a new time as a copy, so that a listed one is still favored.
    copied_times = dict.fromkeys(times if lexicon.copy_formats else (), CopyFormat(1, numeric=True))
    entries = {  # format 7 may have linked a bare "pm" to one of the times
        phrase: {x: y for x, y in values.items() if x not in times or phrase[0] not in ("am", "pm")}
        for phrase, values in lexicon.entries.items()
    }
    lexicon = replace(
        lexicon,
        entries=entries,
        carrier_words=frozenset(),
        copy_formats=lexicon.copy_formats | copied_times,
        value_formats=numbers | times,
    )
    return lexicon, replace(tokenizer, languages=list(languages))


def _infer_time_format(atoms: Sequence[str]) -> ValueFormat | None:
    if not all(":" in atom for atom in atoms):
        return None
    samples = [(atom, find_values(unquote_atom(atom), "en")) for atom in atoms]
    format_ = choose_value_format(samples)
    is_complete = format_ and all(any(format_.find_matches(*sample)) for sample in samples)
    return format_ if is_complete and format_ and format_.kind == "time" else None
