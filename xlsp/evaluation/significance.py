"""Whether the cross-lingual embeddings help, once both questions and seeds are accounted for."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from xlsp.evaluation.results import Run, group_by_system
from xlsp.evaluation.table_formats import Table

RESAMPLES = 10_000


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float
    p: float


def run_paired_bootstrap(gains: Sequence[Float[np.ndarray, "seed question"]]) -> Estimate:
    """For each language's paired differences: their mean, its 95% interval and a two-sided p.

    A resample draws questions, the same for all languages, and seeds within each language.
    """
    rng, questions = np.random.default_rng(0), max(gain.shape[1] for gain in gains)

    def draw_weights(count: int) -> Float[np.ndarray, "resample item"]:
        return rng.multinomial(count, np.full(count, 1 / count), RESAMPLES) / count

    shared, means = draw_weights(questions), np.zeros(RESAMPLES)
    for gain in gains:
        weights = shared if gain.shape[1] == questions else draw_weights(gain.shape[1])
        means += ((weights @ gain.T) * draw_weights(len(gain))).sum(1) / len(gains)
    tail = min((means <= 1e-12).sum(), (means >= -1e-12).sum())
    low, high = np.percentile(means, [2.5, 97.5])
    observed = float(np.mean([gain.mean() for gain in gains]))
    return Estimate(observed, low, high, min(1.0, 2 * (tail + 1) / (RESAMPLES + 1)))


def build_significance_table(runs: Sequence[Run]) -> Table:
    named, rows = group_by_system([run for run in runs if run.split == "test" and run.metrics]), []
    for name, members in named.items():
        baseline = re.sub(r" \(\+o\)|\+o| rank=\w+", "", name)
        if not members[0].cross_lingual or baseline not in named:
            continue
        others = {(run.lang, run.settings["seed"]): run for run in named[baseline]}
        gains = defaultdict(list)
        for run in members:
            if other := others.get((run.lang, run.settings["seed"])):
                pairs = zip(run.predictions, other.predictions, strict=True)
                gains[run.lang].append([100 * (a["correct"] - b["correct"]) for a, b in pairs])
        if gains:
            gain, low, high, p = run_paired_bootstrap([np.array(x, float) for x in gains.values()])
            paired = str(sum(map(len, gains.values())))
            interval = f"[{low:+.2f}, {high:+.2f}]"
            rows.append([name, baseline, paired, f"{gain:+.2f}", interval, f"{p:.3f}"])
    caption = "The gain in test accuracy from +o, by a paired bootstrap over questions and seeds."
    header = ["System", "Baseline", "Pairs of runs", "Gain", "95% interval", "p"]
    return Table(caption, header, rows)
