"""Figure 1: the units' cross-lingual embeddings, projected by t-SNE."""

import io
from collections.abc import Sequence

import numpy as np
from adjustText import adjust_text
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from sklearn.manifold import TSNE

from xlsp.evaluation.results import Run
from xlsp.parser import Parser

MAX_LABELS = 100


def plot_embeddings(runs: Sequence[Run]) -> bytes | None:
    """A PNG from the run of highest rank, English if possible, or None if no run has embeddings."""
    candidates = [run for run in runs if run.cross_lingual and run.metrics]
    # A custom scorer cannot be loaded without its class.
    candidates = [run for run in candidates if "model.scorer._target_" not in run.settings]
    if not candidates:
        return None
    run = max(
        candidates, key=lambda x: (x.lang == "en", x.split == "test", x.settings["rank"] or 0)
    )
    model = Parser.load(run.directory).model
    vectors, rank = model.scorer.get_unit_vectors(), model.scorer.config.rank
    if vectors is None or len(vectors) < 4 or rank < 2:
        return None
    units = model.scorer.vocabulary.grammar.units[: len(vectors)]
    perplexity = min(12, (len(units) - 1) / 3)
    points = TSNE(perplexity=perplexity, metric="cosine", random_state=0).fit_transform(
        vectors.numpy()
    )

    figure = Figure(figsize=(14, 10), dpi=100, layout="constrained")
    FigureCanvasAgg(figure)
    axes, labels = figure.add_subplot(), []
    step = -(-len(units) // MAX_LABELS)
    for type_name in sorted({unit.type for unit in units}):
        members = [i for i, unit in enumerate(units) if unit.type == type_name]
        color = axes.scatter(
            points[members, 0], points[members, 1], s=22, label=type_name
        ).get_facecolor()[0]
        for i in members[::step]:
            text = str(units[i]).partition(" -> ")[2]
            shade, (x, y) = np.array(color) * (0.7, 0.7, 0.7, 1), points[i]
            labels.append(axes.text(x, y, text, size=9, color=shade, parse_math=False))
    title = f"Semantic units for lang={run.lang}, from the other languages, at rank {rank}"
    axes.set_title(title, parse_math=False)
    axes.set(xticks=[], yticks=[])
    axes.margins(0.08)
    for entry in figure.legend(title="result type", loc="outside right upper").get_texts():
        entry.set_parse_math(False)
    figure.draw_without_rendering()
    arrows = {"arrowstyle": "-", "color": "0.7", "lw": 0.5}
    adjust_text(labels, ax=axes, iter_lim=400, expand=(1.1, 1.35), arrowprops=arrows)
    image = io.BytesIO()
    figure.savefig(image, format="png")
    return image.getvalue()
