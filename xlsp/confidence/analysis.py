"""What confidence depends on: a sentence's words, which of them are values, and a form's labels."""

import re
from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

from xlsp.confidence.word_lists import (
    FILLER,
    NEGATOR,
    REVERSER,
    WordLists,
    list_languages,
    load_word_lists,
)
from xlsp.lexicon.mentions import NUMBER_MASK, TEXT_MASK, EntityMention
from xlsp.logical_forms.units import TEXT
from xlsp.scorers.vocabulary import Sentence, Vocabulary
from xlsp.text.features import NAME_MASK, STEM_LENGTH
from xlsp.text.locales import resembles_languages

PUNCTUATION = frozenset(".,;:?!'\"‘’“”()")  # only the tokenizer for TOP forms keeps it
_CLAUSE_END = re.compile(r"\s*(?:[,;.!?，。！？]|$)")


class Word(NamedTuple):
    text: str  # normalized
    stem: str  # the same for all numbers
    token_index: int
    slot: str  # the type of the form's value that contains the word, or ""
    is_listed: bool  # that value is a name in the lexicon
    is_value: bool  # it is part of a number or a name, whether the form uses that or not


class Marker(NamedTuple):
    """A negator, reverser or antonym in a sentence."""

    kind: str
    phrase: str
    context: str  # the phrase and, for a negator, the next word
    word: Word  # its first
    token_indices: list[int]


class Analysis(NamedTuple):
    words: list[Word]  # without fillers
    labels: list[str]  # the form's functions and constants, with repetitions
    markers: list[Marker]
    triggers: Sequence[str]  # the stems of the functions that its words trigger
    is_foreign: bool = False
    similarity: float | None = None  # to the nearest training sentence, by an encoder
    may_be_native: bool = True  # a short sentence with unknown words is often taken as foreign
    reversed_tokens: Sequence[int] = ()


class Analyzer:
    def __init__(self, vocabulary: Vocabulary, languages: Sequence[str]) -> None:
        self.vocabulary, self.word_lists = vocabulary, load_word_lists(*languages)
        self.labels: list[list[str]] = []  # by state
        self.slots: list[str] = []  # a TOP bracket with only words is a value of its label's type
        for unit in vocabulary.grammar.units:
            heads = [] if unit.is_intermediate else unit.heads
            self.labels.append([head for head in heads if head != TEXT.head])
            self.slots.append(heads[0] if TEXT.head in heads else "")

    def analyze_parse(
        self,
        sentence: Sentence,
        states: Sequence[int],
        mentions: Iterable[EntityMention],
        owners: Iterable[tuple[int, int]] = (),
    ) -> Analysis:
        """For a tree of `states` with these names or, in a TOP form, (node, token) `owners`."""
        values = [("", False)] * len(sentence.tokens)
        for node, index in owners:
            values[index] = self.slots[states[node]] if node else "", False
        for start, end, type_name, _, is_listed in mentions:
            is_name = is_listed and type_name not in self.vocabulary.lexicon.value_formats
            values[start:end] = [(type_name, is_name)] * (end - start)
        labels = [label for state in states for label in self.labels[state]]
        enumerations = self.vocabulary.enumerations
        for start, end, type_name, value, is_listed in sentence.mentions if enumerations else ():
            # In a foreign sentence, the form can have a listed value as an enumeration's constant.
            if is_listed and type_name in enumerations and value in labels:
                values[start:end] = [(type_name, True)] * (end - start)
        words = []
        for index, (text, start, end) in enumerate(sentence.tokens):
            fields = index, *values[index], sentence.masked_words[index] == NAME_MASK
            if text == TEXT_MASK:  # one token for a whole name
                parts = self.vocabulary.tokenizer.split_words(sentence.text[start:end])
                words += [Word(part, _stem_word(part), *fields) for part in parts or [text]]
            else:
                words.append(Word(text, _stem_word(text), *fields))

        texts, markers, dropped = [word.text for word in words], [], set[int]()
        for start, end, kind, phrase in self._select_lists(sentence).find_markers(texts):
            if (
                kind in (NEGATOR, REVERSER)
                and words[start].token_index in sentence.idiomatic_tokens
            ):
                continue
            if kind != FILLER:
                context = " ".join([phrase, *texts[end : end + (kind == NEGATOR)]])
                indices = [word.token_index for word in words[start:end]]
                markers.append(Marker(kind, phrase, context, words[start], indices))
            elif not any(word.slot for word in words[start:end]):
                dropped.update(range(start, end))
        kept = [x for i, x in enumerate(words) if i not in dropped and x.text not in PUNCTUATION]
        triggers = [stem for stems in sentence.triggers for stem in stems]
        is_foreign, similarity = sentence.is_foreign, sentence.similarity
        may_be_native = not is_foreign or (
            not sentence.lang and resembles_languages(sentence.text, self.vocabulary.languages)
        )
        return Analysis(
            kept or words,
            labels,
            markers,
            triggers,
            is_foreign,
            similarity,
            may_be_native,
            sentence.reversed_tokens,
        )

    def _select_lists(self, sentence: Sentence) -> WordLists:
        """A foreign sentence with no `lang` may have the negators of any language."""
        if not sentence.is_foreign:
            return self.word_lists
        return load_word_lists(*[sentence.lang] if sentence.lang else list_languages())

    def exclude_fillers(self, sentence: Sentence, free_text_slots: Container[str]) -> Sentence:
        """Drop the copy candidates that overlap a filler clause, such as ", thanks a lot"."""
        text, tokens, excluded = sentence.text, sentence.tokens, set[int]()
        words = [token.word for token in tokens]
        for start, end, kind, _ in self._select_lists(sentence).find_markers(words):
            before, after = text[: tokens[start].start], text[tokens[end - 1].end :]
            if kind == FILLER and _CLAUSE_END.match(after) and _CLAUSE_END.match(before[::-1]):
                excluded.update(range(start, end))
        if not 0 < len(excluded) < len(tokens):
            return sentence
        mentions = [
            x
            for x in sentence.mentions
            if x.listed or x.type in free_text_slots or excluded.isdisjoint(range(x.start, x.end))
        ]
        return sentence._replace(mentions=mentions)


def list_stems(analysis: Analysis) -> list[str]:
    """The distinct stems outside values."""
    return list(dict.fromkeys([word.stem for word in analysis.words if not word.slot]))


def _stem_word(word: str) -> str:
    return NUMBER_MASK if word[0].isdigit() else word[:STEM_LENGTH]
