"""The beam search down each chart, while it is in cache. It allocates nothing, so it runs on CUDA.

A hypothesis grows from the root, a node at a time, and the chart gives the exact inside score of
every choice. So on a chart of maxima a beam of k finds exactly the k best trees, and on a chart of
sums a greedy search with Gumbel noise draws an exact sample. To find the best forms, hypotheses
with the same nodes are ranked by their sum, and are merged when they have the same open slots.
"""

import math
from typing import Any, NamedTuple

from jaxtyping import Float
from numpy import ndarray

from xlsp.chart.compiler import compile_helper
from xlsp.chart.kernels.choices import (
    CHOOSE_CORE,
    DONE,
    FILL,
    LOCATE_CORE,
    SPLIT_CORE,
    Chart,
    add_weights,
    convert_score,
    convert_weight,
    list_fillers,
    list_layouts,
    locate_span,
    sum_slot,
    view_chart,
)
from xlsp.chart.kernels.inside import fill_chart
from xlsp.chart.kernels.primitives import split_cells, synchronize_threads
from xlsp.chart.kernels.program import Program
from xlsp.chart.kernels.search_memory import (
    IS_FULL,
    NODE_COUNT,
    OPEN_SLOT_COUNT,
    OUTPUT_NODE_COUNT,
    RANDOM_STATE,
    TREE_COUNT,
    SearchMemory,
)
from xlsp.chart.kernels.tasks import Scores, Task, read_item
from xlsp.chart.kernels.workspace import LOG, MAX, REAL, Workspace, add_logs

PRIME = 1_000_000_007  # for hashes
WAIT = -1  # the choice of a hypothesis whose action is not the current one


class Search(NamedTuple):
    """A `Beam`'s fields or, with a `sample_count`, those of a greedy one."""

    width: int
    margin: float
    alignments: int
    sample_count: int
    seed: int


def search_items(
    worker: int,
    worker_count: int,
    program: Program,
    workspace: Workspace,
    task: Task,
    scores: Scores,
    search: Search,
    memory: SearchMemory,
    log_totals: Float[ndarray, " item"],
) -> None:
    """Set `log_totals` for this worker's items, and add their trees to `memory`."""
    for index in range(worker, len(task.items), worker_count):
        item, semiring = read_item(task, index), MAX if task.maximize else REAL
        while True:
            log_total = fill_chart(program, workspace, task, item, scores, semiring, 0.0)[0]
            if semiring != REAL or not math.isnan(log_total):
                break
            semiring = LOG
        for _ in split_cells(1):
            log_totals[index], chart = log_total, view_chart(workspace, item, semiring)
            memory.counts[RANDOM_STATE] = search.seed + index * PRIME
            for _sample in range(max(search.sample_count, 1) if math.isfinite(log_total) else 0):
                _search_chart(chart, search, memory, index)
        synchronize_threads()


@compile_helper(_nrt=False)
def _search_chart(chart: Chart, search: Search, memory: SearchMemory, item_index: int) -> None:
    counts, root = memory.counts, memory.hypotheses[0]
    counts[OPEN_SLOT_COUNT] = counts[NODE_COUNT] = 1  # index 0 ends a linked list
    memory.open_slots[0]["key"] = 0
    root_slot = chart.unary + 2 * chart.binary
    root["open_slot"] = _push_slot(memory, 0, chart.length, root_slot, chart.chain, 0)
    root["score"], root["action"], root["node"], root["form"] = 0.0, FILL, 0, 0
    hypothesis_count, action = 1, FILL
    while action != DONE and not counts[IS_FULL]:
        move_count = _list_moves(chart, search, memory, action, hypothesis_count)
        hypothesis_count = _select_hypotheses(chart, search, memory, move_count)
        action = DONE  # all take their nodes in step, so that they can be merged
        for index in range(hypothesis_count):
            action = min(action, memory.hypotheses[index]["action"])

    for index in range(hypothesis_count):
        node = memory.hypotheses[index]["node"]
        while node and counts[OUTPUT_NODE_COUNT] < len(memory.output_nodes):
            memory.output_nodes[counts[OUTPUT_NODE_COUNT]] = memory.nodes[node]
            node = memory.nodes[node]["previous"]
            counts[OUTPUT_NODE_COUNT] += 1
        if node or counts[TREE_COUNT] == len(memory.trees):
            counts[IS_FULL] = 1
            return
        tree = memory.trees[counts[TREE_COUNT]]
        tree["item"], tree["end"] = item_index, counts[OUTPUT_NODE_COUNT]
        tree["score"] = min(memory.hypotheses[index]["score"], 0.0)
        counts[TREE_COUNT] += 1


@compile_helper(_nrt=False)
def _list_moves(
    chart: Chart, search: Search, memory: SearchMemory, action: int, hypothesis_count: int
) -> int:
    """Put what the hypotheses can do next into the heap, and return its size."""
    choices, moves, is_noisy = memory.choices, memory.moves, search.sample_count > 0
    margin = search.margin + math.log(float(max(search.alignments, 1)))
    ratio, move_count, floor = (
        convert_score(chart, -math.inf if is_noisy else -margin),
        0,
        -math.inf,
    )
    for parent in range(hypothesis_count):
        hypothesis, one = memory.hypotheses[parent], convert_score(chart, 0.0)
        slot = memory.open_slots[hypothesis["open_slot"]]
        span, column = locate_span(chart, slot["start"], slot["end"]), slot["column"]
        total, count = one, 1
        if hypothesis["action"] != action:
            choices[0]["weight"], choices[0]["a"] = one, WAIT
        elif action == FILL:
            total = sum_slot(chart, span, column, slot["chain"])
        else:
            count = list_layouts(chart, action, slot["start"], slot["end"], column, choices)
            total = choices[0]["weight"]
            for index in range(1, count):
                total = add_weights(chart, total, choices[index]["weight"])
        offset = hypothesis["score"] - convert_weight(chart, total)
        threshold = convert_score(chart, -math.inf if is_noisy else floor - offset)
        if hypothesis["action"] == action == FILL:
            count = list_fillers(chart, span, column, slot["chain"], threshold, ratio, choices)
        if move_count + count > len(moves):
            memory.counts[IS_FULL] = 1
            return 0
        for index in range(count):
            choice, move = choices[index], moves[move_count]
            if choice["weight"] > threshold:
                rank = score = offset + convert_weight(chart, choice["weight"])
                if is_noisy:
                    rank -= math.log(-math.log(_draw_uniform(memory.counts)))
                if rank >= floor:
                    move["rank"], move["score"], move["parent"] = rank, score, parent
                    move["a"], move["b"] = choice["a"], choice["b"]
                    floor, move_count = max(floor, rank - margin), move_count + 1
    size = 0
    for index in range(move_count):
        if moves[index]["rank"] >= floor:
            memory.heap[size], size = index, size + 1
    for position in range(size // 2 - 1, -1, -1):
        _sift_down(memory, position, size)
    return size


@compile_helper(_nrt=False)
def _select_hypotheses(chart: Chart, search: Search, memory: SearchMemory, heap_size: int) -> int:
    """Replace the hypotheses by those that the best moves lead to, and return their count.

    They are collected in groups: one for each form or, without `alignments`, for each hypothesis.
    """
    groups, members, group_size = memory.groups, memory.members, max(search.alignments, 1)
    new, group_count = members[len(members) - 1], 0
    min_score = -math.inf  # once the beam is full, far worse moves add little to any of its forms
    while heap_size and (search.alignments or group_count < search.width):
        move, heap_size = memory.moves[memory.heap[0]], heap_size - 1
        if move["score"] <= min_score:
            break
        memory.heap[0] = memory.heap[heap_size]
        _sift_down(memory, 0, heap_size)
        if memory.counts[OPEN_SLOT_COUNT] + memory.counts[NODE_COUNT] + 2 > len(memory.nodes):
            memory.counts[IS_FULL] = 1
            return 0
        members[len(members) - 1] = memory.hypotheses[move["parent"]]
        new["score"] = move["score"]
        if move["a"] != WAIT:
            _apply_choice(chart, memory, new, move["a"], move["b"])

        index = 0 if search.alignments else group_count
        while index < group_count and groups[index]["form"] != new["form"]:
            index += 1
        if index == search.width:
            min_score = max(min_score, new["score"] - math.log(float(group_size)))
            continue
        group, first = groups[index], index * group_size
        if index == group_count:
            group["form"], group["score"], group["size"] = new["form"], -math.inf, 0
            group_count += 1
        group["score"] = add_logs(group["score"], new["score"])
        member, key = first, memory.open_slots[new["open_slot"]]["key"]
        while member < first + group["size"] and (
            members[member]["action"] != new["action"]
            or memory.open_slots[members[member]["open_slot"]]["key"] != key
        ):
            member += 1
        if member < first + group["size"]:
            members[member]["score"] = add_logs(members[member]["score"], new["score"])
        elif group["size"] < group_size:
            members[member] = new
            group["size"] += 1

    count, floor = 0, -math.inf
    for index in range(group_count if search.alignments else 0):
        floor = max(floor, groups[index]["score"] - search.margin)
    for index in range(group_count):
        for member in range(groups[index]["size"] if groups[index]["score"] >= floor else 0):
            memory.hypotheses[count], count = members[index * group_size + member], count + 1
    return count


@compile_helper(_nrt=False)
def _apply_choice(chart: Chart, memory: SearchMemory, hypothesis: Any, a: int, b: int) -> None:
    slot, action, simple = (
        memory.open_slots[hypothesis["open_slot"]],
        hypothesis["action"],
        chart.simple,
    )
    start, end, column = slot["start"], slot["end"], slot["column"]
    chain, tail = slot["chain"], slot["tail"]
    if action == FILL:
        node = memory.nodes[memory.counts[NODE_COUNT]]
        node["state"], node["start"], node["end"] = a, start, end
        node["previous"], hypothesis["node"] = hypothesis["node"], memory.counts[NODE_COUNT]
        memory.counts[NODE_COUNT] += 1
        is_name = a >= simple + chart.binary  # a name over another span is another form
        position = (start * 1_009 + end) * 100_003 if is_name else 0
        hypothesis["form"] = hypothesis["form"] * PRIME + a + 1 + position
        if is_name or chart.unary <= a < simple:
            hypothesis["action"], hypothesis["open_slot"] = FILL if tail else DONE, tail
            return
        column, chain = a, chain - 1 if b else chart.chain
        action = FILL if b else LOCATE_CORE if a < simple else CHOOSE_CORE
    elif action == CHOOSE_CORE:
        column, action = a, LOCATE_CORE
    elif action == LOCATE_CORE:
        start, end, action = a, b, FILL if column < simple else SPLIT_CORE
    else:
        is_inverted = (column - simple) // chart.binary % 2 == 1
        x, y = ((b, end), (start, a)) if is_inverted else ((start, a), (b, end))
        (start, end), column, action = x, chart.unary + (column - simple) % chart.binary, FILL
        tail = _push_slot(memory, y[0], y[1], column + chart.binary, chain, tail)
    hypothesis["action"] = action
    hypothesis["open_slot"] = _push_slot(memory, start, end, column, chain, tail)


@compile_helper(_nrt=False)
def _push_slot(
    memory: SearchMemory, start: int, end: int, column: int, chain: int, tail: int
) -> int:
    index: int = memory.counts[OPEN_SLOT_COUNT]
    slot, key = memory.open_slots[index], memory.open_slots[tail]["key"]
    slot["start"], slot["end"], slot["column"] = start, end, column
    slot["chain"], slot["tail"] = chain, tail
    slot["key"] = (((key * PRIME + start) * PRIME + end) * PRIME + column) * PRIME + chain
    memory.counts[OPEN_SLOT_COUNT] += 1
    return index


@compile_helper(_nrt=False, forceinline=True)
def _sift_down(memory: SearchMemory, position: int, size: int) -> None:
    heap, moves = memory.heap, memory.moves
    while 2 * position + 1 < size:
        child = 2 * position + 1
        if child + 1 < size and _precedes(moves, heap[child + 1], heap[child]):
            child += 1
        if not _precedes(moves, heap[child], heap[position]):
            break
        heap[position], heap[child], position = heap[child], heap[position], child


@compile_helper(_nrt=False, forceinline=True)
def _precedes(moves: ndarray, first: int, second: int) -> bool:
    a, b = moves[first]["rank"], moves[second]["rank"]
    is_first: bool = (a > b) | ((a == b) & (first < second))
    return is_first


@compile_helper(_nrt=False)
def _draw_uniform(counts: ndarray) -> float:
    """In (0, 1), by SplitMix64."""
    counts[RANDOM_STATE] += -0x61C8864680B583EB
    x: int = counts[RANDOM_STATE]
    x = (x ^ (x >> 30 & (1 << 34) - 1)) * -0x40A7B892E31B1A47
    x = (x ^ (x >> 27 & (1 << 37) - 1)) * -0x6B2FB644ECCEEE15
    return ((x >> 12 & (1 << 52) - 1) + 0.5) / (1 << 52)
