"""The settings of a run, by component. Their defaults and meanings are in conf/config.yaml."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Any

from xlsp.errors import XlspError, require_choice

_PACKAGE = Path(__file__).resolve().parent
CONFIG_DIRECTORY = next(x for x in (_PACKAGE / "conf", _PACKAGE.parent / "conf") if x.is_dir())
PUBLISHED_MODELS = ("paper", "generative")
TARGET = "_target_"  # Hydra's key for the dotted name of a class


def _limit_range(low: float, high: float = math.inf) -> Any:
    return field(metadata={"range": (low, high)})


@dataclass
class DataSettings:
    name: str
    split: str
    train: str | None
    dev: str | None
    test: str | None
    sentence_column: str
    form_column: str
    notation: str | None
    lexicon: str | None
    signatures: str | None
    unordered: list[str]
    database: str | None
    executor: dict[str, Any] | None
    target: str | None
    shots: int = _limit_range(0)
    domain: dict[str, Any] | None = None


@dataclass(kw_only=True)
class NetworkSettings:
    width: int = _limit_range(1, 4096)
    hidden: int = _limit_range(1, 4096)
    dropout: float = _limit_range(0, 0.99)
    vectors: str | None


@dataclass(kw_only=True)
class PretrainedSettings:
    encoder: str | None
    encoder_layers: int = _limit_range(1, 4096)
    encoder_cased: bool
    finetune: bool


@dataclass(kw_only=True)
class PriorSettings:
    trigger_bonus: float = _limit_range(0, 20)
    alignment_bonus: float = _limit_range(0, 20)


@dataclass(kw_only=True)
class RegularizationSettings:
    word_dropout: float = _limit_range(0, 0.99)
    rare_dropout: float = _limit_range(0, 0.99)
    span_dropout: float = _limit_range(0, 0.99)
    rare_margin: float | None = _limit_range(0, 20)


@dataclass(kw_only=True)
class DecodingSettings:
    decoding: str = field(metadata={"choices": ("form", "viterbi")})
    temperature: float = _limit_range(0.01, 100)
    rerank: bool


@dataclass(kw_only=True)
class ModelSettings(
    DecodingSettings, RegularizationSettings, PriorSettings, PretrainedSettings, NetworkSettings
):
    """The options `model.*`. A component takes only the base class that it needs."""

    name: str
    merge_types: bool
    scorer: dict[str, Any] | None = None

    @property
    def is_extended(self) -> bool:
        """Whether the grammar and the lexicon go beyond the paper's."""
        return self.name not in PUBLISHED_MODELS


@dataclass
class OptimSettings:
    name: str = field(metadata={"choices": ("adamw", "paper")})
    epochs: int | None = _limit_range(1)
    early_stopping_epochs: int | None = _limit_range(1)
    min_steps: int = _limit_range(0)
    batch: int = _limit_range(1)
    lr: float = _limit_range(0)
    table_lr: float = _limit_range(0)
    encoder_lr: float = _limit_range(0)
    weight_decay: float = _limit_range(0)
    table_decay: float = _limit_range(0)
    clip: float = _limit_range(0)
    iterations: int = _limit_range(1)
    l2: float = _limit_range(0)
    smoothing: float = _limit_range(0)


@dataclass(kw_only=True)
class Settings:
    lang: Any
    J: int | None = _limit_range(0, 16)
    rank: int | None = _limit_range(0)
    seed: int = _limit_range(0, 2**32 - 1)
    device: str
    threads: int | None = _limit_range(1, 1024)
    fold: int | None
    folds: int = _limit_range(2)
    data: DataSettings
    model: ModelSettings
    optim: OptimSettings

    def select_languages(self, available: Sequence[str]) -> list[str]:
        """The languages that `lang` and `data.target` name."""
        codes = self.lang if isinstance(self.lang, list) else [self.lang]
        selected = available if codes == ["all"] else list(map(format_language, codes))
        selected = list(dict.fromkeys([*selected, *filter(None, [self.data.target])]))
        for code in selected or [""]:
            require_choice("lang", code, available)
        return selected

    def validate_options(self) -> None:
        _validate_fields(self)
        _require_range("fold", self.fold, 0, self.folds - 1)
        model = self.model
        for key in ("encoder", "trigger_bonus", "alignment_bonus", "span_dropout"):
            if getattr(model, key) and not model.is_extended:
                raise XlspError(f"model.{key} needs model=best")
        if self.data.domain and self.data.database:
            raise XlspError("data.domain and data.database both execute forms: give only one")
        if self.optim.name == "paper" and model.name != "paper":
            raise XlspError(f"optim=paper trains only model=paper, not model={model.name}")


def remove_target(options: Mapping[str, Any]) -> dict[str, Any]:
    """The keyword arguments in the `options` of `model.scorer` or `data.domain`."""
    return {key: value for key, value in options.items() if key != TARGET}


def format_language(value: object) -> str:
    """YAML reads the Norwegian code `no` as false."""
    return "no" if value is False else str(value)


def _validate_fields(group: Any, prefix: str = "") -> None:
    for option in fields(group):
        name, value = prefix + option.name, getattr(group, option.name)
        if is_dataclass(value):
            _validate_fields(value, f"{name}.")
        elif "choices" in option.metadata:
            require_choice(name, value, option.metadata["choices"])
        elif "range" in option.metadata:
            _require_range(name, value, *option.metadata["range"])


def _require_range(name: str, value: float | None, low: float, high: float) -> None:
    if value is not None and not low <= value <= high:
        limits = f"at least {low}" if high == math.inf else f"from {low} to {high}"
        raise XlspError(f"{name} must be {limits}, not {value}")
