"""What an entry means to a trained model, which no longer has its training examples."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from xlsp.grammar.grammar import Grammar
from xlsp.grammar.keyword_spans import KeywordCodec
from xlsp.grammar.top import TopCodec
from xlsp.lexicon.copying import CopyFormat, infer_copy_format, infer_default_format
from xlsp.lexicon.entries import EntryError, score_cue
from xlsp.lexicon.lexicon import Entry, Lexicon, is_number
from xlsp.lexicon.mentions import NUMBER_MASK, TEXT_MASK, VALUE_MASKS, AddedName
from xlsp.logical_forms.terms import Term, unquote_atom
from xlsp.logical_forms.units import HOLE, TEXT
from xlsp.text.features import STEM_LENGTH, stem_function
from xlsp.text.tokenizer import Tokenizer

UNKNOWN_NAME = "<*>"  # a word that no model knows, and that has none of its n-grams
MAX_FORMAT_SAMPLES, MAX_LISTED_TYPES = 20, 12
type StemCounts = Mapping[str, int]


@dataclass(frozen=True, eq=False)
class NameResolver:
    """A *type* is a type of name or, with a `codec`, the label of a slot."""

    grammar: Grammar
    lexicon: Lexicon
    tokenizer: Tokenizer
    words: Collection[str]  # that the scorer knows
    codec: TopCodec | None
    quote_mark: str
    stem_counts: StemCounts  # outside values
    label_counts: Mapping[str, StemCounts]  # beside each function and constant
    slot_counts: Mapping[str, StemCounts]  # inside each type's values

    @cached_property
    def types(self) -> list[str]:
        if not self.codec:
            return [unit.type for unit in self.grammar.units if unit.is_name]
        inner = (x for x in self.grammar.units if x.type not in self.grammar.roots)
        return sorted({unit.heads[-2] for unit in inner if TEXT.head in unit.heads})

    def resolve_types(self, entry: Entry) -> Sequence[str]:
        """The types in which `entry` is a name, or none if it is the synonym of a function."""
        text = unquote_atom(entry.value)
        types = self._types_by_alias.get(entry.type or "") or self._types_by_alias.get(
            (entry.type or "").casefold()
        )
        if text in self._labels and text not in self._atoms and (not types or self._is_top):
            self._find_cue(text)
            return ()
        if self._is_top and text and text.casefold() != entry.phrase.casefold():
            raise EntryError(f"{text} is no label or constant, and a TOP slot has the typed words")
        if not self.types:
            raise EntryError("no form of this model has a name, and no function has that constant")
        if types:
            return types
        if text in self._atoms:
            return list(self._atoms[text])
        if entry.type:
            listed = ", ".join(self.types[:MAX_LISTED_TYPES])
            rest = " and others" * (len(self.types) > MAX_LISTED_TYPES)
            raise EntryError(f"{entry.type} is not a type of name: use {listed}{rest}")
        numeric = is_number(text)
        if types := self._types_by_kind.get(numeric) or self._types_by_kind.get(False):
            return types
        raise EntryError("the model's functions take numbers, and no other name")

    def build_name(
        self, entries: Sequence[Entry], text: str, start: int, end: int
    ) -> AddedName | None:
        """The meaning of `text[start:end]`, where later `entries` override earlier ones and those
        of training. None, if it is the meaning that the phrase has already."""
        words = self.tokenizer.split_words(text[start:end])
        trained = self.lexicon.entries.get(words, {})
        atoms = dict(trained)
        for entry in entries:
            if types := self.resolve_types(entry):
                atoms |= {type_name: self._format_atom(entry, type_name) for type_name in types}
            elif entry is entries[-1]:
                return AddedName(start, end, self._find_cue(unquote_atom(entry.value)), {})
        if atoms == trained:
            return None
        is_ambiguous = all(word in self._carrier_words or is_number(word) for word in words)
        word = self._select_word(atoms)
        return AddedName(start, end, word, atoms, is_ambiguous, is_slot=bool(self.codec))

    def _format_atom(self, entry: Entry, type_name: str) -> str:
        """An atom is always quoted and escaped by its type's format, so it is never code."""
        text = unquote_atom(entry.value) or entry.phrase
        if self.codec:
            is_lower_case = isinstance(self.codec, KeywordCodec) and self.codec.is_lower_case
            return text.lower() if is_lower_case and not entry.value else text
        format_ = self._formats[type_name]
        default = (format_._replace(case="typed") if entry.value else format_).format_atom(text)
        return self._atoms.get(text, {}).get(type_name, default)

    def _select_word(self, types: Collection[str]) -> str:
        """What the scorer read in training for the names of `types`."""
        if self.codec:
            word = self._typical_words.get(next(iter(types))) if len(types) == 1 else None
            return word or UNKNOWN_NAME
        if all(type_name in self.lexicon.masked_types for type_name in types):
            return TEXT_MASK
        return NUMBER_MASK if all(map(self._is_numeric, types)) else UNKNOWN_NAME

    def _is_numeric(self, type_name: str) -> bool:
        if self.codec or type_name in self.lexicon.text_formats:
            return False
        return type_name in self.lexicon.value_formats or self._formats[type_name].numeric

    def _find_cue(self, function: str) -> str:
        """The training word that best predicts `function`, or else one that is spelled like it."""
        if function not in self._cues:
            counts = sum(
                (Counter(self.label_counts.get(x, {})) for x in self._labels[function]),
                Counter[str](),
            )
            stems = stem_function(function)
            counts = counts or Counter({x: self.stem_counts.get(x, 1) for x in sorted(stems)})
            size = max(counts.values(), default=0)
            scores = {
                self._words_by_stem[stem]: score_cue(count, self.stem_counts.get(stem, 1), size)
                for stem, count in counts.items()
                if stem in self._words_by_stem
            }
            if not scores:
                raise EntryError(f"no training word stands for {function}")
            self._cues[function] = max(scores, key=scores.__getitem__)
        return self._cues[function]

    @cached_property
    def _cues(self) -> dict[str, str]:
        return {}

    @cached_property
    def _is_top(self) -> bool:
        return self.codec is not None and not isinstance(self.codec, KeywordCodec)

    @cached_property
    def _labels(self) -> dict[str, set[str]]:
        """By function or constant, its labels. A keyword and its constant are one label."""
        labels = defaultdict(set)
        for head in {head for unit in self.grammar.units for head in unit.heads} - {TEXT.head}:
            for text in filter(None, (head, head.partition("=")[2])):
                labels[unquote_atom(text)].add(head)
        return dict(labels)

    @cached_property
    def _atoms(self) -> dict[str, dict[str, str]]:
        """Each listed name's atom by type, by its unquoted text."""
        atoms: dict[str, dict[str, str]] = defaultdict(dict)
        for values in self.lexicon.entries.values():
            for type_name, atom in values.items():
                atoms[unquote_atom(atom)][type_name] = atom
        return dict(atoms)

    @cached_property
    def _formats(self) -> dict[str, CopyFormat]:
        """A type that is not copied has no stored format, but its listed atoms show one."""
        formats = dict(self.lexicon.text_formats)
        for type_name in self.types:
            if type_name in formats:
                continue
            atoms = [x[type_name] for x in self._atoms.values() if type_name in x]
            if value_format := self.lexicon.value_formats.get(type_name):
                atoms.append(re.sub(r"\$\{\w+\}", "0", value_format.template))
            atoms = atoms[:MAX_FORMAT_SAMPLES]
            default = infer_default_format([atoms], self.quote_mark, CopyFormat(0).unquoted_symbols)
            texts = list(map(unquote_atom, atoms))
            format_ = infer_copy_format([*zip(texts, atoms, strict=True)], default, False)
            formats[type_name] = format_._replace(
                case="lower" if texts and all(x == x.lower() for x in texts) else "typed",
                separator="_" if "_" in "".join(texts) and " " not in "".join(texts) else " ",
                numeric=bool(texts) and all(map(is_number, texts)),
                doubles_quotes=any(x.doubles_quotes for x in self.lexicon.copy_formats.values()),
            )
        return formats

    @cached_property
    def _types_by_kind(self) -> dict[bool, list[str]]:
        """By whether they are numeric."""
        return {x: [y for y in self.types if self._is_numeric(y) == x] for x in (False, True)}

    @cached_property
    def _types_by_alias(self) -> dict[str, list[str]]:
        """A type is also named by a function, keyword or column that takes it, in any case."""
        labels = [(type_name, type_name) for type_name in self.types]
        for unit in self.grammar.units:
            if unit.template and not self.codec:
                for heads, slot in zip(_list_hole_paths(unit.template), unit.slots, strict=False):
                    fitting = (x for x in self.types if slot in self.grammar.compatible_slots[x])
                    labels += [(head, type_name) for type_name in fitting for head in heads]
        types: dict[str, dict[str, None]] = defaultdict(dict)
        for label, type_name in labels:
            for alias in _list_aliases(label):
                types[alias][type_name] = None
        return {alias: list(x) for alias, x in types.items()} | {x: [x] for x in self.types}

    @cached_property
    def _typical_words(self) -> dict[str, str]:
        """For each slot, the word that is most frequent in it and least frequent elsewhere."""
        totals = sum(map(Counter, self.slot_counts.values()), Counter(self.stem_counts))
        return {
            slot: self._words_by_stem[max(stems, key=lambda x: counts[x] ** 3 / totals[x] ** 2)]
            for slot, counts in self.slot_counts.items()
            if (stems := [stem for stem in counts if stem in self._words_by_stem])
        }

    @cached_property
    def _words_by_stem(self) -> dict[str, str]:
        words = (x for x in self.words if x not in VALUE_MASKS and x[0].isalpha())
        ordered = sorted(words, key=lambda word: self.tokenizer.counts.get(word, 0))
        return {word[:STEM_LENGTH]: word for word in ordered}

    @cached_property
    def _carrier_words(self) -> Collection[str]:
        listed = {word for phrase in self.lexicon.entries for word in phrase}
        return self.lexicon.carrier_words or set(self.words) - listed


def _list_hole_paths(template: Term, heads: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    """For each hole of `template`, the functions and keywords that enclose it."""
    if template == HOLE:
        yield heads
    for arg in template.args or ():
        yield from _list_hole_paths(arg, (*heads, template.head))


def _list_aliases(label: str) -> set[str]:
    """`City.name = □.1` is also `city.name` and `name`; `SL:CONTACT` is also `contact`."""
    match = re.search(r"\w+(?:[.:-]\w+)*", label.casefold())
    identifier = match[0] if match else ""
    function = re.sub(r"\.\d+$", "", identifier)
    return {label.casefold(), identifier, function, re.split(r"[.:]", function)[-1]} - {""}
