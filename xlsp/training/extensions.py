"""A scorer or a domain from outside the package: importing it, and checking it before training."""

import inspect
import json
import pkgutil
import sys
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

from xlsp.domains.base import Domain, require_domain_class
from xlsp.errors import XlspError
from xlsp.scorers.base import Scorer
from xlsp.scorers.registry import require_scorer_class
from xlsp.settings import TARGET, Settings, remove_target


class Extensions(NamedTuple):
    """None stands for the scorer of `model.name`, and for the corpus's own domain."""

    scorer: type[Scorer] | None = None
    domain: Domain | None = None


def import_target(option: str, target: object) -> Any:
    """The object with the dotted name `target`. Its module may be in the current directory.

    The name must come from the caller, and never from a saved model or run.
    """
    if not isinstance(target, str):
        raise XlspError(f"{option} needs a {TARGET}, such as my_module.MyClass")
    if (directory := str(Path.cwd())) not in sys.path:
        sys.path.append(directory)
    try:
        return pkgutil.resolve_name(target)
    except (ImportError, AttributeError, ValueError) as error:
        raise XlspError(f"{option}: cannot import {target}: {error}") from None


def resolve_extensions(
    settings: Settings,
    scorer: type[Scorer] | None = None,
    domain: Domain | type[Domain] | None = None,
) -> tuple[Settings, Extensions]:
    """The `scorer` and `domain`, or else those of `model.scorer` and `data.domain`.

    The returned settings name both classes, so that a run resumes only with the same ones.
    """
    model, data = settings.model, settings.data
    if scorer is not None or model.scorer is not None:
        options = model.scorer or {}
        scorer = require_scorer_class(scorer or import_target("model.scorer", options.get(TARGET)))
        _validate_options("model.scorer", scorer, options, positional_count=2)
        model = replace(model, scorer=_add_target(options, scorer))
    if domain is None and data.domain is not None:
        domain = require_domain_class(import_target("data.domain", data.domain.get(TARGET)))
    if isinstance(domain, type):
        options = data.domain or {}
        _validate_options("data.domain", require_domain_class(domain), options)
        data = replace(data, domain=_add_target(options, domain))
        domain = domain(**remove_target(options))
    elif domain is not None and data.domain is not None:
        raise XlspError("data.domain has the options of a class, but domain= is an instance")
    if domain is not None:
        require_domain_class(type(domain))
        _require_json("the domain's fields", asdict(domain))  # type: ignore[call-overload]
    return replace(settings, model=model, data=data), Extensions(scorer, domain)


def _add_target(options: Mapping[str, Any], cls: type) -> dict[str, Any]:
    return {**options, TARGET: f"{cls.__module__}.{cls.__qualname__}"}


def _validate_options(
    option: str, cls: type, options: Mapping[str, Any], positional_count: int = 0
) -> None:
    keywords = remove_target(options)
    if f'"{TARGET}":' in _require_json(f"the options of {option}", keywords):
        raise XlspError(f"{option} has a nested {TARGET}: its options are saved, and name no code")
    try:
        inspect.signature(cls).bind(*[None] * positional_count, **keywords)
    except TypeError as error:
        raise XlspError(f"{option}: {cls.__name__}: {error}") from None


def _require_json(label: str, value: object) -> str:
    try:
        return json.dumps(value)
    except TypeError as error:
        raise XlspError(f"{label} are saved with the model as JSON: {error}") from None
