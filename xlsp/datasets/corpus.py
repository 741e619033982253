"""Examples, and the corpus that holds them."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from xlsp.datasets.folds import assign_folds
from xlsp.domains.base import Domain
from xlsp.errors import XlspError
from xlsp.grammar.merging import compute_merged_types, retype_tree
from xlsp.lexicon.lexicon import Entry
from xlsp.logical_forms.notations.base import Notation
from xlsp.logical_forms.notations.functional import FunctionalNotation
from xlsp.logical_forms.terms import Term
from xlsp.logical_forms.units import Tree, Unit

OUT_OF_SCOPE = Term("OUT_OF_SCOPE")  # the reserved form, in every notation


class Example(NamedTuple):
    id: int | str  # translations of one example share it
    sentence: str
    term: Term
    lang: str
    origin: str  # its file and line, for messages
    tree: Tree | None = None  # if the corpus is typed
    category: str | None = None  # each one gets an accuracy of its own

    @property
    def is_out_of_scope(self) -> bool:
        return self.term == OUT_OF_SCOPE


@dataclass(frozen=True)
class Corpus:
    """Examples in one or more languages, and what is known about their forms."""

    train: list[Example]
    dev: list[Example] = field(default_factory=list)
    test: list[Example] = field(default_factory=list)
    lexicon: list[Entry] = field(default_factory=list)
    notation: Notation = field(default_factory=FunctionalNotation)
    signatures: tuple[Unit, ...] = ()
    unordered: tuple[str, ...] = ()
    domain: Domain | None = None
    lists_all_names: bool = False  # then none is copied
    default_ranks: Mapping[str, int] = field(default_factory=dict)  # for model=paper, by language

    @property
    def languages(self) -> list[str]:
        return list(dict.fromkeys(example.lang for example in self.train))

    def hold_out_fold(
        self, fold: int, fold_count: int, languages: Collection[str] | None = None
    ) -> Corpus:
        """Move one fold of the training ids, in every language, to `dev`, and drop `test`.

        Duplicate sentences in the `languages` (by default, all) stay in one fold. The folds don't
        depend on the seed, and the first of five is the paper's 80/20 protocol.
        """
        sentences = [
            (x.id, x.sentence) for x in self.train if languages is None or x.lang in languages
        ]
        folds = assign_folds((example.id for example in self.train), sentences, fold_count)
        train = [example for example in self.train if folds[example.id] != fold]
        dev = [example for example in self.train if folds[example.id] == fold]
        if fold_count > len(folds) or not (train and dev):
            raise XlspError(
                f"folds={fold_count}, but there are only {len(folds)} training examples, and "
                "duplicate sentences share a fold: lower folds, or add distinct sentences"
            )
        return replace(self, train=train, dev=dev, test=[])

    def merge_types(self) -> Corpus:
        """The corpus with fewer types in its training trees, if it is typed."""
        trees = {example.tree for example in self.train if example.tree}
        types = compute_merged_types(node.unit for tree in trees for node in tree.walk())
        new = {tree: retype_tree(tree, types) for tree in trees}
        return replace(self, train=[x._replace(tree=x.tree and new[x.tree]) for x in self.train])

    def describe_content(self) -> str:
        """All that training and scoring depend on, without file paths."""
        splits = [[example[:4] for example in x] for x in (self.train, self.dev, self.test)]
        return repr((splits, self.lexicon, self.signatures, self.domain))


def parse_id(text: str) -> int | str:
    """A data frame writes 7 as `7.0` if another id is blank."""
    match = re.fullmatch(r"(-?[0-9]{1,18})(\.0+)?", text)
    return int(match[1]) if match else text
