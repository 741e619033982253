"""What a run writes during training: TensorBoard events and checkpoints."""

import logging
import textwrap
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor
from torch.utils.tensorboard import SummaryWriter
from torch.utils.tensorboard.summary import hparams

from xlsp.datasets.corpus import Example
from xlsp.errors import XlspError
from xlsp.evaluation.metrics import Execute, compute_metrics, predict_examples
from xlsp.files import write_atomically
from xlsp.parser import Parser
from xlsp.serialization.migrations import migrate_tensor_names
from xlsp.serialization.runs import CHECKPOINT, TENSORBOARD
from xlsp.training.callbacks import ProgressCallback
from xlsp.training.trainers import StepMetrics

log = logging.getLogger(__name__)
CHECKPOINT_SECONDS = 3.0
MAX_CHECKPOINT_FRACTION = 0.03  # of the training time
EVALUATION_COUNT = 5  # on the development set, during one run
MAX_EVALUATED_EXAMPLES = 300  # in each of those, evenly spaced
LOGGED_PARSE_COUNT = 5


class RunLogger(ProgressCallback):
    """Also writes a run directory's checkpoint and TensorBoard events."""

    writer: SummaryWriter | None = None

    def __init__(
        self,
        directory: Path,
        dev: Sequence[Example],
        execute: Execute | None,
        before_training: Callable[[], None],
    ) -> None:
        """Nothing in `directory` is read or written until `before_training` has been called."""
        super().__init__()
        self.checkpoint, self.execute = directory / CHECKPOINT, execute
        self.dev = dev[:: len(dev) // (MAX_EVALUATED_EXAMPLES + 1) + 1]
        self.before_training = before_training

    def restore_checkpoint(self) -> int:
        self.before_training()
        iteration = 0
        if self.checkpoint.exists():
            try:
                saved = migrate_tensor_names(safetensors.torch.load(self.checkpoint.read_bytes()))
                iteration, self.step = saved["progress"].tolist()
                for name, tensor in self._collect_state().items():
                    if name in saved or not name.startswith("buffers."):  # format 7 has none
                        tensor.copy_(saved[name])
            except safetensors.SafetensorError, KeyError, RuntimeError:
                raise XlspError(f"{self.checkpoint} is damaged: delete it to start again") from None
            log.info("Resuming after iteration %d of %d", iteration, self.trainer.iteration_count)
        # Events that an interrupted run wrote after its checkpoint are hidden.
        directory = self.checkpoint.with_name(TENSORBOARD)
        self.writer = SummaryWriter(str(directory), purge_step=self.step + 1)
        self.last_time = time.perf_counter()
        self.checkpoint_time = self.last_time + CHECKPOINT_SECONDS
        return iteration

    def record_step(self, metrics: StepMetrics) -> None:
        super().record_step(metrics)
        assert self.writer
        start_time, self.last_time = self.last_time, time.perf_counter()
        rate = metrics.sentence_count / (self.last_time - start_time)
        self.writer.add_scalar("train/loss", metrics.loss, self.step)
        self.writer.add_scalar("train/gradient_norm", metrics.gradient_norm, self.step)
        self.writer.add_scalar("train/sentences_per_second", rate, self.step)

    def finish_iteration(self, iteration: int) -> None:
        assert self.writer
        done, total = iteration + 1, self.trainer.iteration_count
        if self.dev and done * EVALUATION_COUNT // total > iteration * EVALUATION_COUNT // total:
            metrics = compute_metrics(predict_examples(Parser(self.model), self.dev, self.execute))
            self.writer.add_scalar("train/dev_accuracy", metrics["accuracy"], self.step)
        if (now := time.perf_counter()) >= self.checkpoint_time:
            state = {
                name: x.to("cpu", copy=True).contiguous()
                for name, x in self._collect_state().items()
            }
            state["progress"] = torch.tensor([done, self.step])
            self.writer.flush()
            write_atomically(self.checkpoint, safetensors.torch.save(state))
            interval = (time.perf_counter() - now) / MAX_CHECKPOINT_FRACTION
            self.checkpoint_time = now + max(CHECKPOINT_SECONDS, interval)
        self.last_time = time.perf_counter()

    def log_results(
        self, parser: Parser, texts: list[str], options: dict[str, str], metrics: dict[str, float]
    ) -> None:
        """One HParams row, the units in the projector, and the parses of a few `texts`."""
        assert self.writer
        # `add_hparams` would write the experiment summary too. TensorBoard takes its columns from
        # any one run's, and from all the runs only if none has one.
        _experiment, *session = hparams(options, metrics)
        for summary in session:
            self.writer._get_file_writer().add_summary(summary, self.step)
        for name, value in metrics.items():
            self.writer.add_scalar(name, value, self.step)
        if (vectors := parser.model.scorer.get_unit_vectors()) is not None:
            units = parser.vocabulary.grammar.units[: len(vectors)]
            labels, header = [[" ".join(str(x).split()), x.type] for x in units], ["unit", "type"]
            self.writer.add_embedding(vectors.detach(), labels, tag="units", metadata_header=header)
        for index, parse in enumerate(parser.parse(texts[:LOGGED_PARSE_COUNT])):
            text = f"{parse.form}  p={parse.probability:.2f}\n{parse.draw()}"
            # Indented, it is a code block, in which nothing is read as Markdown.
            self.writer.add_text(f"parses/{index}", textwrap.indent(text, "    "), self.step)

    def close(self) -> None:
        if self.writer:
            self.writer.close()

    def _collect_state(self) -> dict[str, Tensor]:
        return self.model.scorer.get_trained_tensors() | self.trainer.state
