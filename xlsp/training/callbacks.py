"""The hooks of the training loop, with a progress bar."""

from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from xlsp.serialization.storage import Model
from xlsp.training.trainers import StepMetrics, Trainer


class ProgressCallback:
    def __init__(self, progress: bool = True) -> None:
        self.progress, self.step = progress, 0

    @contextmanager
    def track_training(self, model: Model, trainer: Trainer) -> Iterator[int]:
        """Surrounds the training loop, and yields its first iteration."""
        self.model, self.trainer = model, trainer
        first_iteration = self.restore_checkpoint()
        with tqdm(
            total=trainer.step_count, initial=self.step, desc="Training", unit="step",
            mininterval=0.5, disable=not self.progress,
        ) as self.bar:  # fmt: skip
            yield first_iteration

    def restore_checkpoint(self) -> int:
        return 0

    def record_step(self, metrics: StepMetrics) -> None:
        self.step += 1
        self.bar.total = max(self.trainer.step_count, self.step)  # a line search takes extra steps
        self.bar.set_postfix_str(f"loss {metrics.loss:.3f}", refresh=False)
        self.bar.update()

    def finish_iteration(self, iteration: int) -> None:
        pass
