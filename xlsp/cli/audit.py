"""Cross-validate a training file, and show its likeliest wrong labels, contradictory duplicates,
most confused units and units with too few examples."""

import argparse
import json
import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from xlsp.errors import XlspError
from xlsp.files import write_atomically

if TYPE_CHECKING:
    from xlsp.evaluation.audit import Audit
    from xlsp.settings import Settings

SUMMARY_ROWS = 5  # of each list
UNUSED_OPTIONS = (
    "data", "fold", "data.train", "data.dev", "data.test", "data.executor",
    "optim.early_stopping_epochs",
)  # fmt: skip


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("file", type=Path, help="sentences and forms, as for training")
    cli.add_argument(
        "overrides",
        nargs="*",
        default=[],
        metavar="option=value",
        help="of training, such as folds=3, lang=all or data.lexicon=FILE (default: model=best)",
    )
    cli.add_argument(
        "--out", type=Path, default=Path("audit.html"), help="the page (default: %(default)s)"
    )
    cli.add_argument("--json", action="store_true", help="print all the findings as JSON")
    args = cli.parse_intermixed_args()
    settings = _create_settings(args.file, args.overrides)
    if (
        args.out.is_dir()
        or not args.out.parent.is_dir()
        or args.out.resolve() == args.file.resolve()
    ):
        raise XlspError(f"--out must be a new page in a directory that exists, not {args.out}")

    from xlsp.datasets.registry import load_corpus

    corpus = load_corpus(settings)

    from xlsp.evaluation.audit import audit_predictions
    from xlsp.evaluation.browser import render_audit_page
    from xlsp.training.cross_validation import cross_validate

    logging.disable(logging.WARNING)  # each fold would repeat the warnings of training
    audit = audit_predictions(cross_validate(corpus, settings, sys.stderr.isatty()))
    if count := len(corpus.train) - audit.examples:
        print(f"Left out {count} rows in other languages: lang=all has them", file=sys.stderr)
    write_atomically(args.out, render_audit_page(audit, corpus.notation))
    print(json.dumps(audit._asdict(), ensure_ascii=False) if args.json else _format_summary(audit))
    print(f"Wrote {args.out}", file=sys.stderr)


def _create_settings(file: Path, overrides: list[str]) -> Settings:
    from omegaconf import OmegaConf
    from omegaconf.errors import OmegaConfBaseException
    from yaml import YAMLError

    from xlsp.config import GROUPS, create_settings

    options = OmegaConf.create({"model": {"name": "best"}})
    for override in overrides:
        key, separator, value = override.lstrip("+").partition("=")
        if not separator or ".".join(key.split(".")[:2]) in UNUSED_OPTIONS:
            raise XlspError(f"audit takes one file and options such as folds=3, not {override}")
        try:
            options.merge_with_dotlist([f"{key}{'.name' * (key in GROUPS)}={value}"])
        except (OmegaConfBaseException, YAMLError) as error:
            raise XlspError(f"{override}: {str(error).splitlines()[0]}") from None
    options.merge_with({"data": {"name": "files", "train": str(file)}})
    return create_settings(**{str(key): value for key, value in options.items_ex(resolve=False)})


def _format_summary(audit: Audit) -> str:
    from xlsp.evaluation.browser import AUDIT_TITLES, format_heading
    from xlsp.logical_forms.drawing import replace_control_characters

    lines = [f"{audit.examples} examples, {audit.accuracy:.1f}% correct when held out"]
    for key, title in AUDIT_TITLES.items():
        findings = getattr(audit, key)
        lines += "", f"{title}: {len(findings)}"
        for finding in findings[:SUMMARY_ROWS]:
            if key == "wrong_labels":
                lines.append(f"  {finding['origin']}: {finding['sentence']}")
                lines += (
                    f"    labelled:  {finding['gold']}",
                    f"    predicted: {finding['predicted']}",
                )
            else:
                lines.append(f"  {format_heading(finding)}")
    return "\n".join(map(replace_control_characters, lines))
