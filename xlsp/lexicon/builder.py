"""Building a lexicon from the linked training atoms and the entries of `data.lexicon`."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from xlsp.lexicon.contexts import LinkedSentence, find_ambiguous_types, group_types, learn_contexts
from xlsp.lexicon.copying import (
    TURKIC_LANGUAGES,
    CopyFormat,
    infer_copy_format,
    infer_default_format,
)
from xlsp.lexicon.entries import EntryError, EntryResolver
from xlsp.lexicon.layout import Layout
from xlsp.lexicon.lexicon import Entry, Lexicon, is_number
from xlsp.lexicon.linking import EntityLinker, Links
from xlsp.lexicon.mentions import EntityMention, Phrase
from xlsp.lexicon.value_slots import list_unit_keys, locate_tokens
from xlsp.logical_forms.terms import unquote_atom
from xlsp.text.locales import load_locale


class LexiconBuilder:
    """The categories of `links` are the grammar's `types`. Without `copy`, names must be listed."""

    def __init__(
        self,
        linker: EntityLinker,
        links: Links,
        types: Sequence[str],
        copy: bool,
    ) -> None:
        self.linker, self.links = linker, links
        self.unused_entries: list[tuple[Entry, str]] = []  # each with the reason
        self.links_by_type: dict[str, Links] = {name: {} for name in types}
        mentions: list[list[EntityMention]] = [[] for _ in linker.texts]
        for atom, span in links.items():
            self.links_by_type.get(str(atom.category), {})[atom] = span
            mention = EntityMention(span.start, span.end, str(atom.category), atom.value, True)
            mentions[atom.example_index].append(mention)
        self.sentences = [
            LinkedSentence(Layout(text, tokens), sorted(names))
            for text, tokens, names in zip(linker.texts, linker.tokens, mentions, strict=True)
        ]
        # Several argument slots may have become one type, whose commonest format then holds.
        format_counts = Counter((str(x.category), y.value_format) for x, y in links.items())
        self.value_formats = {x: y for (x, y), _ in format_counts.most_common()[::-1] if y}
        self.copied_types = [
            name
            for name, group in self.links_by_type.items()
            if copy
            and 2 * sum(x.is_literal for x in group.values())
            > sum(not x.value for x in group.values())
        ]

    def build_lexicon(
        self,
        quote_mark: str,
        languages: Sequence[str],
        functions: Sequence[Collection[str]],
        has_declared_types: bool,
    ) -> Lexicon:
        """`functions` are those of each training form. The commonest of conflicting names wins."""
        formats = self._infer_copy_formats(quote_mark, languages)
        lexicon = Lexicon({}, {name: formats[name] for name in self.copied_types})
        lexicon = self._add_carrier_words(replace(lexicon, value_formats=self.value_formats))
        peers: dict[str, list[str]] = {}
        if self.linker.tokenizer.symbols:  # a resumed run of format 7 lists every training name
            lexicon, peers = self._add_copy_contexts(lexicon)

        atoms: dict[str, dict[str, str]] = defaultdict(dict)
        votes: Counter[tuple[Phrase, str, str]] = Counter()
        masked_names = set()
        for atom, span in self.links.items():
            type_name, phrase = str(atom.category), self.linker.get_phrase(atom, span)
            atoms[unquote_atom(atom.value)][type_name] = atom.value
            if span.is_literal and type_name in lexicon.masked_types:
                masked_names.add(phrase)
            elif not span.value and not (
                type_name in self.value_formats and all(map(is_number, phrase))
            ):
                votes[phrase, type_name, atom.value] += 1
        for phrase, type_name, value in list(votes):  # so that no name favors one of its slots
            for peer in peers.get(type_name, ()):
                if peer != type_name and peer not in lexicon.masked_types:
                    text = unquote_atom(value)
                    default = formats[peer]._replace(case="typed").format_atom(text)
                    votes[phrase, peer, atoms[text].get(peer, default)] += 0
        entries: dict[Phrase, dict[str, str]] = defaultdict(dict)
        for (phrase, type_name, value), _ in votes.most_common():
            entries[phrase].setdefault(type_name, value)

        for group in (lexicon.masked_types, self.value_formats):
            peers |= {name: [*peers.get(name, ()), *group] for name in group}
        resolver = EntryResolver(
            [entry for _, entry in self.linker.entries],
            formats,
            dict(atoms),
            peers,
            has_declared_types,
            self.linker.words,
            lexicon.carrier_words,
            functions,
        )
        synonyms = self._add_entries(entries, resolver)
        return replace(
            lexicon,
            entries={phrase: values for phrase, values in entries.items() if values},
            masked_names=frozenset(x for x in masked_names if not lexicon.carrier_words >= set(x)),
            unit_words=self._find_unit_words(lexicon.carrier_words),
            synonyms=synonyms,
        )

    def _add_entries(
        self, names: dict[Phrase, dict[str, str]], resolver: EntryResolver
    ) -> dict[Phrase, str]:
        """Add the user's names to `names`, and return the user's synonyms of functions."""
        synonyms: dict[Phrase, str] = {}
        for phrase, entry in self.linker.entries:
            try:
                if not phrase:
                    raise EntryError("the phrase has no words")
                if atoms := resolver.resolve_name(entry):
                    names[phrase] |= {x: y for x, y in atoms.items() if x not in names[phrase]}
                    if names[phrase].items().isdisjoint(atoms.items()):
                        raise EntryError(f"the phrase already names {names[phrase][min(atoms)]}")
                    continue
                word = resolver.resolve_synonym(phrase, entry)
                if names[phrase] or synonyms.setdefault(phrase, word) != word:
                    raise EntryError("the phrase already has another meaning")
            except EntryError as error:
                self.unused_entries.append((entry, str(error)))
        return synonyms

    def _infer_copy_formats(
        self, quote_mark: str, languages: Sequence[str]
    ) -> dict[str, CopyFormat]:
        bare = "".join(x.value for x in self.links if unquote_atom(x.value) == x.value)
        symbols = {x for x in bare + CopyFormat(0).unquoted_symbols if not x.isalnum()} - set("'\"")
        atoms = [
            {x.value for x in group if not is_number(x.value)}
            for group in self.links_by_type.values()
        ]
        default = infer_default_format(atoms, quote_mark, "".join(sorted(symbols)))
        is_turkic = (
            bool(self.copied_types) and load_locale(languages[0]).language in TURKIC_LANGUAGES
        )
        formats = {}
        for type_name, links in self.links_by_type.items():
            pairs = {
                (self.sentences[atom.example_index].layout.extract_text(*span[:2]), atom.value)
                for atom, span in links.items()
                if span.is_literal
            } or {(unquote_atom(atom.value), atom.value) for atom in links}
            numeric = bool(links) and all(is_number(unquote_atom(atom.value)) for atom in links)
            # Digits that are no amount, such as a postcode, are copied as text.
            numeric &= not (self.linker.tokenizer.languages and type_name in self.copied_types)
            length = max((x.end - x.start for x in links.values()), default=1) + 1
            format_ = infer_copy_format(pairs, default, is_turkic)
            formats[type_name] = format_._replace(max_tokens=length, numeric=numeric)
        return formats

    def _add_carrier_words(self, lexicon: Lexicon) -> Lexicon:
        """A word of a typed value is a carrier word only if it is as often outside of one."""
        counts: Counter[str] = Counter()
        lower_case, capitalized = set(), set()
        for layout, mentions in self.sentences:
            covered = {i for mention in mentions for i in range(mention.start, mention.end)}
            for index, (word, _, _) in enumerate(layout.tokens):
                if index not in covered:
                    counts[word] += 1
                    if layout.cases[index] <= 0:
                        lower_case.add(word)
                    elif not layout.starts_sentence(index):
                        capitalized.add(word)
        typed = Counter(
            word
            for x, span in self.links.items()
            if span.value
            for word in self.linker.get_phrase(x, span)
        )
        words = frozenset(word for word, count in counts.items() if count >= typed[word])
        return replace(
            lexicon, carrier_words=words, capitalized_words=(words - lower_case) | capitalized
        )

    def _add_copy_contexts(self, lexicon: Lexicon) -> tuple[Lexicon, dict[str, list[str]]]:
        """Return the lexicon with its contexts, and the types that share names with each type."""
        if not self.copied_types:
            return lexicon, {}
        ambiguous = find_ambiguous_types(self.sentences)
        values = {
            x: {unquote_atom(y.value) for y in self.links_by_type[x]} for x in self.copied_types
        }
        groups = group_types(values, ambiguous)
        contexts = learn_contexts(self.sentences, groups, ambiguous, lexicon.carrier_words)
        masked = tuple(name for name, x in contexts.items() if x.is_open and name not in ambiguous)
        return replace(lexicon, copy_contexts=contexts, masked_types=masked), groups

    def _find_unit_words(self, carrier_words: Collection[str]) -> dict[str, str]:
        """A word stands for its whole dimension only if its slot converts between the units."""
        counts: Counter[tuple[str, str]] = Counter()
        for (index, category, _), (*_, value, _) in self.links.items():
            format_ = self.value_formats.get(str(category))
            if (
                format_
                and value
                and (span := locate_tokens(self.linker.tokens[index], value.unit_span))
            ):
                keys = value.units if format_.kind == "number" else list_unit_keys(value)
                if (word := self.linker.words[index][span[-1]]) in carrier_words:
                    counts.update((key, word) for key in keys)
        return dict(pair for pair, _ in reversed(counts.most_common()))
