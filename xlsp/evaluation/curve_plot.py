"""Learning curves as a plot, with a panel for each task."""

import io
import math
from collections.abc import Sequence
from itertools import groupby

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from xlsp.evaluation.curves import CONDITIONS, Curve

COLORS = "#555555", "#0072b2", "#d55e00", "#009e73"  # distinct with color blindness too
MARKERS, LINE_STYLES = "os^D", ("-", "--", ":", "-.")
MAX_COLUMNS = 3
OFFSET_RATIO = 1.02  # between the x positions of adjacent curves, so that intervals stay apart


def plot_curves(curves: Sequence[Curve]) -> bytes:
    """A PNG of each curve's mean accuracy and 95% interval."""
    panels = [list(group) for _, group in groupby(curves, lambda curve: curve.task)]
    column_count = min(len(panels), MAX_COLUMNS)
    row_count = math.ceil(len(panels) / column_count)
    figure = Figure(figsize=(7 * column_count, 4.5 * row_count), dpi=110, layout="constrained")
    for index, panel in enumerate(panels, 1):
        _draw_panel(figure.add_subplot(row_count, column_count, index), panel)
    image = io.BytesIO()
    figure.savefig(image, format="png")
    return image.getvalue()


def _draw_panel(axes: Axes, curves: Sequence[Curve]) -> None:
    """A curve's color shows its condition, and its line style its model."""
    sizes = sorted({size for curve in curves for size in curve.sizes})
    axes.set_xscale("symlog", linthresh=min(filter(None, sizes), default=1) / 2, linscale=0.3)
    models = list(dict.fromkeys(curve.model for curve in curves))
    for position, curve in enumerate(curves):
        offset = OFFSET_RATIO ** (position - (len(curves) - 1) / 2)
        points = [(x * offset, *y[:3]) for x in curve.sizes if (y := curve.estimate_accuracy(x))]
        if not points:
            continue
        x, means, lows, highs = zip(*points, strict=True)
        index, label = CONDITIONS.index(curve.condition), f"{curve.condition} ({curve.model})"
        style = LINE_STYLES[models.index(curve.model) % len(LINE_STYLES)]
        color = COLORS[index]
        axes.plot(x, means, color=color, marker=MARKERS[index], linestyle=style, label=label)
        axes.vlines(x, lows, highs, color=color, alpha=0.6, linewidth=1)
    axes.set_xticks(sizes, list(map(str, sizes)))
    axes.minorticks_off()
    axes.set(xlabel="training examples in the target language", ylabel="accuracy (%)")
    axes.set_title(curves[0].task, parse_math=False)
    axes.grid(alpha=0.25)
    for entry in (
        axes.legend(loc="lower right", fontsize=9, handlelength=3).get_texts() if axes.lines else ()
    ):
        entry.set_parse_math(False)
