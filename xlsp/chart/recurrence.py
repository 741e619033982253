"""The inside recurrence over hybrid trees, stated once for every semiring, grammar and device.

A *column* is a unary unit, a leaf, or one core of a binary unit, in that order.
"""

from functools import cache

from xlsp.chart.equations import (
    BINARY,
    LEAVES,
    NAMES,
    ONE,
    STATES,
    UNARY,
    Axis,
    Equation,
    Rows,
    View,
    add_matrix_product,
    add_product,
    declare_table,
)
from xlsp.chart.potentials import CORES, WRAPS

CORE_COLUMNS = len(CORES) * BINARY
COLUMNS = UNARY + LEAVES + CORE_COLUMNS
SLOTS = UNARY + 2 * BINARY + ONE

# The potentials.
PATTERN = declare_table("pattern", Axis.CONSTANT, len(WRAPS) * COLUMNS)
TRANSITION = declare_table("transition", Axis.STATE, SLOTS)
EMISSION = declare_table("emission", Axis.TOKEN, COLUMNS)
SPAN = declare_table("span", Axis.SPAN, UNARY + LEAVES + BINARY)
NAME = declare_table("name", Axis.SPAN, NAMES)

# From a state to a slot, through a bounded number of wordless nodes.
CLOSURE = declare_table("closure", Axis.CHAIN, SLOTS)
# A binary node's children and the words between them; and that, wrapped in its other words.
CORE = declare_table("core", Axis.SPAN, CORE_COLUMNS)
WRAPPED_CORE = declare_table("wrapped_core", Axis.SPAN, CORE_COLUMNS)
# A node that isn't wordless; and whatever fills a slot. The last slot is the root.
STATE = declare_table("state", Axis.SPAN, STATES)
SLOT = declare_table("slot", Axis.SPAN, SLOTS)

_UNARY, _LEAF, _BINARY = range(3)
_WORDS = EMISSION.split(UNARY, LEAVES, CORE_COLUMNS)
_BARE, _BEFORE, _AFTER, _BOTH = (
    wrap.split(UNARY, LEAVES, CORE_COLUMNS) for wrap in PATTERN.split(*[COLUMNS] * len(WRAPS))
)


@cache
def build_closure_equations() -> tuple[Equation, ...]:
    """From the chains of at most k - 1 wordless nodes to those of at most k.

    Only a wordless node covers the same span as its child. Chains of them are summed here, once
    for all spans, so the chart needs no depth axis.
    """
    wordless = declare_table("wordless", Axis.CHAIN, UNARY)
    [child] = CLOSURE[Rows.SHORTER_CHAIN].split(UNARY)
    return (
        add_product(CLOSURE, TRANSITION),
        add_product(wordless, child, _BARE[_UNARY]),
        add_matrix_product(CLOSURE, wordless, TRANSITION),
    )


@cache
def build_span_equations(has_span_scores: bool) -> tuple[Equation, ...]:
    """From the narrower spans to the spans of one width."""
    unary, leaves, binary, names = STATE.split(UNARY, LEAVES, BINARY, NAMES)
    span = [[view] * has_span_scores for view in SPAN.split(UNARY, LEAVES, BINARY)]
    only_child, children = SLOT.split(UNARY, 2 * BINARY)
    x, y = children.split(BINARY, BINARY)
    leaf = declare_table("leaf", Axis.SPAN, LEAVES)
    # The two parts of the cores X Y, Y X, XW Y and YW X.
    left = declare_table("left", Axis.SPAN, CORE_COLUMNS)
    right = declare_table("right", Axis.SPAN, CORE_COLUMNS)
    adjacent, separated = left.split(2 * BINARY, 2 * BINARY)
    [separator] = _WORDS[_BINARY][Rows.LAST].split(2 * BINARY)
    cores = [BINARY] * len(CORES)
    return (
        Equation(leaf, (_WORDS[_LEAF][Rows.FIRST], _BARE[_LEAF]), is_base_case=True),
        add_product(leaf, _WORDS[_LEAF][Rows.FIRST], leaf[Rows.SUFFIX]),
        add_product(leaves, leaf, *span[_LEAF]),
        *_wrap_core(unary, _UNARY, only_child, *span[_UNARY]),
        add_product(CORE, left[Rows.LEFT], right[Rows.RIGHT]),
        add_product(WRAPPED_CORE, CORE, _BARE[_BINARY]),
        *_wrap_core(WRAPPED_CORE, _BINARY, CORE),
        *(add_product(binary, core, *span[_BINARY]) for core in WRAPPED_CORE.split(*cores)),
        add_product(names, NAME),
        add_matrix_product(SLOT, STATE, CLOSURE[Rows.LONGEST_CHAIN]),
        add_product(adjacent, children),
        add_product(separated, adjacent[Rows.PREFIX], separator),
        add_product(separated, separated[Rows.PREFIX], separator),
        *(add_product(*pair) for pair in zip(right.split(*cores), (y, x, y, x), strict=True)),
    )


def _wrap_core(target: View, kind: int, core: View, *factors: View) -> list[Equation]:
    """Wrap a core in at least one word of its node, at a constant cost for each span.

    `trailing` is a core and then words. `leading` is words, a core, and perhaps more words.
    """
    leading = declare_table(f"leading_{kind}", Axis.SPAN, core.column_count)
    trailing = declare_table(f"trailing_{kind}", Axis.SPAN, core.column_count)
    first, last = _WORDS[kind][Rows.FIRST], _WORDS[kind][Rows.LAST]
    return [
        add_product(trailing, core[Rows.PREFIX], last),
        add_product(trailing, trailing[Rows.PREFIX], last),
        add_product(leading, first, leading[Rows.SUFFIX]),
        add_product(leading, first, core[Rows.SUFFIX], _BEFORE[kind]),
        add_product(leading, first, trailing[Rows.SUFFIX], _BOTH[kind]),
        add_product(target, leading, *factors),
        add_product(target, trailing, _AFTER[kind], *factors),
    ]
