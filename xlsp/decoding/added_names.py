"""Decoding a sentence that has names which were added after training."""

from collections.abc import Sequence

import numpy as np

from xlsp.chart.potentials import Potentials
from xlsp.chart.spans import PRUNED
from xlsp.decoding.parse import Parse
from xlsp.grammar.keyword_spans import KeywordCodec
from xlsp.grammar.top import TopCodec
from xlsp.lexicon.mentions import AddedName, index_added_names
from xlsp.logical_forms.units import TEXT, Tree, Unit
from xlsp.scorers.batch import Batch
from xlsp.scorers.vocabulary import Sentence, Vocabulary

# Log-odds for a node of a name's type over exactly its token. The phrase can still be part of a
# longer value, or of a message. An ambiguous name has to fit the sentence with little help.
NAME_BONUS, AMBIGUOUS_BONUS = 6.0, 1.0
MAX_AMBIGUOUS_NAMES = 3  # of a sentence, that are each tried alone
CERTAIN_CONFIDENCE = 0.8  # from which an ambiguous name is tried only inside a value
# The factor of a reading's confidence for an ambiguous name of one word, two, three and more.
NAME_PREFERENCES = 0.7, 1.0, 1.4, 2.0


def add_name_bonuses(vocabulary: Vocabulary, batch: Batch, potentials: Potentials) -> Potentials:
    if not any(sentence.added_names for sentence in batch.sentences):
        return potentials
    spans, codec, units = batch.spans, vocabulary.top_codec, vocabulary.grammar.units
    # A scorer without span scores gets the bonus for the token, in a slot of any width.
    field = "name" if not codec else "emission" if potentials.span is None else "span"
    scores = getattr(potentials, field)
    bonuses = np.zeros(scores.shape, np.float32)
    for index, sentence in enumerate(batch.sentences):
        for token, name in index_added_names(sentence.tokens, sentence.added_names).items():
            row = spans.get_rows(index, token, token + 1)
            if field == "emission":
                row = spans.token_offsets[index] + token
            if codec:
                states = range(len(units)) if batch.states is None else batch.states[index].tolist()
                columns = [
                    i
                    for i, x in enumerate(states)
                    if _get_label(vocabulary, units[x]) in name.atoms
                ]
            else:
                columns = [vocabulary.name_types[type_name] for type_name in name.atoms]
            if row != PRUNED:
                bonuses[row, columns] = AMBIGUOUS_BONUS if name.is_ambiguous else NAME_BONUS
    return potentials._replace(**{field: scores + spans.to_tensor(bonuses)})


def bind_codec(codec: TopCodec, sentence: Sentence) -> TopCodec:
    """A keyword's value is the value of an added name, and not its typed phrase."""
    if not sentence.added_names or not isinstance(codec, KeywordCodec):
        return codec
    names = (name for name in sentence.added_names if name.atoms)
    return codec.add_synonyms(
        {sentence.text[x.start : x.end]: [*x.atoms.values()][-1] for x in names}
    )


def list_readings(
    vocabulary: Vocabulary, parse: Parse, names: Sequence[AddedName], min_confidence: float
) -> list[list[AddedName]]:
    """The subsets of `names` to try, given the `parse` that has none of the ambiguous ones.

    Below `min_confidence` that includes the synonyms alone, so that no name causes a rejection.
    """
    ambiguous = [name for name in names if name.is_ambiguous]
    if ambiguous and parse.tree and parse.confidence >= CERTAIN_CONFIDENCE:
        spans = [parse.spans[token] for token in _index_value_types(vocabulary, parse.tree)]
        ambiguous = [
            x
            for x in ambiguous
            if x.is_respelled or any(i < x.end and x.start < j for i, j in spans)
        ]
    longest = sorted(ambiguous, key=lambda name: name.start - name.end)[:MAX_AMBIGUOUS_NAMES]
    subsets = [[name] for name in longest] + [ambiguous] * (len(ambiguous) > 1)
    readings = [[x for x in names if not x.is_ambiguous or x in subset] for subset in subsets]
    if parse.confidence < min_confidence and any(x.atoms and not x.is_ambiguous for x in names):
        readings.append([name for name in names if not name.atoms])
    return readings


def score_reading(vocabulary: Vocabulary, sentence: Sentence, parse: Parse) -> float:
    """Its weighted confidence, or 0 unless each ambiguous name is a whole value of its type."""
    types, score = (
        _index_value_types(vocabulary, parse.tree) if parse.tree else {},
        parse.confidence,
    )
    for token, name in index_added_names(sentence.tokens, sentence.added_names).items():
        if name.is_ambiguous:
            label, token_count = types.get(token, ("", 0))
            words = vocabulary.tokenizer.split_words(sentence.text[name.start : name.end])
            index = -1 if name.is_respelled else min(len(words), len(NAME_PREFERENCES)) - 1
            score *= NAME_PREFERENCES[index]  # an unknown word has no other meaning
            score *= label in name.atoms and token_count == 1
    return score


def _index_value_types(vocabulary: Vocabulary, tree: Tree) -> dict[int, tuple[str, int]]:
    """For each token in a value of `tree`: the value's type or slot label, and its token count."""
    return {
        token: (label, len(node.words))
        for node in tree.walk()
        if (label := node.unit.type if node.unit.is_name else _get_label(vocabulary, node.unit))
        for token in node.words
    }


def _get_label(vocabulary: Vocabulary, unit: Unit) -> str | None:
    """The label of a slot: an inner bracket of words alone."""
    if unit.slots or unit.type in vocabulary.grammar.roots or not (term := unit.template):
        return None
    while term.args and term.args != (TEXT,):
        term = term.args[0]
    return term.head if term.args else None
