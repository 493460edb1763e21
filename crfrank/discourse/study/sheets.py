"""Writing a study's results: one long table for statistics, or tables to read and print."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from crfrank.discourse.study.groups import Groups
from crfrank.formats.endings import COUNTS, CountFormat
from crfrank.formats.tables.concordance import ATTRIBUTE, MADE_BY
from crfrank.formats.tables.writing import write_sheet
from crfrank.formats.text import open_output
from crfrank.reports.tables import Table
from crfrank.rows.schema import SHEETS
from crfrank.runtime.files import PathName, refuse_overwriting

SENSE, CONNECTIVE = "sense", "connective"


@dataclass(frozen=True)
class Result:
    groups: Groups
    made_by: str  # the version, and the model with its corpora and its parser
    inputs: Sequence[PathName]

    def write(self, output: PathName | None = None, to: CountFormat | None = None) -> None:
        """In the format `to`, or that of the name's ending, or as text to standard output."""
        to = COUNTS.choose(output, to)
        refuse_overwriting(output, self.inputs)
        if to in SHEETS:
            header, rows = self._long_table()
            cells = ([*map(_cell, row), self.made_by] for row in rows)
            write_sheet(output, [*header, MADE_BY], cells, to)
            return
        style: Any = to
        with open_output(output) as stream:
            stream.write("\n\n".join(table.render(style) for table in self.tables()) + "\n")

    def tables(self) -> list[Table]:
        raise NotImplementedError

    def _long_table(self) -> tuple[list[str], Iterable[Sequence[Any]]]:
        raise NotImplementedError

    @property
    def _is_crossed(self) -> bool:
        return self.groups.tallies.question.cross

    def _title(self, kind: str) -> str:
        what = (
            "Senses and connectives"
            if self._is_crossed and kind == SENSE
            else f"{kind.capitalize()}s"
        )
        by = [name for name in self.groups.by if name != "all"]
        return what + f" by {' and '.join(by)}" * bool(by)

    def _note(self, *sentences: str) -> str:
        return " ".join([*filter(None, sentences), f"Made by {self.made_by}."])


def apart_from(own: Iterable[str], attributes: Iterable[str]) -> list[str]:
    """Headers for attributes, none of which is among the table's own."""
    taken = {*own, MADE_BY}
    return [ATTRIBUTE * (name in taken) + name for name in attributes]


def _cell(value: Any) -> Any:
    if not isinstance(value, float):
        return value
    if math.isinf(value):
        return "Inf"
    return round(value, 4) if value >= 0.001 else float(f"{value:.2g}")
