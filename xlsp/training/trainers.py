"""Ways to fit a scorer's weights. Each works in iterations, between which it can be saved."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import torch
from numpy import ndarray
from threadpoolctl import threadpool_limits
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector, vector_to_parameters
from torch.optim.adamw import adamw

from xlsp.errors import XlspError
from xlsp.scorers.base import Scorer
from xlsp.scorers.generative import GenerativeScorer
from xlsp.scorers.paper import PaperScorer
from xlsp.scorers.pruning import GrammarSampler
from xlsp.settings import OptimSettings
from xlsp.training.objective import Objective, compute_rarity_margins, require_finite
from xlsp.training.prepare import EncodedExample
from xlsp.training.transfer import Transfer


class TrainingDefaults(NamedTuple):
    """For the options that are null. Flat forms have no alignment to learn, and train faster."""

    epoch_scale: int  # divided by the square root of the number of examples
    max_epochs: int
    rare_margin: float


NESTED_DEFAULTS = TrainingDefaults(750, 25, 2.0)
SLOT_DEFAULTS = TrainingDefaults(500, 14, 0.0)
INTENT_DEFAULTS = SLOT_DEFAULTS._replace(epoch_scale=320)
WARMUP_FRACTION = 0.05  # of the steps, over which the learning rate rises
LENGTH_JITTER = 2.0  # words of noise in the order by length, so that batches vary


class StepMetrics(NamedTuple):
    loss: float  # per sentence
    gradient_norm: float
    sentence_count: int


type Report = Callable[[StepMetrics], None]


class Trainer[S: Scorer](ABC):
    iteration_count: int
    step_count: int  # in all iterations

    def __init__(self, scorer: S, examples: Sequence[EncodedExample], settings: OptimSettings):
        self.scorer, self.examples, self.settings = scorer, examples, settings
        self.state: dict[str, Tensor] = {}  # what a checkpoint needs besides the weights
        self.set_up_training()

    @abstractmethod
    def set_up_training(self) -> None: ...

    @abstractmethod
    def run_iteration(self, iteration: int, report: Report) -> None: ...

    def create_optimizer(self, group: str) -> Callable[..., None]:
        """An AdamW step for a parameter `group`, given the learning rate, the weight decay and
        a divisor of the gradients."""
        # The class `AdamW` imports torch's compiler, which takes 14% of a default run.
        parameters: list[Tensor] = list(self.scorer.get_parameter_groups()[group])
        means, squares = ([torch.zeros_like(p) for p in parameters] for _ in range(2))
        counts = [torch.zeros((), device=p.device) for p in parameters]
        self.state |= {f"{group}.{i}": x for i, x in enumerate(means + squares + counts)}

        @torch.no_grad()
        def update_parameters(
            lr: float, weight_decay: float, divisor: Tensor | None = None
        ) -> None:
            gradients = [torch.zeros_like(p) if p.grad is None else p.grad for p in parameters]
            adamw(
                parameters, gradients, means, squares, [], counts, fused=True, amsgrad=False,
                maximize=False, beta1=0.9, beta2=0.999, eps=1e-8, lr=lr, weight_decay=weight_decay,
                grad_scale=divisor,
            )  # fmt: skip

        return update_parameters


class MiniBatchTrainer(Trainer[Scorer]):
    """All weights together by AdamW, at a linearly decaying rate. An iteration is an epoch."""

    def __init__(
        self,
        scorer: Scorer,
        examples: Sequence[EncodedExample],
        settings: OptimSettings,
        transfer: Transfer | None = None,
    ) -> None:
        self.transfer = transfer
        super().__init__(scorer, examples, settings)

    def set_up_training(self) -> None:
        scorer, settings, model = self.scorer, self.settings, self.scorer.config.settings
        epoch_size = self.transfer.epoch_size if self.transfer else len(self.examples)
        self.batch_count = math.ceil(epoch_size / settings.batch)
        min_epochs = math.ceil(settings.min_steps / self.batch_count)
        defaults = NESTED_DEFAULTS
        if scorer.config.is_flat:
            defaults = SLOT_DEFAULTS if scorer.slot_prior else INTENT_DEFAULTS
        epochs = count_epochs(settings, epoch_size, defaults)
        self.iteration_count = max(epochs, min_epochs)
        self.step_count, self.margins = self.iteration_count * self.batch_count, None
        margin = defaults.rare_margin if model.rare_margin is None else model.rare_margin
        if margin or model.is_extended:
            self.margins = compute_rarity_margins(scorer, self.examples, margin)
        scorer.normalize_transitions()
        self.sampler = GrammarSampler(scorer.pruner, self.examples) if scorer.pruner else None
        if scorer.slot_prior:
            scorer.slot_prior.count_words(self.examples)
        rates = {
            "table": (settings.table_lr, settings.table_decay),
            "network": (settings.lr, settings.weight_decay),
            "encoder": (settings.encoder_lr, settings.weight_decay),
        }
        groups = [name for name, group in scorer.get_parameter_groups().items() if group]
        self.optimizers = [(self.create_optimizer(name), *rates[name]) for name in groups]

    def run_iteration(self, iteration: int, report: Report) -> None:
        scorer = self.scorer.train()
        origins, examples = list(range(len(self.examples))), self.examples
        if self.transfer:
            origins, examples = self.transfer.sample_epoch()
        lengths = torch.tensor([len(example.sentence.tokens) for example in examples])
        order = (lengths + LENGTH_JITTER * torch.rand(len(lengths))).argsort()
        batches, first_step = order.tensor_split(self.batch_count), iteration * self.batch_count
        for step, index in enumerate(torch.randperm(self.batch_count).tolist(), first_step):
            rows = batches[index].tolist()
            batch, indices = [examples[i] for i in rows], [origins[i] for i in rows]
            states = self.sampler.sample_states(indices) if self.sampler else None
            for gradient in _list_gradients(scorer.trained_parameters):
                gradient.zero_()  # new tensors would cost page faults
            objective = Objective(scorer, batch, scorer.config.settings, self.margins, states)
            loss = objective.accumulate_gradients(1 / len(batch))
            norm = _compute_gradient_norm(scorer.trained_parameters)
            metrics = _read_metrics(loss, norm, len(batch))
            is_clipped = metrics.gradient_norm > self.settings.clip
            divisor = norm / self.settings.clip if is_clipped else None
            warmup = (step + 1) / (WARMUP_FRACTION * self.step_count)
            scale = min(warmup, 1 - step / self.step_count)
            for update_parameters, lr, weight_decay in self.optimizers:
                update_parameters(lr * scale, weight_decay, divisor)
            report(metrics)


class TwoStageTrainer(Trainer[PaperScorer]):
    """The paper's procedure: iteration 0 is L-BFGS, and each later one an Adam step for G."""

    def set_up_training(self) -> None:
        self.iteration_count = 1 + self.settings.iterations * bool(self.scorer.window)
        self.step_count = self.settings.iterations + self.iteration_count - 1
        if self.scorer.window:
            self.update_parameters = self.create_optimizer("network")
            self.objective = Objective(self.scorer, self.examples)

    def run_iteration(self, iteration: int, report: Report) -> None:
        self.scorer.train().zero_grad()
        if iteration and self.scorer.window:
            loss, count = self.objective.accumulate_gradients(), len(self.examples)
            report(
                _read_metrics(loss, _compute_gradient_norm(self.scorer.window.parameters()), count)
            )
            self.update_parameters(self.settings.lr, 0.0)
        else:
            self._fit_linear_part(report)

    def _fit_linear_part(self, report: Report) -> None:
        from scipy.optimize import minimize  # slow to import

        scorer, l2, count = self.scorer, self.settings.l2, len(self.examples)
        tables = scorer.get_parameter_groups()["table"]
        objective = Objective(scorer, self.examples)

        def compute_loss(point: ndarray) -> tuple[float, ndarray]:
            vector_to_parameters(torch.tensor(point).to(tables[0]), tables)
            gradients = [2 * l2 * table.detach() for table in tables]
            for table, gradient in zip(tables, gradients, strict=True):
                table.grad = gradient
            loss = objective.accumulate_gradients() + l2 * float(point @ point)
            report(_read_metrics(loss, _compute_gradient_norm(tables), count))
            return loss.item(), parameters_to_vector(gradients).double().numpy(force=True)

        window, scorer.window = scorer.window, None
        start = parameters_to_vector(tables).double().numpy(force=True)
        options = {"maxiter": self.settings.iterations, "ftol": 0}
        with threadpool_limits(1, "blas"):  # its idle threads would spin beside the charts'
            result = minimize(compute_loss, start, jac=True, method="L-BFGS-B", options=options)
        vector_to_parameters(torch.tensor(result.x).to(tables[0]), tables)
        scorer.window = window


class EmTrainer(Trainer[GenerativeScorer]):
    """For HT-g. The gradient of a log-likelihood by log-probabilities is the expected counts."""

    def set_up_training(self) -> None:
        self.iteration_count = self.step_count = self.settings.iterations
        self.objective = Objective(self.scorer, self.examples)

    def run_iteration(self, iteration: int, report: Report) -> None:
        self.scorer.zero_grad()
        loss, count = self.objective.accumulate_gradients(-1.0, joint=True), len(self.examples)
        report(_read_metrics(loss, _compute_gradient_norm(self.scorer.parameters()), count))
        self.scorer.estimate_probabilities(self.settings.smoothing)


def create_trainer(
    scorer: Scorer,
    examples: Sequence[EncodedExample],
    settings: OptimSettings,
    transfer: Transfer | None = None,
) -> Trainer:
    """The full-batch trainers ignore `transfer`."""
    if isinstance(scorer, GenerativeScorer):
        return EmTrainer(scorer, examples, settings)
    if settings.name == "paper":
        if not isinstance(scorer, PaperScorer):
            raise XlspError(f"optim=paper trains only a PaperScorer, not {type(scorer).__name__}")
        return TwoStageTrainer(scorer, examples, settings)
    return MiniBatchTrainer(scorer, examples, settings, transfer)


def count_epochs(
    settings: OptimSettings, example_count: int, defaults: TrainingDefaults = NESTED_DEFAULTS
) -> int:
    """Unless `settings` fix them, a corpus that is four times as large gets half the epochs."""
    epochs = math.ceil(defaults.epoch_scale / math.sqrt(example_count))
    return settings.epochs or min(epochs, defaults.max_epochs)


def _list_gradients(parameters: Iterable[nn.Parameter]) -> list[Tensor]:
    return [parameter.grad for parameter in parameters if parameter.grad is not None]


def _compute_gradient_norm(parameters: Iterable[nn.Parameter]) -> Tensor:
    """Dot products are three times as fast as `get_total_norm`."""
    gradients = map(Tensor.flatten, _list_gradients(parameters))
    return torch.stack([gradient @ gradient for gradient in gradients]).sum().sqrt()


def _read_metrics(loss: Tensor, gradient_norm: Tensor, sentence_count: int) -> StepMetrics:
    """This is a step's one synchronization with the device."""
    total, norm = torch.stack([loss, gradient_norm.to(loss.dtype)]).tolist()
    mean = require_finite("loss", total) / sentence_count
    return StepMetrics(mean, require_finite("gradient", norm), sentence_count)
