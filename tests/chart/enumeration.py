"""Hybrid trees by brute force, straight from their definition. It shares no code with the chart."""

import itertools
import math
import random
from dataclasses import dataclass

import torch

PATTERNS = {
    0: ["W"],
    1: [wrap.format("X") for wrap in ("{}", "W{}", "{}W", "W{}W")],
    2: [
        wrap.format(core)
        for core in ("XY", "YX", "XWY", "YWX")
        for wrap in ("{}", "W{}", "{}W", "W{}W")
    ],
}
ARITIES = [[1, 0], [0, 2], [2, 0, 1], [1, 1, 0], [0], [1], [2, 1], [2, 2, 0]]


@dataclass
class Problem:
    arity: list
    lengths: list
    chain: int
    scores: dict

    def arguments(self, dtype=torch.float64):
        scores = {key: table.to(dtype) for key, table in self.scores.items()}
        return {"arity": self.arity, "lengths": self.lengths, "chain": self.chain, **scores}

    def trees(self, sentence):
        """Every hybrid tree's nodes, the scores that it uses, and its total score."""
        found = []
        for nodes, uses in self._fill(sentence, ("root",), 0, self.lengths[sentence], self.chain):
            found.append((nodes, uses, math.fsum(self._score(*use) for use in uses)))
        return found

    def _score(self, table, index):
        return self.scores[table][index].item()

    def _use(self, sentence, table, *index):
        batched = self.scores[table].dim() > len(index)
        return table, (sentence, *index) if batched else index

    def _fill(self, sentence, slot, start, end, chain):
        for state in range(self.scores["root"].shape[-1]):
            edge = self._use(sentence, *slot, state)
            if self._score(*edge) > -math.inf:
                for nodes, uses in self._node(sentence, state, start, end, chain):
                    if all(self._score(*use) > -math.inf for use in uses):
                        yield ((state, start, end), *nodes), (edge, *uses)

    def _node(self, sentence, state, start, end, chain):
        if state >= len(self.arity):
            yield (), (self._use(sentence, "name", start, end - 1, state - len(self.arity)),)
            return
        for number, pattern in enumerate(PATTERNS[self.arity[state]]):
            if pattern == "X" and not chain:
                continue
            for cuts in itertools.combinations(range(start + 1, end), len(pattern) - 1):
                parts = list(zip(pattern, itertools.pairwise((start, *cuts, end)), strict=True))
                uses = [self._use(sentence, "pattern", state, number)]
                if pattern != "X" and "span" in self.scores:
                    uses.append(self._use(sentence, "span", start, end - 1, state))
                for word in (i for part, span in parts if part == "W" for i in range(*span)):
                    uses.append(self._use(sentence, "emission", word, state))
                left = chain - 1 if pattern == "X" else self.chain
                children = [
                    list(
                        self._fill(sentence, ("transition", state, side), *dict(parts)[slot], left)
                    )
                    for side, slot in enumerate("XY"[: self.arity[state]])
                ]
                for chosen in itertools.product(*children):
                    yield sum((c[0] for c in chosen), ()), sum((c[1] for c in chosen), tuple(uses))


def random_problem(seed, scale=None):
    """A small grammar and batch, with ties, names, forbidden things and wordless chains."""
    rng, generator = random.Random(seed), torch.Generator().manual_seed(seed)
    arity, names = rng.choice(ARITIES), rng.randrange(3)
    scale, ties = scale or rng.choice([1, 3, 10, 50]), rng.random() < 0.3
    chain = rng.randrange(3)
    longest = 4 if chain * arity.count(1) < 2 and arity.count(2) < 2 else 3
    lengths = [rng.randint(1, longest) for _ in range(rng.randint(1, 3))]
    batch, n, units = len(lengths), max(lengths), len(arity)

    def draw(*shape, forbidden=0.1):
        scores = torch.rand(shape, generator=generator) * 2 - 1
        scores = (scores.round() if ties else scores) * scale
        return scores.masked_fill(torch.rand(shape, generator=generator) < forbidden, -math.inf)

    scores = {
        "emission": draw(batch, n, units, forbidden=0.05),
        "pattern": draw(units, 16),
        "transition": draw(units, 2, units + names, forbidden=0.3),
        "root": draw(units + names),
        "name": draw(batch, n, n, names, forbidden=0.6),
    }
    if rng.random() < 0.4:
        scores["span"] = draw(batch, n, n, units)
    for key in ("pattern", "transition", "root") if rng.random() < 0.3 else ():
        scores[key] = draw(batch, *scores[key].shape)  # each sentence has rules of its own
    return Problem(arity, lengths, chain, {key: table.double() for key, table in scores.items()})
