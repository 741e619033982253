"""The model directory: `model.json` and one safetensors file. See docs/formats.md."""

import hashlib
import json
import os
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from numpy import ndarray
from torch import Tensor

from xlsp.alignment.matching import MatchingModel
from xlsp.alignment.triggers import TriggerTable
from xlsp.confidence.estimator import ConfidenceEstimator
from xlsp.confidence.migration import estimate_from_vocabulary
from xlsp.domains.base import Domain
from xlsp.errors import XlspError, require_choice
from xlsp.files import write_atomically
from xlsp.grammar.grammar import MAX_CHAIN, Grammar
from xlsp.grammar.keyword_spans import KeywordCodec
from xlsp.grammar.top import TopCodec
from xlsp.lexicon.lexicon import Lexicon
from xlsp.lexicon.migration import add_value_formats
from xlsp.logical_forms.notations.base import Notation
from xlsp.logical_forms.notations.registry import NOTATIONS
from xlsp.logical_forms.terms import Term
from xlsp.logical_forms.units import Unit
from xlsp.reranking.features import FeatureExtractor, Features
from xlsp.reranking.reranker import Reranker
from xlsp.scorers.base import Scorer, ScorerConfig
from xlsp.scorers.vocabulary import Vocabulary
from xlsp.serialization import extensions
from xlsp.serialization.manifest import MANIFEST, add_checksum, create_damage_error, read_manifest
from xlsp.serialization.migrations import FORMAT, migrate_tensor_names
from xlsp.settings import ModelSettings
from xlsp.text.tokenizer import Tokenizer

type Json = dict[str, Any]


@dataclass(frozen=True)
class Model:
    """A scorer, and everything that is saved with it."""

    scorer: Scorer
    languages: list[str]
    notation: Notation
    source: dict[str, str]  # the data set's `name` and `split`
    domain: Domain | None = None
    reranker: Reranker | None = None
    estimator: ConfidenceEstimator | None = None  # None only during training

    def __reduce__(self) -> tuple[object, ...]:
        """A pickle, unlike a directory, refers to custom classes and to the database's path."""
        domain = self.domain and replace(self.domain)  # type: ignore[type-var]  # with no caches
        return _restore_model, (*export_model(self), self.scorer_class, domain, self.scorer.device)

    @property
    def scorer_class(self) -> type[Scorer] | None:
        """The class of a custom scorer."""
        return None if self.scorer.config.settings.scorer is None else type(self.scorer)


def save_model(model: Model, directory: Path) -> None:
    """The weights are named by their checksum, so replacing the manifest switches atomically."""
    manifest, weights = export_model(model)
    directory.mkdir(parents=True, exist_ok=True)
    path = _get_weights_path(directory, hashlib.sha256(weights).hexdigest())
    write_atomically(path, weights)
    write_atomically(directory / MANIFEST, manifest)
    for old in set(directory.glob(f"weights-{'[0-9a-f]' * 12}.safetensors")) - {path}:
        old.unlink()


def load_model(
    path: Path,
    scorer: type[Scorer] | None = None,
    domain: Domain | type[Domain] | None = None,
    database: str | os.PathLike[str] | None = None,
) -> Model:
    """The caller supplies a custom `scorer` or `domain`: no name in the directory is imported."""
    directory, manifest = read_manifest(path)
    try:
        weights = _get_weights_path(directory, manifest["weights"]).read_bytes()
        restored = extensions.import_domain(manifest["domain"], domain)
        if restored is not domain or database:
            file = Path(database) if database else None
            restored = extensions.locate_database(restored, directory, file)
        return import_model(manifest, weights, scorer, restored)
    except XlspError:
        raise
    except Exception as error:  # the directory is untrusted, and may hold anything
        raise create_damage_error(directory, error) from None


def export_model(model: Model) -> tuple[str, bytes]:
    """The manifest as JSON, and the weights in safetensors format."""
    # Cloned, because safetensors refuses the tied weights of an encoder.
    tensors = {key: x.cpu().contiguous().clone() for key, x in model.scorer.state_dict().items()}
    reranker = model.reranker and _export_reranker(model.reranker, tensors)
    weights = safetensors.torch.save(tensors)
    manifest = _export_vocabulary(model.scorer.vocabulary) | {
        "format": FORMAT,
        "weights": hashlib.sha256(weights).hexdigest(),
        "scorer": asdict(model.scorer.config),
        "scorer_class": model.scorer_class and model.scorer_class.__name__,
        "languages": model.languages,
        "notation": {"name": model.notation.name, **asdict(model.notation)},  # type: ignore[call-overload]
        "source": model.source,
        "domain": model.domain and extensions.export_domain(model.domain),
        "reranker": reranker,
        "confidence": model.estimator and asdict(model.estimator),
    }
    return json.dumps(add_checksum(manifest), ensure_ascii=False), weights


def import_model(
    manifest: Json,
    weights: bytes,
    scorer_class: type[Scorer] | None = None,
    domain: Domain | None = None,
) -> Model:
    if hashlib.sha256(weights).hexdigest() != manifest["weights"]:
        raise ValueError("the weights don't match their checksum")
    tensors, languages = (
        migrate_tensor_names(safetensors.torch.load(weights)),
        manifest["languages"],
    )
    scorer_class = extensions.select_scorer_class(manifest, scorer_class)
    require_choice("the model's notation", name := manifest["notation"].pop("name"), NOTATIONS)
    notation = NOTATIONS[name](**manifest["notation"])
    domain = domain or extensions.import_domain(manifest["domain"], None)
    reranker = manifest["reranker"] and _import_reranker(manifest["reranker"], tensors, domain)
    vocabulary, settings = (
        _import_vocabulary(manifest),
        ModelSettings(**manifest["scorer"]["settings"]),
    )
    config = replace(ScorerConfig(**manifest["scorer"]), settings=settings)
    with torch.random.fork_rng([]):  # loading preserves the caller's random state
        scorer = scorer_class(vocabulary, config, **settings.scorer or {})
    scorer.load_state_dict(tensors)
    if manifest["format"] == 7:
        estimator = estimate_from_vocabulary(vocabulary, languages)
    else:
        estimator = manifest["confidence"] and ConfidenceEstimator.from_state(
            manifest["confidence"]
        )
    return Model(scorer, languages, notation, manifest["source"], domain, reranker, estimator)


def _get_weights_path(directory: Path, checksum: str) -> Path:
    return directory / f"weights-{bytes.fromhex(checksum).hex()[:12]}.safetensors"


def _restore_model(
    manifest: str,
    weights: bytes,
    scorer_class: type[Scorer] | None,
    domain: Domain | None,
    device: torch.device,
) -> Model:
    model = import_model(json.loads(manifest), weights, scorer_class, domain)
    model.scorer.to(device)
    return model


def _export_vocabulary(vocabulary: Vocabulary) -> Json:
    triggers = vocabulary.triggers
    return {
        "grammar": asdict(vocabulary.grammar),
        "tokenizer": asdict(vocabulary.tokenizer),
        "lexicon": vocabulary.lexicon.export_state(),
        "words": vocabulary.words,
        "triggers": [triggers.prefix_length, triggers.learned, sorted(triggers.compounds)],
        "native_languages": vocabulary.languages,
        "enumerations": vocabulary.enumerations,
        "top_codec": vocabulary.top_codec and asdict(vocabulary.top_codec),
    }


def _import_vocabulary(manifest: Json) -> Vocabulary:
    rules = manifest["grammar"]
    if not 0 <= rules["max_chain"] <= MAX_CHAIN:
        raise ValueError("the grammar's max_chain is out of range")
    units = (_import_unit(*fields) for fields in rules["units"])
    roots, unordered = tuple(rules["roots"]), tuple(rules["unordered"])
    grammar = Grammar(tuple(units), roots, rules["max_chain"], unordered)
    lexicon = Lexicon.from_state(manifest["lexicon"])
    prefix_length, learned, compounds = manifest["triggers"]
    stems = TriggerTable.from_grammar(grammar).stems
    triggers = TriggerTable(stems, prefix_length, learned, frozenset(map(tuple, compounds)))
    state = manifest["top_codec"]
    codec = state and (KeywordCodec if "defaults" in state else TopCodec)(**state)
    tokenizer = Tokenizer(**manifest["tokenizer"])
    if manifest["format"] == 7:
        lexicon, tokenizer = add_value_formats(lexicon, tokenizer, manifest["languages"])
    words, languages = tuple(manifest["words"]), tuple(manifest.get("native_languages", ()))
    return Vocabulary(
        grammar,
        tokenizer,
        lexicon,
        words,
        triggers,
        codec,
        languages,
        manifest.get("enumerations", {}),
    )


def _import_unit(
    type_name: str, template: Any, slots: list[str], depth: int, symbols: list[str] | None = None
) -> Unit:
    unit = Unit(type_name, template and _import_term(template), tuple(slots), depth)
    return unit if symbols is None else unit._replace(symbols=tuple(symbols))


def _import_term(state: list[Any]) -> Term:
    head, args = state
    return Term(head, None if args is None else tuple(map(_import_term, args)))


def _export_reranker(reranker: Reranker, tensors: dict[str, Tensor]) -> Json:
    """Its arrays are moved to `tensors`."""
    extractor = asdict(reranker.extractor)
    matching = extractor.pop("matching")
    for prefix, state in (("reranker", extractor), ("matching", matching)):
        for key in [key for key, value in state.items() if isinstance(value, ndarray)]:
            tensors[f"{prefix}.{key}"] = torch.from_numpy(state.pop(key))
    return {"weights": reranker.weights._asdict(), "extractor": extractor, "matching": matching}


def _import_reranker(state: Json, tensors: dict[str, Tensor], domain: Domain | None) -> Reranker:
    """Its arrays are removed from `tensors`."""
    for prefix, fields in (("reranker.", state["extractor"]), ("matching.", state["matching"])):
        for key in [key for key in tensors if key.startswith(prefix)]:
            fields[key.removeprefix(prefix)] = tensors.pop(key).numpy()
    extractor = FeatureExtractor(**state["extractor"], matching=MatchingModel(**state["matching"]))
    return Reranker(Features(**state["weights"]), extractor, domain)
