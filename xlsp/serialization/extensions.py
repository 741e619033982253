"""What a saved model needs from its caller: a custom scorer's or domain's class, or a database.

The manifest has a custom class's bare name only to compare it with the caller's class.
"""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from xlsp.domains.base import Domain, require_domain_class
from xlsp.domains.registry import DOMAINS
from xlsp.domains.sqlite import SqliteDomain
from xlsp.errors import XlspError, require_choice
from xlsp.scorers.base import Scorer
from xlsp.scorers.registry import get_scorer_class, require_scorer_class
from xlsp.serialization.runs import RECORD, read_json

type Json = dict[str, Any]


def select_scorer_class(manifest: Json, scorer: type[Scorer] | None) -> type[Scorer]:
    name = manifest["scorer"]["settings"]["name"]
    if class_name := manifest.get("scorer_class"):
        return _require_class("scorer", class_name, scorer and require_scorer_class(scorer))
    if scorer is not None:
        raise XlspError(f"the model has the scorer of model={name}, and takes no custom one")
    return get_scorer_class(name)


def export_domain(domain: Domain) -> Json:
    fields = asdict(domain)  # type: ignore[call-overload]
    if isinstance(domain, SqliteDomain):
        fields["path"] = Path(domain.path).name
    if type(domain) in DOMAINS.values():
        return {"name": domain.name, **fields}
    return {"class": type(domain).__name__, "fields": fields}


def import_domain(state: Json | None, domain: Domain | type[Domain] | None) -> Domain | None:
    """A `domain` class gets the saved fields. An instance replaces the saved domain."""
    if domain is not None and not isinstance(domain, type):
        require_domain_class(type(domain))
        return domain
    if state and "name" not in state:
        cls = _require_class("domain", state["class"], domain and require_domain_class(domain))
        return cls(**state["fields"])
    if domain is not None:
        raise XlspError(f"the model has no custom domain, so no fields for {domain.__name__}")
    if not state:
        return None
    require_choice("the model's domain", name := state.pop("name"), DOMAINS)
    return DOMAINS[name](**state)


def locate_database(domain: Domain | None, directory: Path, database: Path | None) -> Domain | None:
    """The `domain` with the path of its SQLite file: `database`, or else the first that exists of
    the saved name in `directory`, the training run's file, and the name in the current directory.
    """
    if not isinstance(domain, SqliteDomain):
        if database:
            raise XlspError(f"the model has no SQLite database for {database} to replace")
        return domain
    if database:
        return replace(domain, path=SqliteDomain.from_file(database).path)
    name, record = Path(domain.path).name, directory.absolute().parent / RECORD
    paths = [directory / name, Path(name)]
    if record.is_file() and (trained := Path(read_json(record).get("database", ""))).name == name:
        paths.insert(1, trained)
    return replace(domain, path=str(next(filter(Path.is_file, paths), paths[0]).absolute()))


def _require_class[T](option: str, name: str, cls: type[T] | None) -> type[T]:
    if cls is None:
        raise XlspError(
            f"the model has the custom {option} {name}, and a saved model imports no code: "
            f"pass --{option} MODULE.{name} to a command, or {option}={name} to Parser.load"
        )
    if cls.__name__ != name:
        raise XlspError(f"the model's {option} is {name}, not {cls.__name__}")
    return cls
