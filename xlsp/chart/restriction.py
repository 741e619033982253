"""Trees as batched grammars in plain PyTorch, which is what the kernels read off their items."""

import math

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from xlsp.chart import items as i
from xlsp.chart.items import Items
from xlsp.chart.potentials import Potentials, RulePotentials, Shape
from xlsp.chart.spans import PRUNED, Spans

_FORBIDDEN = -1


def restrict_potentials(potentials: Potentials, items: Items) -> Potentials:
    """Potentials with one sentence for each item, whose grammar is the item's tree."""
    if not len(items.records):
        return potentials
    source, rules, fields = potentials.spans, potentials.rules, items.fields
    shapes = [Shape(*items.records[x : x + 4].tolist()) for x in fields[:, i.RECORD]]
    shape, spans = Shape(*np.max(shapes, 0).tolist()), Spans(fields[:, i.LENGTH], source.device)
    sentence, start, width = (
        x.numpy(force=True) for x in (spans.sentence, spans.start, spans.width)
    )
    rows = source.get_rows(fields[sentence, i.SENTENCE], start, start + width)

    # For each cell of the new tables, the row and column of its score.
    states = np.full((len(fields), shape.states), _FORBIDDEN)
    slots = np.full((len(fields), shape.states, shape.slots), _FORBIDDEN)
    tokens = np.full((int(spans.lengths.sum()), shape.units), _FORBIDDEN)
    name_rows = np.full((spans.row_count, shape.names), PRUNED)
    for index, (own, (_, length, token_offset, _, record)) in enumerate(
        zip(shapes, fields, strict=True)
    ):
        name_span_count = items.records[record + i.NAME_SPAN_COUNT]
        sizes = np.cumsum([i.NODE_FIELDS * own.states, 3 * name_span_count, length, own.states])
        nodes, name_spans, owner, is_owner, _ = np.split(
            items.records[record + i.FIRST_NODE :], sizes
        )
        nodes, ranks = nodes.reshape(-1, i.NODE_FIELDS), _pad_indices(own, shape)
        slot = _pad_indices(*((x.unary, x.binary, x.binary, 1) for x in (own, shape)))
        states[index, ranks] = nodes[:, i.STATE]
        slots[index, ranks, slot[nodes[:, i.SLOT]]] = nodes[:, i.GRAMMAR_SLOT]

        token = token_offset + np.arange(length)[:, None]
        if items.records[record + i.HAS_OWNERS]:
            is_free = (owner[:, None] == i.NO_OWNER) & (is_owner[: own.units] == 0)
            token = np.where(is_free | (owner[:, None] == np.arange(own.units)), token, _FORBIDDEN)
        tokens[spans.token_offsets[index] :][:length, ranks[: own.units]] = token
        node, first, end = name_spans.reshape(-1, 3).T
        own_rows = spans.get_rows(index, first, end)
        name_rows[own_rows, ranks[node] - shape.units] = rows[own_rows]

    grammar = fields[:, i.SENTENCE, None] * (rules.pattern.dim() == 3)
    units, names = states[:, : shape.units], states[:, shape.units :] - rules.shape.units
    pattern, transition = (x.flatten(0, -2) for x in (rules.pattern, rules.transition))
    pattern_rows = np.where(units < 0, _FORBIDDEN, grammar * rules.shape.units + units)

    def gather(table: Tensor, rows: ndarray, columns: ndarray) -> Tensor:
        cells = np.where((rows < 0) | (columns < 0), -1, rows * table.shape[1] + columns)
        scores = torch.cat([table.flatten(), table.new_full((1,), -math.inf)])
        return scores[spans.to_tensor(cells)]

    pattern = gather(pattern, pattern_rows[..., None], np.arange(pattern.shape[1]))
    transition = gather(transition, (grammar * rules.shape.states + states)[..., None], slots)
    span = potentials.span
    return Potentials(
        spans,
        RulePotentials(shape, rules.chain, pattern, transition),
        gather(potentials.emission, tokens, units.repeat(spans.lengths, 0)),
        gather(potentials.name, name_rows, names[sentence]),
        None if span is None else gather(span, rows[:, None], units[sentence]),
    )


def _pad_indices(counts: tuple[int, ...], padded_counts: tuple[int, ...]) -> ndarray:
    """Where items that are ordered by kind lie once each kind is padded."""
    starts = np.cumsum(padded_counts) - padded_counts
    return np.concatenate([x + np.arange(n) for x, n in zip(starts, counts, strict=True)])
