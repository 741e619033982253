"""Stopping when the development score no longer improves, and restoring the best weights."""

import logging
from collections.abc import Sequence

import torch

from xlsp.datasets.corpus import Example
from xlsp.evaluation.metrics import Execute, compute_metrics, predict_examples
from xlsp.parser import Parser
from xlsp.serialization.storage import Model

log = logging.getLogger(__name__)


class EarlyStopping:
    """Its `state` is updated in place, so a checkpoint can save and restore it with a trainer's."""

    def __init__(
        self, model: Model, dev: Sequence[Example], execute: Execute | None, max_stale_epochs: int
    ) -> None:
        self.model, self.dev, self.execute = model, dev, execute
        self.max_stale_epochs = max_stale_epochs
        self.best_epoch = torch.zeros((), dtype=torch.int64)  # counted from 1
        self.best_score = torch.zeros(2, dtype=torch.float64)
        self.best_weights = {k: x.clone() for k, x in model.scorer.get_trained_tensors().items()}
        tensors = {"epoch": self.best_epoch, "score": self.best_score, **self.best_weights}
        self.state = {f"best.{name}": tensor for name, tensor in tensors.items()}

    def should_stop(self, finished_epochs: int) -> bool:
        return finished_epochs - int(self.best_epoch) >= self.max_stale_epochs

    def evaluate_epoch(self, epoch: int) -> None:
        """The probability of the correct forms breaks ties: a small set reaches its highest
        accuracy while the model is still too uncertain to answer."""
        records = predict_examples(Parser(self.model), self.dev, self.execute)
        probability = sum(record["probability"] for record in records if record["correct"])
        score = [compute_metrics(records)["accuracy"], probability]
        if score >= self.best_score.tolist():
            self.best_epoch.fill_(epoch)
            self.best_score.copy_(self.best_score.new_tensor(score))
            for name, tensor in self.model.scorer.get_trained_tensors().items():
                self.best_weights[name].copy_(tensor)

    def restore_best_weights(self) -> None:
        for name, tensor in self.model.scorer.get_trained_tensors().items():
            tensor.copy_(self.best_weights[name])
        log.info(
            "Early stopping keeps epoch %d. The dev split selected it, so its score is optimistic",
            int(self.best_epoch),
        )
