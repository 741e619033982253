"""The typography of a sentence: what its case, spacing, quotes and brackets say about its names."""

from collections.abc import Sequence
from functools import cached_property

import regex

from xlsp.text.locales import UNSPACED, compile_pattern
from xlsp.text.tokenizer import Token

_UNSPACED = compile_pattern(UNSPACED)
_CLAUSE_MARK = regex.compile(r"[,;!?，。；、！？：،؟]|:\s")
_SENTENCE_MARK = regex.compile(r"[.!?]\s")
_QUOTATION = regex.compile(
    r"""(?|(?<![\p{Latin}\d])(?|"([^"]+)"|['‘](\S.*?)['’])(?!\p{Latin})
         |“([^“”]+)”|„([^“”]+)[“”]|«\s*([^«»]+?)\s*»|「(.+?)」|『(.+?)』|《(.+?)》)""",
    regex.VERBOSE,
)
_BRACKETS = {"(": ")", "[": "]", "{": "}", "（": "）", "“": "”", "«": "»", "「": "」", "《": "》"}
_SPACE = regex.compile(r"[\s\p{C}]")
_FINAL_MARKS = ".,;:!?…，。；：、！？،؟।"
_INITIALS = regex.compile(r"\b\pL\.\pL$")


class Layout:
    """Boundary `i` lies between the tokens `i - 1` and `i`."""

    def __init__(self, text: str, tokens: Sequence[Token]) -> None:
        self.text, self.tokens = text, tokens
        edges = [0, *(edge for token in tokens for edge in token[1:]), len(text)]
        self.gaps = [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
        self.clause_boundaries = {
            i for i, gap in enumerate(self.gaps) if gap != " " and _CLAUSE_MARK.search(gap)
        }

    def is_unspaced(self, index: int) -> bool:
        """Whether token `index` is in a script that has no spaces between words."""
        return bool(_UNSPACED.match(self.text, self.tokens[index].start))

    @cached_property
    def joined_boundaries(self) -> set[int]:
        """The boundaries inside a written word, such as "Jay-Z" or "c++"."""
        return {
            i
            for i, gap in enumerate(self.gaps[1:-1], 1)
            if not any(map(str.isspace, gap))
            and i not in self.clause_boundaries
            and (gap in ("-", ".", "·") or not (self.is_unspaced(i - 1) or self.is_unspaced(i)))
        }

    @cached_property
    def cases(self) -> list[int]:
        """For each token, 1 if it is capitalized, -1 if it is in lower case, and 0 otherwise."""
        cases: list[int] = []
        for (_, start, _), gap in zip(self.tokens, self.gaps, strict=False):
            case = self.text[start].isupper() - self.text[start].islower()
            cases.append(cases[-1] if cases and cases[-1] > 0 and not gap else case)  # Do|n't
        return cases

    def starts_sentence(self, index: int) -> bool:
        """Whether token `index` may be capitalized for its position alone."""
        if index and not self.gaps[index]:
            return self.starts_sentence(index - 1)
        return not index or bool(_SENTENCE_MARK.search(self.gaps[index]))

    @cached_property
    def quotations(self) -> dict[tuple[int, int], str]:
        """The text between each pair of quotation marks, by its span of tokens."""
        quotations = {}
        for match in _QUOTATION.finditer(self.text):
            start, end = match.span(1)
            if inside := [i for i, x in enumerate(self.tokens) if start <= x.start < end]:
                quotations[inside[0], inside[-1] + 1] = match[1]
        return quotations

    def extract_text(self, start: int, end: int, keeps_final_marks: bool = False) -> str:
        """Return the substring over some tokens, with the punctuation that belongs to it.

        That is what touches it, except for final marks and for unpaired quotes and brackets.
        """
        if (start, end) in self.quotations:
            return self.quotations[start, end]
        text = self.text[self.tokens[start].start : self.tokens[end - 1].end]
        before, after = self.gaps[start], self.gaps[end]
        if before[-1:] in " " and after[:1] in " ":
            return text
        prefix = _SPACE.split(before)[-1]
        suffix = _SPACE.split(after)[0]
        for mark in reversed(prefix):
            is_open = text.count(_BRACKETS.get(mark, "\0")) > text.count(mark)
            is_open |= (
                mark in "\"'" and any(x == start for x, _ in self.quotations) and mark in text
            )
            if not is_open and (mark not in "._" or (start and prefix == before)):
                break
            text = mark + text
        kept = 0
        for length, mark in enumerate(suffix, 1):
            if self._closes_bracket(text + suffix[: length - 1], mark, end):
                kept = length
            elif mark not in _FINAL_MARKS:
                break
            elif keeps_final_marks or (mark == "." and length == 1 and _INITIALS.search(text)):
                kept = length
        return text + after[:kept]

    def _closes_bracket(self, text: str, mark: str, end: int) -> bool:
        if mark in "\"'’":  # the end of a quotation, or an apostrophe as in "Rockin'"
            is_quoted = any(last == end for _, last in self.quotations)
            return bool(_QUOTATION.search(text + mark)) if is_quoted else mark != '"'
        return any(mark == y and text.count(x) > text.count(y) for x, y in _BRACKETS.items())


def has_brackets(text: str) -> bool:
    return not _BRACKETS.keys().isdisjoint(text)


def is_balanced(text: str) -> bool:
    return all(text.count(left) == text.count(right) for left, right in _BRACKETS.items())
