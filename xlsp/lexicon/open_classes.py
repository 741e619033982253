"""Open classes: words that are themselves functions or arguments, as in `eat(agent=dog)`.

The scorers read a word's class in place of the word, so a word seen in one role works in all.
"""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from xlsp.lexicon.mentions import EntityMention
from xlsp.text.tokenizer import Token


@dataclass(frozen=True)
class OpenClasses:
    functions: dict[str, str] = field(default_factory=dict)  # the class of each
    lemmas: dict[str, dict[str, str]] = field(default_factory=dict)  # by word and class
    masks: dict[str, str] = field(default_factory=dict)  # by word
    types: dict[str, str] = field(default_factory=dict)  # the class of each type of name
    # By class: a word's suffix and its lemma's, the commonest first.
    inflections: dict[str, list[Sequence[str]]] = field(default_factory=dict)
    keeps_case: bool = False

    def annotate_tokens(
        self, text: str, tokens: Sequence[Token], known_words: Container[str]
    ) -> tuple[list[Token], list[EntityMention]]:
        """Mask the open-class `tokens`, and list their names. A new word can be of any class."""
        masked, mentions = [], []
        for index, (word, start, end) in enumerate(tokens):
            lemmas = self.lemmas.get(word, {})
            if not lemmas and word not in known_words and text[start:end].isalpha():
                word, lemmas = self._guess_lemmas(word, text[start:end])
            masked.append(Token(self.masks.get(word, word), start, end))
            mentions += [
                EntityMention(index, index + 1, type_name, lemmas[word_class], True)
                for type_name, word_class in self.types.items()
                if word_class in lemmas
            ]
        return masked, mentions

    def locate_lemma(self, lemma: str, words: Sequence[str]) -> dict[str, list[int]]:
        """By class, the positions of the `words` that have `lemma`."""
        positions: dict[str, list[int]] = {}
        for index, word in enumerate(words):
            for word_class, other in self.lemmas.get(word, {}).items():
                if other == lemma:
                    positions.setdefault(word_class, []).append(index)
        return positions

    def _guess_lemmas(self, word: str, spelling: str) -> tuple[str, dict[str, str]]:
        """A known word with the same lemma, if there is one, and the lemma in each class."""
        spelling, lemmas = spelling if self.keeps_case else spelling.lower(), {}
        for word_class, rules in self.inflections.items():
            if spelling[0].isupper() and word_class not in self._capitalized_classes:
                continue
            stems = [
                (len(suffix), spelling.removesuffix(suffix) + ending)
                for suffix, ending in rules
                if spelling.endswith(suffix) and len(spelling) > len(suffix) + 1
            ]
            for _, lemma in stems:
                if other := self._words_by_lemma.get((word_class, lemma)):
                    return other, {word_class: lemma}
            lemmas[word_class] = max(stems, key=lambda x: x[0], default=(0, spelling))[1]
        return word, lemmas

    @cached_property
    def placeholders(self) -> frozenset[str]:
        """The masks. Such a word is always a name, and never a unit's own word."""
        return frozenset(self.masks.values())

    @cached_property
    def _capitalized_classes(self) -> frozenset[str]:
        return frozenset(x for x, lemma in self._words_by_lemma if lemma[0].isupper())

    @cached_property
    def _words_by_lemma(self) -> dict[tuple[str, str], str]:
        return {item: word for word, lemmas in self.lemmas.items() for item in lemmas.items()}
