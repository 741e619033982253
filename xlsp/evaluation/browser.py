"""A self-contained page for browsing errors, with the gold and the predicted tree."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2

from xlsp.evaluation.results import Run, group_by_system
from xlsp.logical_forms.notations.base import FormError, Notation
from xlsp.logical_forms.notations.registry import detect_notation
from xlsp.logical_forms.terms import Term

if TYPE_CHECKING:  # `report` needs no torch
    from xlsp.evaluation.audit import Audit

TEMPLATE = Path(__file__).with_name("errors.html")
AUDIT_TITLES = {
    "wrong_labels": "Likeliest wrong labels",
    "contradictions": "Contradictory duplicates",
    "confusions": "Most confused units",
    "rare_units": "Units with too few examples",
}
MAX_GROUP_EXAMPLES = 5
type Json = dict[str, Any]


def render_error_page(runs: Sequence[Run]) -> str:
    """It has the errors of each system's first finished run in each language."""
    data: dict[str, dict[str, Any]] = {}
    trees: dict[str, Term] = {}
    for split in ("test", "dev"):
        for name, members in group_by_system([run for run in runs if run.split == split]).items():
            for run in sorted(members, key=lambda run: run.settings["seed"]):
                wrong = [record for record in run.predictions if not record["correct"]]
                own = data.setdefault(run.lang, {}) if run.predictions else {}
                if f"{name}, {split}" in own:
                    continue
                summary = f"{len(wrong)} of {len(run.predictions)} are wrong"
                own[f"{name}, {split}"] = {"summary": summary, "errors": wrong}
                notation = detect_notation(
                    [x["gold"] for x in wrong], run.settings["data.notation"]
                )
                trees |= _parse_trees(notation, wrong)
    return _render_page("errors", "System", data, trees)


def render_audit_page(audit: Audit, notation: Notation) -> str:
    """Each list of the `audit` is a view. A contradiction shows its commonest form on the right."""
    views, trees = {}, dict[str, Term]()
    for key, title in AUDIT_TITLES.items():
        findings = records = getattr(audit, key)
        if key != "wrong_labels":
            records = [x | {"heading": format_heading(y)} for y in findings for x in _list_rows(y)]
        summary = f"{audit.accuracy:.1f}% of {audit.examples} are correct when held out"
        views[f"{title} ({len(findings)})"] = {"summary": summary, "errors": records}
        trees |= _parse_trees(notation, records)
    return _render_page("audit", "List", {"all": views}, trees)


def format_heading(finding: Json) -> str:
    """For a contradiction, a confusion or a rare unit."""
    count = f"{len(finding['examples'])} example{'s' * (len(finding['examples']) > 1)}"
    if "sentence" in finding:
        return f"{finding['sentence']}: {count}"
    if "name" in finding:
        return f"{finding['kind']} {finding['name']}: {count}"
    return f"{finding['gold']} parsed as {finding['predicted']}: {count}"


def _list_rows(finding: Json) -> list[Json]:
    first, *others = records = finding["examples"]
    if "sentence" not in finding:
        return list(records[:MAX_GROUP_EXAMPLES])
    other = {"predicted": first["gold"], "other_origin": first["origin"]}
    return [record | other for record in others if record["gold"] != first["gold"]]


def _render_page(title: str, view_label: str, data: dict[str, Json], trees: dict[str, Term]) -> str:
    environment = jinja2.Environment(autoescape=True)
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False}
    template = environment.from_string(TEMPLATE.read_text("utf-8"))
    return template.render(title=title, view_label=view_label, data=data, trees=list(trees.items()))


def _parse_trees(notation: Notation, records: Sequence[Json]) -> dict[str, Term]:
    forms = filter(None, (record[key] for record in records for key in ("gold", "predicted")))
    return {form: _parse_tree(notation, form) for form in forms}


def _parse_tree(notation: Notation, form: str) -> Term:
    try:
        return notation.parse_form(form)
    except FormError:  # a parse can nest deeper than the readers allow
        return Term(form)
