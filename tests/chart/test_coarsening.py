"""Merged tokens, against the whole chart with the spans that split one pruned."""

import math

import numpy as np
import pytest
import torch
from kernel_cases import build_potentials

from xlsp.chart.coarsening import CoarseBatch
from xlsp.chart.distribution import HybridTreeCRF
from xlsp.chart.items import FormGrammar
from xlsp.chart.potentials import Shape


@pytest.mark.parametrize("seed", range(4))
def test_the_coarse_chart_has_exactly_the_trees_that_split_no_merged_token(seed):
    potentials = build_potentials(Shape(3, 2, 2, 1), [9, 3, 7], seed).map_scores(torch.detach)
    spans, name_row = potentials.spans, potentials.spans.get_rows(0, 2, 4)
    potentials.name.fill_(-math.inf)[name_row] = 3
    coarse = CoarseBatch(potentials, 4)
    assert [len(x) - 1 for x in coarse.boundaries] == [4, 3, 4]
    assert {0, 2, 4, 9} < set(coarse.boundaries[0])

    cells = zip(spans.sentence, spans.start.tolist(), spans.width.tolist(), strict=True)
    is_kept = torch.tensor([np.isin([i, i + n], coarse.boundaries[x]).all() for x, i, n in cells])
    span = potentials.span.where(is_kept[:, None], -math.inf)
    whole = HybridTreeCRF.from_potentials(potentials._replace(span=span))
    crf = HybridTreeCRF.from_potentials(coarse.potentials)
    torch.testing.assert_close(crf.log_partition, whole.log_partition)

    trees = [coarse.expand_tree(index, tree) for index, tree in enumerate(crf.argmax)]
    assert [tree.nodes for tree in trees] == [tree.nodes for tree in whole.argmax]
    forms = [
        FormGrammar(
            [x for x, _, _ in nodes], [(k, *x[1:]) for k, x in enumerate(nodes) if x[0] == 7]
        )
        for nodes, _ in trees
    ]
    contracted = [next(coarse.contract_trees(i, [form])) for i, form in enumerate(forms)]
    torch.testing.assert_close(crf.log_prob(contracted), whole.log_prob(forms))


def test_the_words_that_prefer_one_unit_are_merged_and_keep_one_owner():
    potentials = build_potentials(Shape(1, 2, 0, 0), [5], spanned=False)
    coarse = CoarseBatch(potentials._replace(emission=5 * torch.eye(3)[[0, 0, 1, 1, 1]]), 2)
    assert coarse.boundaries[0].tolist() == [0, 2, 5]
    forms = [FormGrammar([0, 1], (), [(1, x) for x in range(start, 5)]) for start in (2, 3)]
    assert list(coarse.contract_trees(0, forms)) == [FormGrammar([0, 1], [], [(1, 1)])]
