"""`{"name": "f", "arguments": {"x": 1, "y": ["a", null]}}`, and any other JSON value.

An object is the function `{` of its members, as keywords, and an array the function `[`. An object
that names a function is that function, so the form above has the term of `f(x=1, y=["a", null])`.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn, Self

from xlsp.logical_forms import keywords
from xlsp.logical_forms.notations import base, json_pairs
from xlsp.logical_forms.terms import Term, quote_text, unquote_atom

MIN_CALL_FRACTION = 0.5  # of the forms, that must have a key for it to name their functions
OUTER_PREFIX = "^"  # of a key that stands beside a call's arguments, and not among them
_CONVENTIONAL_KEY = re.compile(r"(?i)name|func|tool|intent|action|command|method|^op|type")
_FUNCTION_NAME = re.compile(r"\w[\w.:/ -]*(?<! )")
_LITERAL = re.compile(r"true|false|null|-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?")


class Literal(str):
    """A number, a Boolean or null, in its own spelling."""


@dataclass(frozen=True)
class JsonNotation(base.Notation):
    name, quote_mark = "json", '"'
    separator: str = ", "
    colon: str = ": "
    padding: str = ""  # inside braces
    escapes_unicode: bool = False
    name_key: str | None = None  # its value makes an object a call, if it is one of `functions`
    functions: list[str] = field(default_factory=list, hash=False)
    arguments_key: str | None = None  # without one, a call's arguments stand beside its name
    omits_empty_arguments: bool = False
    encodes_arguments: bool = False  # as a string of JSON
    pair_layouts: json_pairs.PairLayouts = field(default_factory=dict, hash=False)
    call_keys: list[str] = field(default_factory=list, hash=False)  # in the order of writing
    key_orders: keywords.KeyOrders = field(default_factory=dict, hash=False)

    @classmethod
    def recognize_form(cls, text: str) -> bool:
        return bool(re.match(r'\s*(\[\s*)*(\{\s*["}]|(?<=[\[\s])["\]])|\s*\[[-\d\s,.]*\]', text))

    @classmethod
    def infer_style(cls, forms: Sequence[str]) -> Self:
        bare = [re.sub(r'"(?:[^"\\]|\\.)*"', "x", form) for form in forms if "\n" not in form]
        patterns = (r" ?, ?", ", "), (r" ?: ?", ": "), (r"\{( ?)x", "")
        separator, colon, padding = (base.find_commonest_match(bare, *x) for x in patterns)
        has_escapes = any(re.search(r"\\u(?!00[01])", form) for form in forms)
        style = cls(separator, colon, padding, has_escapes and all(map(str.isascii, forms)))
        values = list(_load_valid_forms(forms))
        layouts = json_pairs.infer_pair_layouts(_find_objects(values))
        calls = _infer_calls(json_pairs.fold_pairs(values, layouts))
        style = replace(style, pair_layouts=layouts, **calls)
        return replace(style, key_orders=keywords.infer_key_orders(base.parse_sample(style, forms)))

    @base.report_recursion()
    def parse_form(self, text: str) -> Term:
        term = self._convert_value(json_pairs.fold_pairs(_load_value(text), self.pair_layouts))
        base.check_term_limits(term)
        return term

    def format_term(self, term: Term) -> str:
        value = json_pairs.unfold_pairs(self._build_value(term), self.pair_layouts)
        return self.serialize_value(value)

    def serialize_value(self, value: Any) -> str:
        """As `json.dumps`, which would quote a `Literal` and has no padding."""
        if isinstance(value, dict):
            texts = [self.colon.join(map(self.serialize_value, member)) for member in value.items()]
            return (
                f"{{{self.padding}{self.separator.join(texts)}{self.padding}}}" if texts else "{}"
            )
        if isinstance(value, list):
            return f"[{self.separator.join(map(self.serialize_value, value))}]"
        return (
            value
            if isinstance(value, Literal)
            else json.dumps(value, ensure_ascii=self.escapes_unicode)
        )

    def is_well_formed(self, term: Term) -> bool:
        objects = (x for x in term.walk() if x.head == "{" or x.head in self.functions)
        has_keys = all(x.head[-1] == "=" for call in objects for x in call.args or ())
        return has_keys and super().is_well_formed(term)

    def _convert_value(self, value: Any) -> Term:
        if isinstance(value, list):
            return Term("[", tuple(map(self._convert_value, value)))
        if isinstance(value, dict):
            head, members = self._unwrap_arguments(value) or ("{", value)
            args = (keywords.make_keyword(x, self._convert_value(y)) for x, y in members.items())
            return Term(head, tuple(args))
        if isinstance(value, str):
            return Term(str(value) if isinstance(value, Literal) else quote_text(value, '"'))
        return Term(json.dumps(value))

    def _unwrap_arguments(self, value: dict[str, Any]) -> tuple[str, dict[str, Any]] | None:
        """The function that an object calls, and its keywords: None, if it is no call."""
        if type(name := value.get(self.name_key or "")) is not str or name not in self.functions:
            return None
        others = {
            key: x for key, x in value.items() if key not in (self.name_key, self.arguments_key)
        }
        if self.arguments_key is None:
            return name, others
        arguments = _decode_object(value.get(self.arguments_key, {}))
        if arguments is None or any(key.startswith(OUTER_PREFIX) for key in arguments):
            return None
        return name, arguments | {OUTER_PREFIX + key: x for key, x in others.items()}

    def _build_value(self, term: Term) -> Any:
        head, args = term
        if args is None:
            return Literal(head) if _LITERAL.fullmatch(head) else unquote_atom(head)
        if head == "[":
            return list(map(self._build_value, args))
        members = {
            keywords.get_key(key): self._build_value(value)
            for key, values in keywords.order_keywords(term, self.key_orders)
            for value in values or ()
        }
        return members if head == "{" else self._wrap_arguments(head, members)

    def _wrap_arguments(self, function: str, members: dict[str, Any]) -> dict[str, Any]:
        call: dict[str, Any] = {self.name_key or "name": function}
        if self.arguments_key is None:
            is_last = self.call_keys[-1:] == [self.name_key] != self.call_keys
            return members | call if is_last else call | members
        inner = {key: x for key, x in members.items() if not key.startswith(OUTER_PREFIX)}
        call |= {key[1:]: x for key, x in members.items() if key not in inner}
        if inner or not self.omits_empty_arguments:
            call[self.arguments_key] = (
                self.serialize_value(inner) if self.encodes_arguments else inner
            )
        return {key: call[key] for key in self.call_keys if key in call} | call


@base.report_recursion()
def _load_value(text: str) -> Any:
    def build_object(members: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(value := dict(members)) < len(members):
            [(key, _)] = Counter(key for key, _ in members).most_common(1)
            raise base.FormError(f"the key {key!r} occurs twice", text.rfind(f'"{key}"') + 1 or 1)
        return value

    def reject_constant(name: str) -> NoReturn:
        raise base.FormError(f"{name} is not valid JSON", text.rfind(name) + 1)

    base.check_text_limits(text)
    try:
        value = json.loads(
            text,
            object_pairs_hook=build_object,
            parse_int=Literal,
            parse_float=Literal,
            parse_constant=reject_constant,
        )
    except json.JSONDecodeError as error:
        reason = f"not valid JSON: {error.msg.removesuffix(' at')}" if text.strip() else "no form"
        raise base.FormError(reason, error.pos + 1) from None
    if re.search("[\ud800-\udfff]", json.dumps(value, ensure_ascii=False)):
        raise base.FormError("a string has an unpaired surrogate", text.find("\\u") + 1 or 1)
    return value


def _load_valid_forms(forms: Iterable[str]) -> Iterator[Any]:
    for form in forms:
        with suppress(base.FormError):
            JsonNotation().parse_form(form)
            yield _load_value(form)


def _decode_object(value: Any) -> dict[str, Any] | None:
    if isinstance(value, str):
        value = next(_load_valid_forms([value]), None)
    return value if isinstance(value, dict) else None


def _find_objects(value: Any, key: str | None = None) -> Iterator[dict[str, Any]]:
    """All the objects in `value`, or the outermost ones that have `key`."""
    if isinstance(value, dict) and (key is None or key in value):
        yield value
        if key is not None:
            return
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _find_objects(item, key)


def _infer_calls(values: Sequence[Any]) -> dict[str, Any]:
    """The fields of `JsonNotation` that describe calls: none, if no key names functions."""
    key_counts = Counter(
        key for value in values for key in {x: 0 for y in _find_objects(value) for x in y}
    )
    keys = [key for key, count in key_counts.items() if count >= MIN_CALL_FRACTION * len(values)]
    candidates = {key: [x for value in values for x in _find_objects(value, key)] for key in keys}
    ranks = {key: rank for key in keys if (rank := _rank_name_key(key, candidates[key]))}
    if not ranks:
        return {}
    name_key = max(ranks, key=ranks.__getitem__)
    calls = candidates[name_key]
    arguments_key = _find_arguments_key(calls)
    objects = [x for call in calls for x in _find_objects([*call.values()]) if name_key in x]
    nested = [x for x in objects if arguments_key is None or arguments_key in x]
    if nested and _rank_name_key(name_key, nested):  # and not `{"name": "Ann"}`
        calls += nested
    fields: dict[str, Any] = {
        "name_key": name_key,
        "functions": sorted({x[name_key] for x in calls}),
    }
    fields["call_keys"] = keywords.infer_order(list(call) for call in calls)
    if arguments_key is not None:
        arguments = [call.get(arguments_key) for call in calls]
        fields |= {
            "arguments_key": arguments_key,
            "omits_empty_arguments": arguments.count(None) > arguments.count({}),
            "encodes_arguments": any(isinstance(x, str) for x in arguments),
        }
    return fields


def _rank_name_key(key: str, calls: Sequence[dict[str, Any]]) -> tuple[float, ...] | None:
    """Higher for the likelier name of a function. None if the values of `key` are open-class."""
    names = [call[key] for call in calls]
    if not all(type(name) is str and _FUNCTION_NAME.fullmatch(name) for name in names):
        return None
    name_count, has_arguments = len(set(names)), _find_arguments_key(calls) is not None
    is_conventional = bool(_CONVENTIONAL_KEY.search(key))
    if not (is_conventional and (has_arguments or 2 * name_count <= len(names))):
        return None
    keys = Counter((call[key], other) for call in calls for other in call)
    # The function determines which keys occur, so each of its values has the fewest.
    return name_count > 1, has_arguments, len(calls), -len(keys) / name_count


def _find_arguments_key(calls: Sequence[dict[str, Any]]) -> str | None:
    """The key that holds an object in most `calls`, and in all that have it."""
    for key, count in Counter(key for call in calls for key in call).most_common():
        has_objects = all(_decode_object(call[key]) is not None for call in calls if key in call)
        if has_objects and count >= MIN_CALL_FRACTION * len(calls):
            return key
    return None
