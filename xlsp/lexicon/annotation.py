"""Annotating a sentence: its candidate names, and its words as the scorers read them."""

from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Sequence
from functools import cache, partial
from itertools import pairwise

from xlsp.lexicon.boundaries import SpanFilter
from xlsp.lexicon.layout import Layout, has_brackets, is_balanced
from xlsp.lexicon.lexicon import Lexicon
from xlsp.lexicon.masking import find_capitalized_tokens, find_free_text, find_names_with_numerals
from xlsp.lexicon.mentions import (
    IDENTIFIER_MASKS,
    NUMBER_MASK,
    TEXT_MASK,
    VALUE_MASKS,
    AddedName,
    EntityMention,
    index_added_names,
)
from xlsp.lexicon.value_slots import find_value_mentions, list_unit_keys, locate_tokens
from xlsp.text.symbols import find_identifiers
from xlsp.text.tokenizer import Token
from xlsp.text.values import Value, find_values

EXTRA_TOKENS = 6  # known words, by which an open-ended name can exceed those of training
# Thrice as fast as the constructor, and a sentence has hundreds of candidates.
_create_mention = partial(tuple.__new__, EntityMention)


def annotate_sentence(
    lexicon: Lexicon,
    text: str,
    tokens: Sequence[Token],
    known_words: Container[str],
    language: str | None,
    prune: bool = True,
    added_names: Sequence[AddedName] = (),
    is_foreign: bool = False,
) -> tuple[Sequence[Token], list[EntityMention]]:
    """Return `tokens` with placeholders for the words of values, and the candidate names.

    Typed values are read in `language`. Without `prune`, a copied name can be any short span.
    So it can if `is_foreign`, where the contexts that training has of names say nothing.
    Each of the `added_names` is one of the `tokens`.
    """
    tokens = lexicon.replace_synonyms(tokens)
    words = [x if x in known_words else lexicon.correct_spelling(x) for x, _, _ in tokens]
    mentions = lexicon.find_listed_names(tuple(words))
    added = index_added_names(tokens, added_names)
    if added and not any(name.is_slot for name in added.values()):
        mentions = [x for x in mentions if added.keys().isdisjoint(range(x.start, x.end))]
        mentions += [  # training has the names of a masked type only as copies
            EntityMention(index, index + 1, type_name, atom, type_name not in lexicon.masked_types)
            for index, name in added.items()
            for type_name, atom in name.atoms.items()
        ]
    if lexicon.open_classes.types:
        tokens, names = lexicon.open_classes.annotate_tokens(text, tokens, known_words)
        mentions = list({mention[:3]: mention for mention in (*names, *mentions)}.values())
    if not lexicon.copy_formats and not lexicon.value_formats:
        return tokens, mentions
    annotator = _Annotator(lexicon, text, tokens, mentions, added.keys())
    if language and lexicon.value_formats:
        annotator.add_typed_values(language)
    if lexicon.text_formats:
        annotator.add_copies(
            known_words, prune and bool(lexicon.copy_contexts) and not is_foreign, not is_foreign
        )
    return annotator.merge_values()


class _Annotator:
    def __init__(
        self,
        lexicon: Lexicon,
        text: str,
        tokens: Sequence[Token],
        listed: list[EntityMention],
        added: Collection[int],
    ) -> None:
        """`added` are the indices of the tokens that are added names."""
        self.added = added
        self.lexicon, self.text, self.tokens, self.mentions = lexicon, text, tokens, listed
        self.listed, self.words = listed, [token.word for token in tokens]
        self.explained = _collect_tokens(listed)  # by a listed name, or by a number with a unit

    def add_typed_values(self, language: str) -> None:
        lexicon, tokens = self.lexicon, self.tokens
        values = find_values(self.text, language, lexicon.has_time_slots)
        for _, start, end in (tokens[index] for index in self.added):  # "Maroon 5" has no number
            values = tuple([x for x in values if x.end <= start or end <= x.start])
        typed = list(find_value_mentions(values, tokens, lexicon.value_formats))
        if lexicon.carrier_words:  # format 7 has none: its scorers were trained without masks
            self._mask_values(values, _collect_tokens(typed))
        # The scorers of format 7 know a new value as a copy.
        typed = [x._replace(listed=x.type not in lexicon.copy_formats) for x in typed]
        listed = [x for x in self.mentions if not any(self._overrides(y, x) for y in typed)]
        self.mentions = list({x[:3]: x for x in [*typed, *listed]}.values())

    def _mask_values(self, values: Sequence[Value], typed_tokens: set[int]) -> None:
        """Also replace a unit's name that training lacks by one that it has: "%" by "percent"."""
        numbers, units = set(typed_tokens), dict[int, str]()
        for value in values:
            value_tokens = locate_tokens(self.tokens, (value.start, value.end))
            if value.kind == "number":
                numbers.update(value_tokens)
            word = next(filter(None, map(self.lexicon.unit_words.get, list_unit_keys(value))), None)
            if word and (unit_tokens := locate_tokens(self.tokens, value.unit_span)):
                units |= dict.fromkeys(unit_tokens, word)
                self.explained.update(unit_tokens, value_tokens)
        for index, word in (dict.fromkeys(numbers, NUMBER_MASK) | units).items():
            if self.words[index] not in self.lexicon.carrier_words:
                self.words[index] = word

    def _overrides(self, typed: EntityMention, listed: EntityMention) -> bool:
        """A listed "19" is no name in "minus 19", nor a listed "7:30" in "7:30 pm"."""
        is_inside = typed.start <= listed.start and listed.end <= typed.end
        if not is_inside or typed.type != listed.type or typed.value == listed.value:
            return False
        is_digits = self.tokens[listed.start].word[0].isdecimal()
        is_time = is_digits and self.lexicon.value_formats[typed.type].kind == "time"
        return is_time or typed[:2] != listed[:2]

    def add_copies(self, known_words: Container[str], prune: bool, mask: bool) -> None:
        """Add every span that can be a whole name, and drop the listed names that can't be."""
        lexicon, layout = self.lexicon, Layout(self.text, self.tokens)
        masked = self._mask_names(layout) if mask and lexicon.masked_types else ()
        atomic = [*layout.quotations, *masked]
        atomic += [  # only a listed "master bedroom" accounts for an unknown "master"
            (start, end)
            for start, end, type_name, *_ in self.mentions
            if type_name in lexicon.text_formats
            and not all(word in known_words for word in self.words[start:end])
        ]
        locked = {i for start, end in atomic for i in range(start + 1, end) if prune}
        spans = SpanFilter(layout, self.words, self._find_free_tokens(), locked, known_words)
        contexts = lexicon.copy_contexts if prune else {}
        self.mentions = [
            mention
            for mention in self.mentions
            if not (context := contexts.get(mention.type))
            or (
                spans.allows_boundary(context, mention.start, is_start=True)
                and spans.allows_boundary(context, mention.end, is_start=False)
            )
        ]
        self.mentions += self._copy_spans(spans, prune)

    def merge_values(self) -> tuple[list[Token], list[EntityMention]]:
        """Make one token of each masked run that no candidate divides, to hide its length too."""
        words = self.words
        spans = set() if VALUE_MASKS.isdisjoint(words) else {x[:2] for x in self.mentions}
        covered, edges = _collect_tokens(spans), sorted({0, len(words)}.union(*spans))
        tokens, indices = list[Token](), {0: 0}
        for start, end in pairwise(edges):
            run, originals = words[start:end], self.tokens[start:end]
            mask = TEXT_MASK if TEXT_MASK in run else NUMBER_MASK
            if start in covered and (mask == TEXT_MASK or set(run) == {mask}):
                tokens.append(Token(mask, originals[0].start, originals[-1].end))
            else:
                tokens += (Token(x, *token[1:]) for x, token in zip(run, originals, strict=True))
            indices[end] = len(tokens)
        if len(tokens) == len(words):
            return tokens, self.mentions
        return tokens, [EntityMention(indices[x[0]], indices[x[1]], *x[2:]) for x in self.mentions]

    def _find_free_tokens(self) -> list[bool]:
        carrier_words = self.lexicon.carrier_words
        return [
            x not in carrier_words and i not in self.explained for i, x in enumerate(self.words)
        ]

    def _copy_spans(self, spans: SpanFilter, prune: bool) -> list[EntityMention]:
        """Types mostly share their spans and their style, so each atom is written only once."""
        extract_text = cache(spans.layout.extract_text)
        needs_balance = prune and has_brackets(self.text) and is_balanced(self.text)
        atoms_by_style: dict[object, dict[tuple[int, int], str]] = defaultdict(dict)
        copies: list[EntityMention] = []
        for type_name, format_ in self.lexicon.text_formats.items():
            context = self.lexicon.copy_contexts.get(type_name)
            max_tokens = format_.max_tokens + EXTRA_TOKENS * (
                type_name in self.lexicon.masked_types
            )
            found = spans.find_spans(context if prune else None, max_tokens)
            listed = {mention[:2] for mention in self.mentions if mention.type == type_name}
            if prune and context and context.is_extensible:  # "wine" is no name in "wine cellar"
                starts = {x.start for x in self.listed if x.type == type_name}
                starts -= spans.layout.clause_boundaries  # but "Lars" is one in "Lars, Jon"
                found = [(x, y) for x, y in found if not (y in starts and spans.is_free[y - 1])]
            keeps_marks = bool(context and context.keeps_final_marks)
            if needs_balance:
                found = [span for span in found if is_balanced(extract_text(*span, keeps_marks))]
            atoms = atoms_by_style[format_[1:], keeps_marks]
            for span in set(found).difference(atoms):
                atoms[span] = format_.format_atom(extract_text(*span, keeps_marks))
            fields = [
                (*span, type_name, atoms[span], False) for span in found if span not in listed
            ]
            copies += map(_create_mention, fields)
        return copies

    def _mask_names(self, layout: Layout) -> list[tuple[int, int]]:
        """Mask what must be in a name of `masked_types`, and return the spans of free text."""
        lexicon = self.lexicon
        contexts = [lexicon.copy_contexts[type_name] for type_name in lexicon.masked_types]
        names = lexicon.find_masked_names(tuple(token.word for token in self.tokens))
        evident = _collect_tokens(x for x in names if set(self.words[x[0] : x[1]]) != {NUMBER_MASK})
        evident -= self.explained
        if NUMBER_MASK in self.words:
            is_free = self._find_free_tokens()
            evident |= _collect_tokens(
                find_names_with_numerals(layout, contexts, self.words, is_free)
            )
        if preceding := {word for x in contexts if x.is_capitalized for word in x.preceding}:
            capitalized = find_capitalized_tokens(layout, lexicon.capitalized_words)
            evident.update(
                i for i in capitalized if i not in self.explained or self.words[i - 1] in preceding
            )
        quotations = layout.quotations.keys() - {mention[:2] for mention in self.mentions}
        masks = dict.fromkeys(evident | _collect_tokens(quotations), TEXT_MASK)
        for start, end, kind in find_identifiers(self.text):
            for index in set(locate_tokens(self.tokens, (start, end))) - self.explained:
                if self.words[index] not in lexicon.carrier_words:
                    masks[index] = IDENTIFIER_MASKS[kind]
        masks = {index: mask for index, mask in masks.items() if index not in self.added}
        spans = find_free_text(layout, contexts, self.words, lexicon.carrier_words)
        masks |= dict.fromkeys(_collect_tokens(spans), TEXT_MASK)

        self.words = [masks.get(index, word) for index, word in enumerate(self.words)]
        self.explained -= masks.keys()
        self.mentions = [
            x
            for x in self.mentions
            if x.type in lexicon.masked_types or masks.keys().isdisjoint(range(x.start, x.end))
        ]
        return spans


def _collect_tokens(spans: Iterable[tuple[int, int, *tuple[object, ...]]]) -> set[int]:
    return {index for span in spans for index in range(span[0], span[1])}
