"""The flags with which every command loads a saved model."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from xlsp.serialization.manifest import read_manifest

if TYPE_CHECKING:
    from xlsp.parser import Parser


def add_loading_arguments(cli: argparse.ArgumentParser) -> None:
    group = cli.add_argument_group("loading the model")
    group.add_argument("--device", default="cpu", help="cpu, cuda or auto (default: %(default)s)")
    group.add_argument("--database", type=Path, metavar="FILE", help="an SQL model's SQLite file")
    group.add_argument("--scorer", metavar="MODULE.CLASS", help="the model's custom scorer")
    group.add_argument("--domain", metavar="MODULE.CLASS", help="the model's custom domain")


def load_parser(path: Path, args: argparse.Namespace, needs_answers: bool = True) -> Parser:
    """With `needs_answers`, a missing database is an error now, and not at the first answer."""
    read_manifest(path)  # fail before torch is loaded

    from xlsp.domains.sqlite import SqliteDomain
    from xlsp.parser import Parser
    from xlsp.training.extensions import import_target

    scorer = import_target("--scorer", args.scorer) if args.scorer else None
    domain = import_target("--domain", args.domain) if args.domain else None
    parser = Parser.load(path, args.device, scorer=scorer, domain=domain, database=args.database)
    if needs_answers and isinstance(parser.model.domain, SqliteDomain):
        parser.model.domain.validate_database()
    return parser
