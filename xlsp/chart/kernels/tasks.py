"""What a kernel is given: the scores, and the items whose charts it fills."""

from typing import NamedTuple

from jaxtyping import Float, Int
from numpy import ndarray

from xlsp.chart import items as i
from xlsp.chart.compiler import compile_helper


class Scores(NamedTuple):
    """The potentials, or their gradients. Shared rules have one gradient for each worker."""

    pattern: Float[ndarray, "grammar unit pattern"]
    transition: Float[ndarray, "grammar state slot"]
    emission: Float[ndarray, "token unit"]
    name: Float[ndarray, "span name"]
    span: Float[ndarray, "span unit"]  # perhaps with no rows


class Task(NamedTuple):
    items: Int[ndarray, "item field"]
    records: Int[ndarray, " cell"]
    span_rows: Int[ndarray, " span"]
    shape: tuple[int, int, int, int]
    chain: int
    maximize: bool  # search the chart of the best hybrid trees' scores, and not that of sums


class Item(NamedTuple):
    sentence: int
    length: int
    token_offset: int
    span_offset: int
    nodes: int  # the offset of a tree's nodes in `records`, or WHOLE_GRAMMAR
    name_span_count: int
    owners: int  # likewise, of its tokens' owners; 0 for none
    unary: int
    leaves: int
    binary: int
    names: int
    chain: int


@compile_helper(_nrt=False)
def read_item(task: Task, index: int) -> Item:
    fields, records = task.items[index], task.records
    record, (unary, leaves, binary, names), chain = fields[i.RECORD], task.shape, task.chain
    nodes, name_span_count, owners = record, 0, 0
    if record != i.WHOLE_GRAMMAR:
        unary, leaves = records[record], records[record + 1]
        binary, names = records[record + 2], records[record + 3]
        nodes, name_span_count = record + i.FIRST_NODE, records[record + i.NAME_SPAN_COUNT]
        if records[record + i.HAS_OWNERS]:
            owners = nodes + i.NODE_FIELDS * (unary + leaves + binary + names) + 3 * name_span_count
        chain = min(chain, unary)
    return Item(
        fields[i.SENTENCE], fields[i.LENGTH], fields[i.TOKEN_OFFSET], fields[i.SPAN_OFFSET],
        nodes, name_span_count, owners, unary, leaves, binary, names, chain,
    )  # fmt: skip


@compile_helper()
def get_dimensions(item: Item) -> tuple[int, ...]:
    """In the order of `equations.Dimensions`."""
    states, n = item.unary + item.leaves + item.binary + item.names, item.length
    return 1, item.unary, item.leaves, item.binary, item.names, n, n * n, item.chain * states
