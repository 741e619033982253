"""Converting the models, checkpoints and run records of format 7 to the current format."""

from typing import Any

FORMAT, OLDEST_FORMAT = 8, 7
_RENAMED_OPTIONS = {"namesake_bonus": "trigger_bonus", "anchor_bonus": "alignment_bonus"}
# On for `model=best`, and off for the other models.
_REMOVED_SWITCHES = (
    "own_lists", "fuzzy_names", "analogies", "bundling", "loose_namesakes", "raising",
    "contractions", "glosses", "compounds", "homonyms",
)  # fmt: skip
_FEATURES = (
    "chart_score", "classifier_score", "ibm1_score", "node_count", "entity_tokens", None,
    "unused_triggers", "unseen_edges", "copied_names", "violations", "matching_score",
    "alignment_regret",
)  # fmt: skip
_COPY_FIELDS = {
    "longest": "max_tokens", "mark": "quote_mark", "joiner": "separator", "bare": "unquoted_symbols"
}  # fmt: skip
_NOTATION_FIELDS = {"sexpr": ("opening", "closing"), "top": ("closing",)}
_TENSOR_NAMES = {
    "encoder.rightward.": "encoder.forward_lstm.",
    "encoder.leftward.": "encoder.backward_lstm.",
    "encoder.grams.": "encoder.ngrams.",
    "encoder.project.": "encoder.projection.",
    "reranker.odds": "reranker.classifier",
    "anchors.odds": "matching.odds",
    "anchors.silence": "matching.null_log_probability",
}


def migrate_manifest(old: dict[str, Any]) -> dict[str, Any]:
    if old["format"] == FORMAT:
        return old
    settings, reranker, name = old["settings"], old["reranker"], old["notation"].pop("kind")
    style = {key: old["notation"][key] for key in _NOTATION_FIELDS.get(name, old["notation"])}
    prefix_length = 4 if settings["loose_namesakes"] else 5
    _migrate_model_settings(settings)
    if reranker:
        weights = zip(_FEATURES, reranker.pop("weights"), strict=True)
        reranker = {
            "weights": {feature: weight for feature, weight in weights if feature},
            "matching": reranker.pop("anchors"),
            "extractor": _rename_keys(reranker, {"cues": "sentence_features", "traits": "labels"}),
        }
    return old | {
        "scorer": {key: old[key] for key in ("settings", "J", "rank", "encoder")},
        "notation": {"name": name, **style},
        "domain": old["facts"] and {"name": "geoquery", "facts": old["facts"]},
        "grammar": _rename_keys(old["grammar"], {"chain": "max_chain"}),
        "lexicon": {
            "entries": old["lexicon"],
            "copy_formats": {x: _rename_keys(y, _COPY_FIELDS) for x, y in old["copied"].items()},
            "fuzzy": old["fuzzy"],
            "common_nouns": old["ordinary"],
        },
        "triggers": [prefix_length, old["glosses"], old["compounds"]],
        "top_codec": old["brackets"] and {"has_all_tokens": old["brackets"]["carrier"]},
        "reranker": reranker,
    }


def migrate_tensor_names[T](tensors: dict[str, T]) -> dict[str, T]:
    for old, new in _TENSOR_NAMES.items():
        tensors = {name.replace(old, new): tensor for name, tensor in tensors.items()}
    return tensors


def migrate_run_record(record: dict[str, Any]) -> dict[str, Any]:
    """`removed_options` are those that no longer exist, and that were not at their defaults."""
    if "format" not in record:
        model, optim = record["settings"]["model"], record["settings"]["optim"]
        removed = _migrate_model_settings(model)
        removed |= {f"optim.{x}": y for x in ("recombine", "tables_first") if (y := optim.pop(x))}
        model["scorer"] = optim["early_stopping_epochs"] = None
        record["settings"]["data"]["domain"] = None
        record |= {"format": OLDEST_FORMAT, "removed_options": removed}
    return record


def describe_format_7_content(description: str) -> str:
    """Format 7's equivalent of `Corpus.describe_content`, whose hash its run records hold."""
    content, separator, facts = description.rpartition("GeoQueryDomain(facts=")
    description = content + facts[:-1] if separator else description
    return description.replace(", raise_depth=0, symbols=None)", ", rise=0)")


def _migrate_model_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Update `settings` in place, and return the removed options that differ from the preset's."""
    is_best = settings["name"] == "best"
    settings |= {new: settings.pop(old) for old, new in _RENAMED_OPTIONS.items()}
    presets = dict.fromkeys(_REMOVED_SWITCHES, is_best) | {"misfit_penalty": 3.0 * is_best}
    return {f"model.{x}": y for x, preset in presets.items() if (y := settings.pop(x)) != preset}


def _rename_keys(mapping: dict[str, Any], names: dict[str, str]) -> dict[str, Any]:
    return {names.get(key, key): value for key, value in mapping.items()}
