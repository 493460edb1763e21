"""Tables for the terminal, Markdown and LaTeX, in which users' text stays text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

Style = Literal["text", "markdown", "latex"]

# Control codes, line separators, surrogates, and the marks that reorder text on screen.
_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]<>|&~$]")
_LATEX_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # these would be arguments of `\\`
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def printable(text: str) -> str:
    """The text on one line, with control characters written as escapes."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], re.sub(r"\s*\n\s*", " ", text))


def shortened(text: str, most: int) -> str:
    """Printable text, without its middle if that is what makes it fit."""
    text = printable(text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def set_name(labels: Sequence[str]) -> str:
    return " + ".join(labels) or "(none)"


@dataclass(frozen=True)
class Table:
    """Floats get three decimals, None is an empty cell, and columns without text align right."""

    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[Any]]
    note: str = ""

    @property
    def cells(self) -> list[list[str]]:
        """The headers and then the rows, as printed."""
        return [[_cell(value) for value in row] for row in [self.headers, *self.rows]]

    @property
    def numeric(self) -> list[bool]:
        return [
            not any(isinstance(row[column], str) for row in self.rows)
            for column in range(len(self.headers))
        ]

    def render(self, style: Style = "text") -> str:
        lines = {"text": self._text, "markdown": self._markdown, "latex": self._latex}[style]()
        return "\n".join(lines).strip("\n")

    def _text(self) -> list[str]:
        # Never wrapped or truncated for the terminal: half a number is worse than a long line.
        from rich.cells import cell_len

        cells, numeric = self.cells, self.numeric
        widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

        def line(row: Sequence[str]) -> str:
            gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
            padded = zip(row, gaps, numeric, strict=True)
            return "  ".join(gap + cell if right else cell + gap for cell, gap, right in padded)

        cells.insert(1, ["─" * width for width in widths])
        return [printable(self.title), *(line(row).rstrip() for row in cells), printable(self.note)]

    def _markdown(self) -> list[str]:
        def escape(text: str) -> str:
            return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", printable(text))

        rows = [list(map(escape, row)) for row in self.cells]
        rows.insert(1, ["---:" if right else "---" for right in self.numeric])
        title = f"**{escape(self.title)}**" if self.title else ""
        return [title, "", *(f"| {' | '.join(row)} |" for row in rows), "", escape(self.note)]

    def _latex(self) -> list[str]:
        def escape(text: str) -> str:
            return printable(text).translate(_LATEX_ESCAPES)

        header, *rows = (" & ".join(map(escape, row)) + r" \\" for row in self.cells)
        alignment = "".join("r" if right else "l" for right in self.numeric)
        caption = ". ".join(filter(None, [self.title, self.note]))
        return [
            r"\begin{table}",
            r"\centering",
            rf"\begin{{tabular}}{{{alignment}}}",
            *(r"\hline", header, r"\hline", *rows, r"\hline"),
            r"\end{tabular}",
            rf"\caption{{{escape(caption)}}}",
            r"\end{table}",
        ]


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:z.3f}"
    if isinstance(value, int):
        return f"{value:,}"
    return "" if value is None else printable(str(value))
