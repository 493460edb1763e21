"""GoEmotions: `text<TAB>3,7<TAB>id` without a header, and the labels' names in a second file."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from crfrank.errors import InputError
from crfrank.formats.tables.sheets import headless_sheet
from crfrank.formats.tables.table import read_sheet
from crfrank.formats.text import LineReader, read_lines
from crfrank.rows.hierarchy import Hierarchy
from crfrank.rows.schema import ReadOptions
from crfrank.rows.tables.table import CellTable
from crfrank.runtime.strings import quoted

LABEL_NAMES = "labels.txt"

# How Demszky et al. (2020) group their emotions under Ekman's six.
_EKMAN = {
    "anger": "anger annoyance disapproval",
    "disgust": "disgust",
    "fear": "fear nervousness",
    "joy": "admiration amusement approval caring desire excitement gratitude joy love optimism "
    "pride relief",
    "sadness": "disappointment embarrassment grief remorse sadness",
    "surprise": "confusion curiosity realization surprise",
}
_EMOTIONS = {
    "neutral": "neutral",
    **{name: f"{group}.{name}" for group, names in _EKMAN.items() for name in names.split()},
}


def matches(lines: LineReader) -> bool:
    cells = [cell for _, text in lines.peek(1) for cell in text.split("\t")]
    is_row = len(cells) == 3 and cells[1].replace(",", "").isdecimal()
    return is_row and lines.source != "-" and Path(lines.source).with_name(LABEL_NAMES).is_file()


def read(lines: LineReader, options: ReadOptions) -> Iterator[CellTable]:
    names = [name.strip() for _, name in read_lines(Path(lines.source).with_name(LABEL_NAMES))]
    by_index = {str(index): name for index, name in enumerate(names)}
    known = set(names) - {""} <= _EMOTIONS.keys()
    hierarchy = Hierarchy(".", tuple(_EMOTIONS[name] for name in names if name)) if known else None
    for table in read_sheet(headless_sheet(lines, ["text", "labels", "id"]), options):
        cells = table.columns["labels"].cells()
        try:
            sets = {c: tuple(by_index[i.strip()] for i in c.split(",") if i) for c in set(cells)}
        except KeyError as error:
            cause = f"the label {quoted(error.args[0])} is not a line of labels.txt, counted from 0"
            raise InputError(cause, lines.name) from None
        labels, roles = [sets[cell] for cell in cells], {name: name for name in table.columns}
        yield replace(table, roles=roles, labels=labels, hierarchy=hierarchy)
