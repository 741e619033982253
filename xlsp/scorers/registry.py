"""The scorers by `model.name`. A new one is added to `SCORERS`."""

import inspect

from xlsp.errors import XlspError, require_choice
from xlsp.scorers.base import Scorer
from xlsp.scorers.bilstm import BiLstmScorer
from xlsp.scorers.generative import GenerativeScorer
from xlsp.scorers.multilingual import MultilingualScorer
from xlsp.scorers.paper import PaperScorer

SCORERS: dict[str, type[Scorer]] = {
    "paper": PaperScorer,
    "best": BiLstmScorer,
    "multilingual": MultilingualScorer,
    "generative": GenerativeScorer,
}


def get_scorer_class(name: str) -> type[Scorer]:
    require_choice("model", name, SCORERS)
    return SCORERS[name]


def require_scorer_class(value: object) -> type[Scorer]:
    if not (isinstance(value, type) and issubclass(value, Scorer)):
        raise XlspError(f"a scorer must be a subclass of {Scorer.__module__}.Scorer: {value!r}")
    if inspect.isabstract(value):
        raise XlspError(f"the scorer {value.__name__} must define forward")
    return value
