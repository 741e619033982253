"""The notations by name. A new one is added to `NOTATIONS`."""

from collections import Counter
from collections.abc import Sequence

from xlsp.errors import require_choice
from xlsp.logical_forms.notations.base import Notation
from xlsp.logical_forms.notations.functional import FunctionalNotation
from xlsp.logical_forms.notations.json_values import JsonNotation
from xlsp.logical_forms.notations.lambda_infix import InfixLambdaNotation
from xlsp.logical_forms.notations.sexpr import SExpressionNotation
from xlsp.logical_forms.notations.sql.notation import SqlNotation
from xlsp.logical_forms.notations.top import TopNotation

MIN_LAMBDA_SHARE = 0.05
# Of those that recognize a form, the last one wins.
NOTATIONS: dict[str, type[Notation]] = {
    notation.name: notation
    for notation in (
        FunctionalNotation,
        InfixLambdaNotation,
        SExpressionNotation,
        TopNotation,
        JsonNotation,
        SqlNotation,
    )
}


def detect_notation(forms: Sequence[str], name: str | None = None) -> Notation:
    """The notation called `name`, or else that of most `forms`, in their style."""
    if name is None:
        votes = Counter(
            next(x.name for x in reversed(NOTATIONS.values()) if x.recognize_form(form))
            for form in forms
        )
        if votes["lambda"] >= MIN_LAMBDA_SHARE * len(forms):  # the others have no binder
            votes["lambda"] += votes.pop("functional", 0)
        name = max(NOTATIONS, key=votes.__getitem__)
    require_choice("data.notation", name, NOTATIONS)
    return NOTATIONS[name].infer_style(forms)
