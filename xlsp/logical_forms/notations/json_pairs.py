"""An array of pairs, such as `[{"slot": "to", "value": "Ann"}]`, as the object `{"to": "Ann"}`."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

VALUE_KEY = "value"
type PairLayouts = Mapping[str, Sequence[str]]  # a pair's two keys in order, by the array's key


def infer_pair_layouts(objects: Iterable[dict[str, Any]]) -> dict[str, list[str]]:
    """Only for arrays whose pairs have a closed class of names, and no array as a value."""
    arrays = defaultdict(list)
    for members in objects:
        for key, value in members.items():
            arrays[key].append(value)
    layouts: dict[str, list[str]] = {}
    for key, values in arrays.items():
        pairs = [pair for value in values if isinstance(value, list) for pair in value]
        layout = list(pairs[0]) if pairs and isinstance(pairs[0], dict) else []
        if (
            len(layout) == 2
            and VALUE_KEY in layout
            and all(_is_pair_array(x, layout) for x in values)
        ):
            names = {pair[_get_name_key(layout)] for pair in pairs}
            layouts |= {key: layout} if 2 * len(names) <= len(pairs) else {}
    return layouts


def fold_pairs(value: Any, layouts: PairLayouts, key: str | None = None) -> Any:
    """The values of a repeated name become an array. `key` is the one that holds `value`."""
    if key is not None and key in layouts and _is_pair_array(value, layout := layouts[key]):
        groups = defaultdict(list)
        for pair in value:
            groups[pair[_get_name_key(layout)]].append(fold_pairs(pair[VALUE_KEY], layouts))
        return {name: items if len(items) > 1 else items[0] for name, items in groups.items()}
    if isinstance(value, dict):
        return {name: fold_pairs(x, layouts, name) for name, x in value.items()}
    return [fold_pairs(x, layouts) for x in value] if isinstance(value, list) else value


def unfold_pairs(value: Any, layouts: PairLayouts, key: str | None = None) -> Any:
    if key is not None and key in layouts and isinstance(value, dict):
        return [
            {x: unfold_pairs(item, layouts) if x == VALUE_KEY else name for x in layouts[key]}
            for name, items in value.items()
            for item in (items if isinstance(items, list) else [items])
        ]
    if isinstance(value, dict):
        return {name: unfold_pairs(x, layouts, name) for name, x in value.items()}
    return [unfold_pairs(x, layouts) for x in value] if isinstance(value, list) else value


def _get_name_key(layout: Sequence[str]) -> str:
    return layout[layout[0] == VALUE_KEY]


def _is_pair_array(value: Any, layout: Sequence[str]) -> bool:
    return isinstance(value, list) and all(
        isinstance(pair, dict)
        and pair.keys() == set(layout)
        and type(pair[_get_name_key(layout)]) is str
        and not isinstance(pair[VALUE_KEY], list)
        for pair in value
    )
