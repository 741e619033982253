"""Serve a saved model over HTTP, with a page to explore it."""

import argparse
import logging
from functools import partial
from pathlib import Path

from xlsp.cli.loading import add_loading_arguments, load_parser
from xlsp.errors import XlspError, require_extra
from xlsp.serialization.manifest import read_manifest
from xlsp.service.settings import ServiceSettings

DEFAULTS, MAX_EXAMPLES = ServiceSettings(), 50
LIMITS = {
    "--workers": ("PROCESSES", DEFAULTS.worker_count),
    "--max-body": ("BYTES", DEFAULTS.max_body_bytes),
    "--max-queue": ("REQUESTS", DEFAULTS.max_queue_length),
}


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("model", type=Path, help="a run directory, or its model/")
    cli.add_argument("--host", default=DEFAULTS.host, help="0.0.0.0 for all (default: %(default)s)")
    cli.add_argument("--port", type=int, default=DEFAULTS.port, help="default: %(default)s")
    cli.add_argument(
        "--allow-host", action="append", default=[], metavar="NAME", help="accept this Host header"
    )
    for flag, (metavar, default) in LIMITS.items():
        cli.add_argument(
            flag, type=int, default=default, metavar=metavar, help=f"default: {default}"
        )
    cli.add_argument("--no-watch", action="store_true", help="reload the model only on SIGHUP")
    cli.add_argument("--examples", type=Path, metavar="FILE", help="inputs to suggest, one a line")
    cli.add_argument("--log-sentences", action="store_true", help="log each request's sentences")
    add_loading_arguments(cli)
    args = cli.parse_args()
    for flag in LIMITS:
        if (value := getattr(args, flag[2:].replace("-", "_"))) < 1:
            raise XlspError(f"{flag} must be at least 1, not {value}")
    require_extra("serve", "fastapi", "uvicorn", "uvloop", purpose="serving")
    read_manifest(args.model)

    from xlsp.datasets.encoding import read_text
    from xlsp.service.server import run_service
    from xlsp.service.worker import ModelSource

    lines = read_text(args.examples).splitlines() if args.examples else None
    settings = ServiceSettings(
        host=args.host,
        port=args.port,
        allowed_hosts=tuple(args.allow_host),
        worker_count=args.workers,
        max_body_bytes=args.max_body,
        max_queue_length=args.max_queue,
        watch=not args.no_watch,
        log_sentences=args.log_sentences,
        suggestions=None if lines is None else tuple(filter(str.strip, lines))[:MAX_EXAMPLES],
    )
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("xlsp.service").setLevel(logging.INFO)
    run_service(ModelSource(args.model, partial(load_parser, args=args)), settings)
