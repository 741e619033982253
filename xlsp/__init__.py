"""A hybrid-tree semantic parser. Names load on first use, so that commands start without torch."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from xlsp.chart.distribution import HybridTreeCRF
    from xlsp.errors import XlspError
    from xlsp.parser import Parse, Parser
    from xlsp.training.api import fit, run

# torch's OpenMP threads spin for milliseconds after an operation, on the cores that the chart's
# threads need next. This takes effect if torch is imported later.
os.environ.setdefault("GOMP_SPINCOUNT", "5000")

__all__ = ["HybridTreeCRF", "Parse", "Parser", "XlspError", "fit", "run"]
_MODULES = dict.fromkeys(("Parse", "Parser"), "parser") | {"XlspError": "errors"}
_MODULES |= dict.fromkeys(("fit", "run"), "training.api") | {"HybridTreeCRF": "chart.distribution"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'xlsp' has no attribute {name!r}")
    return getattr(import_module(f"xlsp.{_MODULES[name]}"), name)
