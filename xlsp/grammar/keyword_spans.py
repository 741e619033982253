"""Keyword calls whose values are all copied from the sentence, parsed as TOP brackets are.

`call(to=["Ann", "Bo"], app=null)` is `[call [to= Ann ] [to= Bo ] ]`: an array is a repeated slot,
and a default is left out. The scorer then labels spans, and needs no lexicon to propose them.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from xlsp.grammar.grammar import Grammar
from xlsp.grammar.top import TopCodec
from xlsp.logical_forms.keywords import is_keyword, sort_keywords
from xlsp.logical_forms.terms import Term, quote_text, unquote_atom
from xlsp.logical_forms.units import Tree
from xlsp.text.tokenizer import Token, Tokenizer

MIN_EXAMPLES = 200  # with fewer, copying by the lexicon's contexts is more accurate
MAX_ALTERED_FRACTION = 0.1  # of a key's values that are no copies, if there are several of those
MAX_IRREVERSIBLE_FRACTION = 0.05  # of the forms, that their brackets don't give back
ARRAY = "["
# `TopCodec` writes a value's square brackets as parentheses. No sentence contains a surrogate.
_HIDE_BRACKETS = str.maketrans("[]", "\ud800\ud801")
_SHOW_BRACKETS = str.maketrans("\ud800\ud801", "[]")
type Pairs = Sequence[tuple[str, Term]]


@dataclass(frozen=True)
class KeywordCodec(TopCodec):
    quote_mark: str = '"'
    is_lower_case: bool = False  # values are, whatever the sentence's case
    bare_functions: list[str] = field(default_factory=list)  # `f` and not `f()`, with no keywords
    min_array_sizes: dict[str, int] = field(default_factory=dict)  # of the keys that take arrays
    defaults: dict[str, dict[str, str]] = field(default_factory=dict)  # by function and key
    synonyms: dict[str, str] = field(default_factory=dict)  # a value's text, by case-folded phrase

    @classmethod
    def from_calls(cls, pairs: Pairs, synonyms: Mapping[str, str]) -> KeywordCodec | None:
        """None, unless there are many forms, and nearly all their values are copies or defaults."""
        members = [x for _, term in pairs for x in term.walk() if is_keyword(x)]
        strings = [x.head for member in members for x in _list_items(member) if _is_string(x)]
        if len(pairs) < MIN_EXAMPLES or not strings:
            return None
        values = [(member.head, _get_value(member)) for member in members]
        arrays = {key for key, x in values if x.head == ARRAY}
        scalars = {
            key for key, x in values if x.head != ARRAY and (x.args is not None or _is_string(x))
        }
        codec = cls(
            has_all_tokens=False,
            quote_mark=Counter(text[0] for text in strings).most_common(1)[0][0],
            is_lower_case=all(text == text.lower() for text in strings),
            bare_functions=sorted({term.head for _, term in pairs if term.args is None}),
            min_array_sizes={key: 1 + (key in scalars) for key in sorted(arrays)},
            synonyms={_fold_case(phrase): value for phrase, value in synonyms.items()},
        )
        codec = replace(codec, defaults=codec._find_defaults(pairs))
        return codec if codec._fits_forms(pairs) else None

    def add_synonyms(self, synonyms: Mapping[str, str]) -> KeywordCodec:
        folded = {_fold_case(phrase): value for phrase, value in synonyms.items()}
        return replace(self, synonyms=self.synonyms | folded)

    @cached_property
    def _bracket_codec(self) -> TopCodec:
        return TopCodec(has_all_tokens=False)

    def induce_grammar(self, terms: Sequence[Term], per_label: bool, collapse: bool) -> Grammar:
        brackets = list(map(self._build_brackets, terms))
        return self._bracket_codec.induce_grammar(brackets, per_label, collapse)

    def strip_words(self, term: Term) -> Term:
        return self._bracket_codec.strip_words(self._build_brackets(term))

    def encode_term(
        self, term: Term, tokens: Sequence[Token], tokenizer: Tokenizer, grammar: Grammar
    ) -> list[Tree]:
        brackets = self._build_brackets(term, " ".join([token.word for token in tokens]), tokenizer)
        return self._bracket_codec.encode_term(brackets, tokens, tokenizer, grammar)

    def decode_tree(self, tree: Tree, text: str, tokens: Sequence[Token]) -> Term:
        hidden = text.translate(_HIDE_BRACKETS)
        return self._build_call(self._bracket_codec.decode_tree(tree, hidden, tokens))

    def canonicalize_term(self, term: Term, tokenizer: Tokenizer) -> Term:
        return sort_keywords(term)

    def _build_brackets(
        self, term: Term, text: str = "", tokenizer: Tokenizer | None = None
    ) -> Term:
        """A value's words are those of a synonym, if `text` has that and not the value."""
        defaults, brackets = self.defaults.get(term.head, {}), []
        for arg in term.args or ():
            if not is_keyword(arg):  # an item of an array that is no keyword's value
                brackets.append(self._build_brackets(arg, text, tokenizer))
            elif arg.head not in defaults or _get_value(arg) != _parse_default(defaults[arg.head]):
                for item in _list_items(arg):
                    if item.args is None:
                        phrase = self._find_phrase(item, text, tokenizer) or unquote_atom(item.head)
                        brackets.append(Term(arg.head, tuple(map(Term, phrase.split()))))
                    else:
                        brackets.append(
                            Term(arg.head, (self._build_brackets(item, text, tokenizer),))
                        )
        return Term(term.head, tuple(brackets))

    def _build_call(self, bracket: Term) -> Term:
        """A repeated key that takes no array stays repeated, so the call is not well formed."""
        args: list[Term] = []
        values: dict[str, list[Term]] = defaultdict(list)
        for inner in bracket.args or ():
            if not inner.head.endswith("="):
                args.append(self._build_call(inner))
            elif calls := [x for x in inner.args or () if x.args is not None]:
                values[inner.head] += map(self._build_call, calls)
            else:
                text = " ".join([x.head for x in inner.args or ()]).translate(_SHOW_BRACKETS)
                values[inner.head].append(self._build_string(text))
        for key, default in self.defaults.get(bracket.head, {}).items():
            args += [Term(key, (_parse_default(default),))] * (key not in values)
        for key, items in values.items():
            is_array = len(items) >= self.min_array_sizes.get(key, len(items) + 1)
            args += [Term(key, (x,)) for x in ([Term(ARRAY, (*items,))] if is_array else items)]
        return Term(
            bracket.head, None if not args and bracket.head in self.bare_functions else (*args,)
        )

    def _build_string(self, text: str) -> Term:
        value = self.synonyms.get(_fold_case(text), text.lower() if self.is_lower_case else text)
        return Term(quote_text(value, self.quote_mark))

    def _find_phrase(
        self, value: Term, text: str, tokenizer: Tokenizer | None = None
    ) -> str | None:
        """The spelling of a string `value` that `text` has. With `tokenizer`, `text` is tokens."""
        if not _is_string(value):
            return None
        spelling = unquote_atom(value.head)
        for phrase in (spelling, *self._phrases_by_value.get(spelling, ())):
            if tokenizer and f" {' '.join(tokenizer.split_words(phrase))} " in f" {text} ":
                return phrase
            if not tokenizer and phrase.strip() and _fold_case(phrase) in _fold_case(text):
                return phrase
        return None

    @cached_property
    def _phrases_by_value(self) -> dict[str, list[str]]:
        phrases = defaultdict(list)
        for phrase in sorted(self.synonyms, key=len, reverse=True):
            phrases[self.synonyms[phrase]].append(phrase)
        return phrases

    def _find_defaults(self, pairs: Pairs) -> dict[str, dict[str, str]]:
        """A key that a function always has can have one value that is no copy."""
        call_counts, key_counts = Counter[str](), Counter[tuple[str, str]]()
        unspelled: dict[tuple[str, str], set[str]] = defaultdict(set)
        for text, term in pairs:
            for call in term.walk():
                call_counts[call.head] += 1
                for member in filter(is_keyword, call.args or ()):
                    key_counts[call.head, member.head] += 1
                    value = _get_value(member)
                    is_leaf = value.args is None or value == _parse_default(ARRAY)
                    if is_leaf and not self._find_phrase(value, text):
                        unspelled[call.head, member.head].add(value.head)
        defaults: dict[str, dict[str, str]] = defaultdict(dict)
        for (function, key), atoms in unspelled.items():
            is_required = key_counts[function, key] == call_counts[function]
            if is_required and len(atoms) == 1 and not any(map(str.isdecimal, atom := min(atoms))):
                defaults[function][key] = atom
        return dict(defaults)

    def _fits_forms(self, pairs: Pairs) -> bool:
        calls = (
            x for _, term in pairs for x in term.walk() if not is_keyword(x) and x.head != ARRAY
        )
        if not all(is_keyword(arg) for call in calls for arg in call.args or ()):
            return False
        totals, altered, failure_count = Counter[str](), Counter[str](), 0
        for text, term in pairs:
            brackets = self._build_brackets(term, text)
            slots = [x for x in brackets.walk() if x.args and x.args[0].args is None]
            spelling = text.lower() if self.is_lower_case else text
            missing = [
                x.head
                for x in slots
                if (phrase := " ".join([word.head for word in x.args or ()])) not in spelling
                and _fold_case(phrase) not in self.synonyms
            ]
            totals.update(x.head for x in slots)
            altered.update(missing)
            is_reversible = sort_keywords(self._build_call(brackets)) == sort_keywords(term)
            failure_count += bool(missing) or not is_reversible
        has_altered_key = any(
            n > max(1, MAX_ALTERED_FRACTION * totals[x]) for x, n in altered.items()
        )
        return not has_altered_key and failure_count <= MAX_IRREVERSIBLE_FRACTION * len(pairs)


def _get_value(keyword: Term) -> Term:
    assert keyword.args
    return keyword.args[0]


def _list_items(keyword: Term) -> Sequence[Term]:
    value = _get_value(keyword)
    return value.args or () if value.head == ARRAY else [value]


def _is_string(term: Term) -> bool:
    return term.args is None and term.head[:1] in ("'", '"')


def _parse_default(head: str) -> Term:
    return Term(head, () if head == ARRAY else None)


def _fold_case(text: str) -> str:
    return " ".join(text.casefold().split())
