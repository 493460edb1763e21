"""The output formats for tagged text. Each piece is rendered on its own."""

from collections.abc import Callable, Iterable
from typing import IO, NamedTuple

from crfrank.discourse.streaming import Piece
from crfrank.discourse.writers import conllu, html, records


class Writer(NamedTuple):
    render: Callable[[Piece], str]
    head: str = ""
    foot: str = ""
    needs_lines: bool = False  # of CoNLL-U input, as they were read

    def write(self, stream: IO[str], parts: Iterable[str]) -> None:
        """Write rendered pieces. Nothing is written if the first of them cannot be made."""
        parts = iter(parts)
        stream.write(self.head + next(parts, ""))
        stream.writelines(parts)
        stream.write(self.foot)


WRITERS = {
    "jsonl": Writer(records.json_lines),
    "csv": Writer(records.csv_rows, records.CSV_HEAD),
    "conllu": Writer(conllu.marked_lines, needs_lines=True),
    "html": Writer(html.highlighted, html.HEAD, html.FOOT),
}
