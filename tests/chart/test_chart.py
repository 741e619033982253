"""Every quantity of the chart, against enumeration."""

import math
from collections import Counter, defaultdict

import numpy as np
import pytest
import torch
from enumeration import random_problem
from scipy.special import logsumexp
from scipy.stats import chisquare

from xlsp.chart.distribution import HybridTreeCRF
from xlsp.chart.forest import Beam

SEEDS = range(60)


def compute_log_total(trees):
    return logsumexp([score for *_, score in trees]) if trees else -math.inf


def approx(expected, dtype=torch.float64):
    return pytest.approx(expected, abs=1e-9 if dtype == torch.float64 else 1e-4, rel=1e-6)


@pytest.fixture(scope="module", params=SEEDS)
def case(request):
    problem = random_problem(request.param)
    return problem, [problem.trees(sentence) for sentence in range(len(problem.lengths))]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_log_partition_and_its_gradients(case, dtype):
    problem, forests = case
    arguments = problem.arguments(dtype)
    tables = {key: arguments[key].clone().requires_grad_() for key in problem.scores}
    log_z = HybridTreeCRF(**arguments | tables).log_partition
    assert log_z.tolist() == approx([compute_log_total(trees) for trees in forests], dtype)

    expected = {key: torch.zeros_like(table) for key, table in problem.scores.items()}
    for trees in forests:
        total = compute_log_total(trees)
        for _, uses, score in trees:
            for table, index in uses:
                expected[table][index] += math.exp(score - total)
    gradients = torch.autograd.grad(log_z.sum(), list(tables.values()), materialize_grads=True)
    for key, gradient in zip(tables, gradients, strict=True):
        assert gradient.flatten().tolist() == approx(expected[key].flatten().tolist(), dtype)


def test_recognition_count_and_entropy(case):
    problem, forests = case
    crf = HybridTreeCRF(**problem.arguments())
    assert crf.recognized.tolist() == [bool(trees) for trees in forests]
    assert crf.count.tolist() == [len(trees) for trees in forests]
    logs = [
        np.array([score for *_, score in trees]) - compute_log_total(trees) for trees in forests
    ]
    assert crf.entropy().tolist() == approx([-(np.exp(log) * log).sum() for log in logs])


def test_marginals(case):
    problem, forests = case
    with torch.inference_mode():
        found = HybridTreeCRF(**problem.arguments()).marginals
    word, span = torch.zeros_like(found.word), torch.zeros_like(found.span)
    for sentence, trees in enumerate(forests):
        total = compute_log_total(trees)
        for nodes, uses, score in trees:
            for state, start, end in nodes:
                span[sentence, start, end - 1, state] += math.exp(score - total)
            for index in (index for table, index in uses if table == "emission"):
                word[index] += math.exp(score - total)
    torch.testing.assert_close(found.word, word)
    torch.testing.assert_close(found.span, span)


def test_best_trees(case):
    problem, forests = case
    crf = HybridTreeCRF(**problem.arguments())
    for trees, best, top in zip(forests, crf.argmax, crf.topk(7), strict=True):
        total = compute_log_total(trees)
        log_probs = {nodes: score - total for nodes, _, score in trees}
        expected = sorted(log_probs.values(), reverse=True)[:7]
        assert [log_probs[tuple(tree.nodes)] for tree in top] == approx(expected)
        assert [tree.log_prob for tree in top] == approx(expected)
        assert len({tuple(tree.nodes) for tree in top}) == len(top)
        assert ([log_probs[tuple(best.nodes)]] if best else []) == approx(expected[:1])


def test_a_beam_of_forms_sums_their_alignments(case):
    problem, forests = case
    crf, units = HybridTreeCRF(**problem.arguments()), len(problem.arity)

    def sum_by_form(trees):
        """By form, in which a name's span counts."""
        found = defaultdict(list)
        for nodes, score in trees:
            found[tuple(x if x[0] >= units else x[0] for x in nodes)].append(score)
        return {form: logsumexp(scores) for form, scores in found.items()}

    for sentence, trees in enumerate(forests):
        total = compute_log_total(trees)
        expected = sum_by_form((nodes, score - total) for nodes, _, score in trees)
        beams = (Beam(10_000, margin, 1_000) for margin in (math.inf, 4.0))
        whole, narrow = (
            sum_by_form(found) for [found] in (crf.search(beam, [sentence]) for beam in beams)
        )
        assert whole == approx(expected)
        assert narrow.keys() >= {form for form, share in expected.items() if share > -3}
        assert all(share < expected[form] + 1e-9 for form, share in narrow.items())


@pytest.mark.parametrize(("dtype", "gradients"), [(torch.float32, True), (torch.float64, False)])
def test_form_probabilities_sum_over_alignments(case, dtype, gradients):
    problem, forests = case
    by_form = [defaultdict(list) for _ in forests]
    for forms, trees in zip(by_form, forests, strict=True):
        for tree in trees:
            forms[tuple(state for state, _, _ in tree[0])].append(tree)
    known = sorted({form for forms in by_form for form in forms})
    crf = HybridTreeCRF(**problem.arguments(dtype))
    rng = np.random.default_rng(0)
    for _ in range(4 if known else 0):
        chosen = [known[i] for i in rng.integers(len(known), size=len(forests))]
        expected = [
            compute_log_total(forms[form]) - compute_log_total(trees) if trees else -math.inf
            for form, forms, trees in zip(chosen, by_form, forests, strict=True)
        ]
        with torch.set_grad_enabled(gradients):
            assert crf.log_prob(chosen).tolist() == approx(expected, dtype)


def test_a_batch_gives_what_its_sentences_give_alone(case):
    problem, _ = case
    arguments = problem.arguments(torch.float32)
    together = HybridTreeCRF(**arguments)
    ranks = {"pattern": 2, "transition": 3, "root": 1}
    shared = {key for key, rank in ranks.items() if arguments[key].dim() == rank}
    for i, length in enumerate(problem.lengths):
        own = {key: arguments[key][i : i + 1] for key in problem.scores.keys() - shared}
        alone = HybridTreeCRF(**arguments | own | {"lengths": [length]})
        torch.testing.assert_close(alone.log_partition[0], together.log_partition[i])
        torch.testing.assert_close(alone.max[0], together.max[i])


@pytest.mark.parametrize("seed", range(12))
def test_samples_come_at_their_probabilities(seed):
    problem, draws = random_problem(seed, scale=1), 20_000
    torch.manual_seed(seed)
    for sentence, samples in enumerate(HybridTreeCRF(**problem.arguments()).sample(draws)):
        trees = problem.trees(sentence)
        total = compute_log_total(trees)
        assert len(samples) == (draws if trees else 0)
        log_probs = {nodes: score - total for nodes, _, score in trees}
        assert all(s.log_prob == approx(log_probs[tuple(s.nodes)]) for s in samples[:50])
        if len(trees) > 1:
            seen = Counter(tuple(sample.nodes) for sample in samples)
            cells = np.array([(seen[nodes], draws * math.exp(p)) for nodes, p in log_probs.items()])
            bins = np.array([part.sum(0) for part in np.array_split(cells, min(len(cells), 30))])
            assert chisquare(*bins.T).pvalue > 1e-4


def test_a_cold_relaxed_sample_is_one_of_the_trees():
    problem = random_problem(3, scale=1)
    torch.manual_seed(0)
    relaxed = HybridTreeCRF(**problem.arguments()).rsample(temperature=1e-4).span
    torch.testing.assert_close(relaxed, relaxed.round(), atol=1e-6, rtol=0)
    for sentence, counts in enumerate(relaxed.round().long()):
        nodes = [
            (s, i, j + 1) for i, j, s in counts.nonzero().tolist() for _ in range(counts[i, j, s])
        ]
        assert sorted(nodes) in [sorted(tree[0]) for tree in problem.trees(sentence)]


@pytest.mark.parametrize("quantity", ["relaxed", "entropy"])
def test_gradients_of_gradients_match_finite_differences(quantity):
    arguments = random_problem(3, scale=1).arguments()

    def function(emission):
        torch.manual_seed(0)
        crf = HybridTreeCRF(**arguments | {"emission": emission})
        return crf.rsample(0.7).word if quantity == "relaxed" else crf.entropy()

    emission = arguments["emission"].nan_to_num(neginf=-1).requires_grad_()
    with torch.enable_grad():
        assert torch.autograd.gradcheck(function, emission, fast_mode=True)


def test_second_derivatives_of_form_probabilities_match_finite_differences():
    arguments = random_problem(3, scale=1).arguments()
    emission = arguments["emission"].nan_to_num(neginf=-1).requires_grad_()
    best = HybridTreeCRF(**arguments | {"emission": emission}).argmax
    forms = [[node[0] for node in tree.nodes] for tree in best]

    def compute_log_prob(emission):
        return HybridTreeCRF(**arguments | {"emission": emission}).log_prob(forms)

    with torch.enable_grad():
        assert torch.autograd.gradcheck(compute_log_prob, emission, fast_mode=True)
        assert torch.autograd.gradgradcheck(compute_log_prob, emission, fast_mode=True)


def test_pruned_spans_are_spans_with_no_score(case):
    problem, forests = case
    crf = HybridTreeCRF(**problem.arguments(), keep=lambda start, end, _: end - start != 2)
    kept = [[x for x in trees if all(j - i != 2 for _, i, j in x[0])] for trees in forests]
    assert crf.log_partition.tolist() == approx(list(map(compute_log_total, kept)))
    assert crf.count.tolist() == list(map(len, kept))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_log_probabilities_are_never_positive(dtype):
    """A grammar of one leaf has one form and one tree, whose probability is 1 but for rounding."""
    torch.manual_seed(0)
    emission, rules = 9 * torch.randn(200, 7, 1, dtype=dtype), torch.randn(19, dtype=dtype)
    crf = HybridTreeCRF([0], emission, rules[None, :16], rules[16:18].view(1, 2, 1), rules[18:])
    trees = [*crf.argmax, *(tree for found in crf.sample() + crf.search() for tree in found)]
    for log_prob in crf.log_prob([[0]] * 200).tolist() + [tree.log_prob for tree in trees]:
        assert -1e-6 < log_prob <= 0


def test_the_crf_is_a_torch_distribution():
    problem = random_problem(3, scale=1)
    crf = HybridTreeCRF(**problem.arguments())
    assert isinstance(crf, torch.distributions.Distribution)
    assert crf.batch_shape == (len(problem.lengths),)
    assert len(crf.sample(torch.Size([4]))[0]) == 4
    torch.testing.assert_close(crf.perplexity(), crf.entropy().exp())


def test_states_that_are_no_tree_are_rejected():
    crf = HybridTreeCRF([1, 0], *map(torch.zeros, [(1, 3, 2), (2, 16), (2, 2, 2), (2,)]))
    for states in ([0], [1, 1], []):
        with pytest.raises(ValueError, match="not a tree"):
            crf.log_prob([states])


def test_misshapen_arguments_are_named():
    arguments = random_problem(3).arguments()
    with pytest.raises(ValueError, match="root must have shape"):
        HybridTreeCRF(**arguments | {"root": torch.zeros(99)})
    with pytest.raises(ValueError, match="lengths"):
        HybridTreeCRF(**arguments | {"lengths": [0] * len(arguments["lengths"])})


@pytest.mark.parametrize("score", [-6.0, 6.0])
def test_a_long_form_beyond_the_range_of_float64_is_rescaled(score):
    """A chain of 80 nodes over 80 words, each with a word before its child, has one hybrid tree."""
    pattern = torch.full((2, 16), -math.inf)
    pattern[0, 1] = pattern[1, 0] = 0
    transition = torch.tensor([score, 0.0]).expand(2, 2, 2)
    crf = HybridTreeCRF([1, 0], torch.zeros(1, 80, 2), pattern, transition, torch.zeros(2))
    log_z = logsumexp([0, *(math.log(math.comb(79, k)) + score * (k - 1) for k in range(1, 80))])
    assert crf.log_prob([[0] * 79 + [1]]).item() == pytest.approx(78 * score - log_z, abs=1e-2)
