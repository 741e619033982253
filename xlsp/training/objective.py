"""The training loss (equation 6) and its gradient."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import torch
from jaxtyping import Float, Int
from numpy import ndarray
from torch import Tensor
from torch.nn.functional import pad

from xlsp.chart.distribution import HybridTreeCRF
from xlsp.chart.forms import FormBatch, collect_states
from xlsp.chart.potentials import Potentials
from xlsp.errors import XlspError
from xlsp.scorers.base import Scorer
from xlsp.scorers.batch import Batch, split_batches
from xlsp.settings import RegularizationSettings
from xlsp.training.prepare import EncodedExample


class Objective:
    """The summed -log P(form | sentence) of some examples, batched once for repeated evaluation."""

    def __init__(
        self,
        scorer: Scorer,
        examples: Sequence[EncodedExample],
        dropout: RegularizationSettings | None = None,
        margins: Float[Tensor, " state"] | None = None,
        states: Int[ndarray, "example state"] | None = None,
    ) -> None:
        """With `states`, each example has a grammar of its own."""
        self.scorer, self.margins, self.chunks = scorer, margins, []
        is_gpu = scorer.device.type == "cuda"
        all_sentences = [example.sentence for example in examples]
        state_count = None if states is None else states.shape[1]
        for chunk in split_batches(all_sentences, scorer.shape, state_count, is_gpu):
            sentences, forms = zip(*(examples[i] for i in chunk), strict=True)
            own = None if states is None else states[chunk]
            batch = Batch(scorer.vocabulary, sentences, scorer.device, dropout, own)
            batch.has_sparse_gradients = not is_gpu
            self.chunks.append((batch, FormBatch(batch.shape, batch.spans, forms, states=own)))

    def accumulate_gradients(self, weight: float = 1.0, joint: bool = False) -> Float[Tensor, ""]:
        """Add `weight` times the loss's gradient to the parameters' `.grad`, and return the loss,
        without waiting for the device.

        The loss of a `joint` model, whose scores are log-probabilities already, has no log Z.
        """
        losses = []
        for parameter in self.scorer.trained_parameters:
            if parameter.grad is None:
                parameter.grad = torch.zeros_like(parameter)
        for batch, forms in self.chunks:
            potentials = self._subtract_margins(self.scorer(batch))
            if joint:
                loss = -forms.compute_log_sums(potentials).sum()
            else:
                crf = HybridTreeCRF.from_potentials(potentials)
                loss = -crf.log_prob(forms).sum(dtype=torch.float64)
            (weight * loss).backward()
            losses.append(loss.detach())
        return torch.stack(losses).sum()

    def _subtract_margins(self, potentials: Potentials) -> Potentials:
        if (margins := self.margins) is None:
            return potentials
        if potentials.states is not None:
            margins = margins[potentials.spans.to_tensor(potentials.states)]
        transition = potentials.rules.transition - margins[..., None]
        return potentials._replace(rules=replace(potentials.rules, transition=transition))


def compute_rarity_margins(
    scorer: Scorer, examples: Sequence[EncodedExample], scale: float
) -> Float[Tensor, " state"]:
    """What training, but not parsing, subtracts from each unit's score.

    A model learns how rare a rare unit is far better than what its words are. With a margin, the
    unit's scores must compensate. A unit that no example has is excluded from training,
    where it could only learn never to appear.
    """
    states = [x for gold in collect_states(example.forms for example in examples) for x in gold]
    counts = torch.tensor(states, device=scorer.device).bincount(minlength=scorer.shape.states)
    counts = counts[: scorer.shape.units]
    return pad((scale / counts.sqrt()).where(counts > 0, math.inf), (0, scorer.shape.names))


@contextmanager
def limit_threads(thread_count: int) -> Iterator[None]:
    """For torch's operations and for the chart's kernels."""
    before = torch.get_num_threads()
    torch.set_num_threads(thread_count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def require_finite(name: str, value: float) -> float:
    if not math.isfinite(value):
        raise XlspError(f"training diverged: {name} is {value}. Lower optim.lr or optim.table_lr")
    return value
