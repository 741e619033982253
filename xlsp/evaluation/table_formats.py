"""A table as Markdown, CSV and LaTeX. In each, a cell's text stays text."""

import csv
import io
import re
from typing import NamedTuple

_LATEX = {char: "\\" + char for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "±": r"$\pm$",
    "†": r"$\dagger$",
}


class Table(NamedTuple):
    caption: str
    header: list[str]
    rows: list[list[str]]

    def format_markdown(self) -> str:
        def format_row(cells: list[str]) -> str:
            escaped = (re.sub(r"[\\|<>*`\[\]&]", r"\\\g<0>", _collapse_spaces(x)) for x in cells)
            return f"| {' | '.join(escaped)} |\n"

        rule = "|---" * len(self.header) + "|\n"
        header, *rows = map(format_row, [self.header, *self.rows])
        return f"{self.caption}\n\n{header}{rule}{''.join(rows)}"

    def format_csv(self) -> str:
        """With a byte order mark, without which Excel misreads ±."""

        def escape_formula(cell: str) -> str:
            formula = re.match(r"[=+@-]", cell) and not re.fullmatch(r"[+-][\d.]+", cell)
            return "'" + cell if formula else cell

        text = io.StringIO()
        csv.writer(text).writerows(
            [escape_formula(_collapse_spaces(x)) for x in row] for row in [self.header, *self.rows]
        )
        return "\ufeff" + text.getvalue()

    def format_latex(self) -> str:
        def escape_text(text: str) -> str:
            return "".join(_LATEX.get(char, char) for char in _collapse_spaces(text))

        grid = [self.header, *self.rows]
        header, *rows = (" & ".join(map(escape_text, row)) + r" \\" for row in grid)
        caption = escape_text(re.sub(r"^Table \d: ", "", self.caption))
        tabular = [r"\begin{tabular}{" + "l" * len(self.header) + "}", r"\hline", header, r"\hline"]
        closing = [r"\hline", r"\end{tabular}", r"\caption{" + caption + "}", r"\end{table*}", ""]
        return "\n".join([r"\begin{table*}", r"\centering\scriptsize", *tabular, *rows, *closing])


def _collapse_spaces(text: str) -> str:
    return " ".join(text.split())
