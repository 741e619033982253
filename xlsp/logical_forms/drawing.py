"""A tree over its words, as text and as SVG.

Each node is a bar over the words that it covers, and lines connect it to those that are its own.
"""

import html
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import regex

from xlsp.logical_forms.units import Tree

_UNPRINTABLE = regex.compile(r"[\p{Cc}\p{Cs}\p{Cn}\u202a-\u202e\u2066-\u2069]")
_COLORS = ("#1d4ed8", "#b45309", "#047857", "#7e22ce", "#be123c", "#0e7490")
_EM, _ROW_HEIGHT, _MARGIN = 8.6, 30, 8  # pixels


class Bar(NamedTuple):
    label: str
    depth: int
    start: int
    end: int
    words: tuple[int, ...]  # the node's own


def replace_control_characters(text: str) -> str:
    """Text that cannot move a terminal's cursor, or break an XML document."""
    return text if text.isprintable() else _UNPRINTABLE.sub(" ", text)


def draw_text(tree: Tree, words: Sequence[str]) -> str:
    words = [replace_control_characters(word) for word in words]
    bars, edges = _compute_layout(tree, words, lambda text: _measure_width(text) + 1, margin=2)
    lines = []
    for depth in range(max(bar.depth for bar in bars) + 1):
        level = [bar for bar in bars if bar.depth == depth]
        owned = {word for bar in bars if bar.depth < depth for word in bar.words}
        owned -= {word for bar in level for word in range(bar.start, bar.end)}
        cells = [(bar.start, _format_bar(bar, edges)) for bar in level] + [(x, "│") for x in owned]
        lines.append(_join_columns(sorted(cells), edges))
    return "\n".join([*lines, _join_columns(list(enumerate(words)), edges)])


def draw_svg(tree: Tree | None, words: Sequence[str]) -> str:
    """With no tree, just the words. A sentence in a right-to-left script runs right to left."""
    words = [replace_control_characters(word) for word in words]
    bars, edges = _compute_layout(tree, words, lambda x: round(_EM * _measure_width(x)) + 16, 0)
    baseline = _MARGIN + _ROW_HEIGHT * (max((bar.depth for bar in bars), default=-1) + 1) + 6
    width, height = edges[-1] + 2 * _MARGIN, baseline + 24 + _MARGIN
    directions = [unicodedata.bidirectional(char) for word in words for char in word]
    mirrored = directions.count("AL") + directions.count("R") > directions.count("L")
    xs = [width - _MARGIN - edge if mirrored else _MARGIN + edge for edge in edges]

    def format_text(content: str, start: int, end: int, y: int, color: str) -> str:
        x = (xs[start] + xs[end]) / 2
        return f'<text x="{x}" y="{y}" fill="{color}">{html.escape(content)}</text>'

    shapes, colors = [], dict.fromkeys(range(len(words)), "#111")
    for index, bar in enumerate(bars):
        color, top = _COLORS[index % len(_COLORS)], _MARGIN + _ROW_HEIGHT * bar.depth
        left, right = sorted((xs[bar.start], xs[bar.end]))
        shapes += [
            f'<rect x="{left + 2}" y="{top}" width="{right - left - 4}" height="24" rx="5" '
            f'fill="{color}" fill-opacity=".1" stroke="{color}"/>',
            format_text(bar.label, bar.start, bar.end, top + 17, color),
        ]
        for word in bar.words:
            colors[word], x = color, (xs[word] + xs[word + 1]) / 2
            shapes.append(f'<path d="M{x} {top + 24}V{baseline}" stroke="{color}"/>')
    shapes += [format_text(x, i, i + 1, baseline + 18, colors[i]) for i, x in enumerate(words)]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="14" '
        f'text-anchor="middle" role="img"><title>{html.escape(" ".join(words))}</title>'
        f'<rect width="100%" height="100%" fill="#fff"/>{"".join(shapes)}</svg>'
    )


def _compute_layout(
    tree: Tree | None, words: Sequence[str], measure: Callable[[str], int], margin: int
) -> tuple[list[Bar], list[int]]:
    """The bars, and the edges of columns that are wide enough for every word and label."""
    bars = list(_build_bars(tree, 0)) if tree else []
    widths = [measure(word) for word in words]
    for bar in sorted(bars, key=lambda bar: bar.end - bar.start):
        deficit = measure(bar.label) + margin - sum(widths[bar.start : bar.end])
        for column in range(bar.start, bar.end):
            widths[column] += max(0, -(-deficit // (bar.end - bar.start)))
    return bars, [0, *accumulate(widths)]


def _build_bars(tree: Tree, depth: int) -> Iterator[Bar]:
    covered = [word for node in tree.walk() for word in node.words]
    label = replace_control_characters(tree.value or tree.unit.label)
    yield Bar(label, depth, min(covered), max(covered) + 1, tree.words)
    for child in tree.children:
        yield from _build_bars(child, depth + 1)


def _format_bar(bar: Bar, edges: list[int]) -> str:
    filler = edges[bar.end] - edges[bar.start] - _measure_width(bar.label) - 3
    return f"┌{bar.label}{'─' * filler}┐"


def _join_columns(cells: list[tuple[int, str]], edges: list[int]) -> str:
    line = ""
    for column, text in cells:
        line += " " * (edges[column] - _measure_width(line)) + text
    return line


def _measure_width(text: str) -> int:
    from wcwidth import wcswidth  # slow to import, and only drawing needs it

    return max(int(wcswidth(text)), 0)
