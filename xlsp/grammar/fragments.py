"""Cutting the training forms into tree fragments, each of which becomes one semantic unit.

Every node is its own fragment, except for those that would otherwise need words of their own: the
wrappers that `nodes` merges, the constants that only parameterize a function, and everything
between the two uses of a value that the sentence mentions once.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import cycle
from typing import NamedTuple

from xlsp.grammar.nodes import KEYWORDS, ROOT, Node, Slot
from xlsp.logical_forms import macros
from xlsp.logical_forms.terms import Term

MIN_SLOT_COUNT = 20  # occurrences of a slot, from which its calls can be constants
MIN_CONSTANT_SHARE = 0.8  # of the fillers of a parametric slot
MAX_CONSTANTS = 32  # different ones in a parametric slot
MAX_RECURSIVE_SHARE = 0.05  # of its fillers that contain the slot's own function
MIN_PARAMETRIC_SHARE = 0.7  # of a constant's occurrences, for it to be folded into its parents
MIN_CALL_SHARE = 0.2  # of a slot's fillers, from which its constant atoms are leaves like those
MIN_REQUIRED_COUNT = 5  # occurrences of a function, from which a key can be known to be required
MIN_DEFAULT_SHARE = 0.15  # of a required key's values
MAX_FIXED_SLOTS = 2
MAX_REQUIRED_ITEMS = 3  # of a list of keywords, which needs a type for each subset of them
MAX_SHARING_SLOTS = 3  # beyond these, a fragment that shares a subterm includes its constants
MIN_SHARED_SIZE = 8  # nodes of a repeated subterm without names, from which it is shared


type Key = tuple[str, str]  # a function's symbol, and the head of one of its keywords
# Of one example: by slot and atom, the first token of each mention of that name.
type Names = Mapping[tuple[Hashable, str], Sequence[int]]


class Parameter(NamedTuple):
    """A slot of a fragment. Its `nodes` are one argument, or several if its `kind` is a list."""

    nodes: Sequence[Node]
    kind: str = ""  # or `macros.LIST`, or `macros.SET`


class Fragment(NamedTuple):
    root: Node
    body: Term | None  # a macro's; None for a name
    parameters: Sequence[Parameter] = ()
    is_construction: bool = False  # its parameters are in the sentence's order


def extract_fragments(
    roots: Sequence[Node],
    names: Sequence[Names],
    word_counts: Sequence[int],
    is_format_7: bool = False,
) -> list[Fragment]:
    """The fragments of all the forms, given each form's `names`.

    A leaf needs one of the `word_counts` words that its sentence has outside of names. Where there
    are too few, the commonest leaves are implied, and become part of their parents.

    Format 7 shares no subterm, folds every constant atom, and folds no call.
    """
    starts: dict[Node, int] = {}
    shared: dict[Node, Node] = {}  # each with the twin that fills the slot for all
    for root, linked in zip(roots, names, strict=True):
        located, repeated = _locate_names(root, linked, is_format_7)
        starts |= located
        if not is_format_7:
            shared |= _pair_twins(_find_shared_nodes(root, located, repeated), linked)
    extractor = _Extractor([node for root in roots for node in root.walk()], starts, shared)
    if is_format_7:
        extractor.folded_calls, extractor.leaf_slots = set(), set()
    fragments: list[Fragment] = []
    for root, word_count in zip(roots, word_counts, strict=True):
        own = list(extractor.extract_fragments(root))
        while not is_format_7 and len(leaves := _list_leaves(own)) > word_count:
            max(leaves, key=lambda x: extractor.term_counts[x.term]).is_merged = True
            own = list(extractor.extract_fragments(root))
        fragments += own
    return fragments


def _list_leaves(fragments: Sequence[Fragment]) -> list[Node]:
    """The nodes below the root that need a word, and could be merged into their parents."""
    leaves = (x.root for x in fragments[1:] if x.body is not None and not x.parameters)
    return [node for node in leaves if not node.is_merged]


def _locate_names(root: Node, names: Names, is_format_7: bool) -> tuple[dict[Node, int], set[str]]:
    """The first token of each name node, and the atoms that have more nodes than mentions."""
    mentions = {value: starts for (_, value), starts in names.items()}
    nodes = [node for node in root.list_atoms() if node.term.head in mentions]
    counts = Counter(node.term.head for node in nodes)
    repeated = {x for x, count in counts.items() if count > len(mentions[x]) and not is_format_7}
    unused = {value: cycle(starts) for value, starts in mentions.items()}
    nodes = [x for x in nodes if (x.slot, x.term.head) in names or x.term.head in repeated]
    return {node: next(unused[node.term.head]) for node in nodes}, repeated


def _find_shared_nodes(root: Node, names: Container[Node], repeated: Container[str]) -> list[Node]:
    """The largest closed subterms that the form repeats, and the sentence does not."""

    def is_shareable(node: Node) -> bool:
        if node.slot.position == KEYWORDS or node.required_binders or counts[node.term] < 2:
            return False
        parts = list(node.walk())
        if values := [part.term.head for part in parts if part in names]:
            return all(value in repeated for value in values)
        return sum(not part.is_merged for part in parts) >= MIN_SHARED_SIZE

    def select_nodes(node: Node) -> Iterator[Node]:
        for child in node.children:
            yield from [child] if is_shareable(child) else select_nodes(child)

    counts = Counter(node.term for node in root.walk())
    selected = list(select_nodes(root))
    if 1 in Counter(node.term for node in selected).values():  # its twin lies in a larger subterm
        return [node for node in root.walk() if node in names and node.term.head in repeated]
    return selected


def _pair_twins(nodes: Sequence[Node], names: Names) -> dict[Node, Node]:
    """For each of the shared `nodes`, the equal one whose names are linked to the sentence."""

    def count_links(node: Node) -> int:
        return sum((atom.slot, atom.term.head) in names for atom in node.list_atoms())

    return {x: max((y for y in nodes if y.term == x.term), key=count_links) for x in nodes}


class _Extractor:
    def __init__(
        self, nodes: Sequence[Node], starts: Mapping[Node, int], shared: Mapping[Node, Node]
    ) -> None:
        self.starts, self.shared = starts, shared
        self.constants: set[Node] = set()  # the nodes with no name and no list below them
        for node in reversed(nodes):
            has_list = sum(child.is_item for child in node.children) > 1
            if node not in starts and not has_list and self.constants.issuperset(node.children):
                self.constants.add(node)
        self.fillers: dict[Slot, list[Node]] = defaultdict(list)
        for node in nodes:
            if not node.is_merged:
                self.fillers[node.slot].append(node)
        self.term_counts = Counter(node.term for node in self.constants)
        self.folded_calls = self._find_folded_calls()
        self.leaf_slots = set(filter(self._has_leaf_atoms, self.fillers))
        self.fixed_keys, self.defaults = self._analyze_keys(nodes)

    def extract_fragments(self, root: Node) -> Iterator[Fragment]:
        if root in self.starts:
            yield Fragment(root, None)
            return
        parameters: dict[Node, Parameter] = {}
        spine = self._find_spine(root)

        def add_parameter(nodes: Sequence[Node], kind: str = "") -> Term:
            nodes = [self.shared.get(node, node) for node in nodes]
            parameters.setdefault(key := nodes[0], Parameter(nodes, kind))
            parameter = Term(macros.format_parameter(list(parameters).index(key)))
            return Term(kind, (parameter,)) if kind else parameter

        def build_argument(node: Node) -> Term:
            is_cut = node in self.shared or not (node in spine or self._is_folded(node))
            return add_parameter([node]) if is_cut else build_body(node)

        def build_body(node: Node) -> Term:
            if not node.children:
                return node.term
            head, children = node.term.head, node.children
            if node.has_open_head:
                head, children = build_argument(children[0]).head, children[1:]
            keywords = [child for child in children if child.slot.position == KEYWORDS]
            positional = [child for child in children if child not in keywords]
            items = [child for child in positional if child.is_item]
            if any(x.is_merged or x in spine or x in self.shared for x in items):
                items = []
            args = [build_argument(child) for child in positional if child not in items]
            args += [add_parameter(items, macros.LIST)] if items else []
            if not node.has_open_head:  # a construction is written in the sentence's order
                keywords.sort(key=lambda child: child.symbol)
            optional = []
            for child in keywords:
                default = self.defaults.get((node.symbol, child.symbol))
                if child in spine or self._is_fixed_key(node, child):
                    args.append(build_body(child))
                    continue
                args += [Term(macros.DEFAULT, (default,))] if default else []
                optional += [child] * (child.term != default)
            args += [add_parameter(optional, macros.SET)] if optional else []
            return Term(head, tuple(args))

        fragment = Fragment(root, build_body(root), list(parameters.values()))
        constants = [x[0] for x, kind in fragment.parameters if not kind and x[0] in self.constants]
        constants = [node for node in constants if node not in self.shared]
        if spine and constants and len(parameters) > MAX_SHARING_SLOTS:
            constants[0].is_merged = True
            yield from self.extract_fragments(root)
            return
        yield self._order_parameters(fragment) if root.has_open_head else fragment
        for nodes, _ in fragment.parameters:
            for node in nodes:
                yield from self.extract_fragments(node)

    def _is_folded(self, node: Node) -> bool:
        if node.is_merged or node.is_item or node not in self.constants:
            return node.is_merged
        if node.is_atom or (not node.children and node.slot.symbol.endswith("=")):  # `tags=[]`
            return node.slot not in self.leaf_slots or node.slot.symbol.endswith("=")
        return node.term in self.folded_calls

    def _is_fixed_key(self, call: Node, keyword: Node) -> bool:
        """The keys of an open-class function are roles, which its construction determines."""
        return (
            call.has_open_head
            or keyword.is_merged
            or (call.symbol, keyword.symbol) in self.fixed_keys
        )

    def _find_spine(self, root: Node) -> set[Node]:
        """The nodes between `root` and the shared subterms that it is the first to contain twice,
        or that a node which is merged into it is."""
        paths: dict[Term, list[list[Node]]] = defaultdict(list)

        def visit_node(node: Node, path: list[Node]) -> None:
            for child in node.children:
                if child in self.shared:
                    paths[child.term].append(path)
                else:
                    visit_node(child, [*path, child])

        if self.shared:
            visit_node(root, [])
        spine: set[Node] = set()
        for _ in paths:  # a merged path can include another subterm's common ancestor
            for group in (group for group in paths.values() if len(group) > 1):
                common = set(group[0]).intersection(*group)
                if all(x in spine or x.is_merged or x.slot.position == KEYWORDS for x in common):
                    spine.update(*group)
        return spine

    def _order_parameters(self, fragment: Fragment) -> Fragment:
        """Make `fragment` a construction, if names show where the sentence has each parameter."""
        starts = [
            min(
                (self.starts[x] for node in nodes for x in node.walk() if x in self.starts),
                default=-1,
            )
            for nodes, _ in fragment.parameters
        ]
        if -1 in starts or fragment.body is None:
            return fragment
        order = sorted(range(len(starts)), key=starts.__getitem__)
        values = {
            macros.format_parameter(x): macros.format_parameter(i) for i, x in enumerate(order)
        }
        parameters = [fragment.parameters[index] for index in order]
        return Fragment(fragment.root, _rename_heads(fragment.body, values), parameters, True)

    def _find_folded_calls(self) -> set[Term]:
        """The constants that mostly fill parametric slots, such as `(string length)`."""
        totals, parametric = Counter[Term](), Counter[Term]()
        for slot, nodes in self.fillers.items():
            constants = [node.term for node in nodes if node in self.constants]
            totals.update(constants)
            if (
                slot != ROOT
                and slot.position != KEYWORDS
                and not nodes[0].is_item
                and len(constants) >= max(MIN_SLOT_COUNT, MIN_CONSTANT_SHARE * len(nodes))
                and len(set(constants)) <= MAX_CONSTANTS
                and sum(any(x.symbol == slot.symbol for x in y.walk()) for y in nodes)
                <= MAX_RECURSIVE_SHARE * len(nodes)
            ):
                parametric.update(constants)
        return {x for x, count in parametric.items() if count >= MIN_PARAMETRIC_SHARE * totals[x]}

    def _has_leaf_atoms(self, slot: Slot) -> bool:
        """Whether several constant atoms alternate with calls. The `all` of `state(all)` is alone,
        and no word expresses it."""
        nodes = self.fillers[slot]
        atoms = {node.term for node in nodes if node.is_atom and node in self.constants}
        calls = [x for x in nodes if not x.is_atom and x.term not in self.folded_calls]
        return len(atoms) > 1 and len(calls) >= MIN_CALL_SHARE * len(nodes)

    def _analyze_keys(self, nodes: Iterable[Node]) -> tuple[set[Key], dict[Key, Term]]:
        """Of the keys that a function always has: those that are part of its unit, and the default
        of each one that is in its list, but often has a constant."""
        calls = [node for node in nodes if not node.is_atom]
        totals = Counter(node.symbol for node in calls)
        keywords: dict[Key, list[Node]] = defaultdict(list)
        for call in calls:
            for child in (x for x in call.children if x.slot.position == KEYWORDS):
                keywords[call.symbol, child.symbol].append(child)
        required = {x for x, y in keywords.items() if len(y) == totals[x[0]] >= MIN_REQUIRED_COUNT}
        fixed = {key for key in required if self.constants.issuperset(keywords[key])}
        defaults = {}
        for key in required - fixed:
            values = Counter(x.term for x in keywords[key] if x in self.constants).most_common(1)
            if values and values[0][1] >= max(2, MIN_DEFAULT_SHARE * len(keywords[key])):
                defaults[key] = values[0][0]
        # A slot cannot lie among the items of a list, so it is fixed only beside one other key.
        slot_counts = Counter(symbol for symbol, _ in keywords.keys() - fixed)
        fixed |= {x for x in required - defaults.keys() if slot_counts[x[0]] <= MAX_FIXED_SLOTS}
        listed = required - fixed - defaults.keys()
        listed_counts = Counter(symbol for symbol, _ in listed)
        for key in (x for x in listed if listed_counts[x[0]] <= MAX_REQUIRED_ITEMS):
            for node in keywords[key]:
                node.is_required = True
        return fixed, defaults


def _rename_heads(term: Term, names: Mapping[str, str]) -> Term:
    args = term.args and tuple([_rename_heads(arg, names) for arg in term.args])
    return Term(names.get(term.head, term.head), args)
