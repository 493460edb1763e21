"""Published tables whose columns cannot be told from their headers."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from crfrank.errors import InputError
from crfrank.formats.hierarchy import Hierarchy
from crfrank.formats.options import ReadOptions
from crfrank.formats.parts import Part
from crfrank.formats.roles import quoted
from crfrank.formats.tables import table
from crfrank.formats.tables.sheets import Table, headless_table
from crfrank.formats.text import Lines, read_lines
from crfrank.runtime.files import PathName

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


def goemotions_names(source: PathName, head: list[str]) -> list[str]:
    """The label names, if the file is `text<TAB>3,7<TAB>id` with a `labels.txt` beside it."""
    beside = Path(source).parent / "labels.txt"
    first = head[0].split("\t") if head else []
    if source == "-" or len(first) != 3 or not first[1].replace(",", "").isdecimal():
        return []
    return [name.strip() for _, name in read_lines(beside)] if beside.is_file() else []


def read_goemotions(lines: Lines, names: list[str], options: ReadOptions) -> Iterator[Part]:
    by_index = {str(index): name for index, name in enumerate(names)}
    known = set(names) - {""} <= _EMOTIONS.keys()
    hierarchy = Hierarchy(".", tuple(_EMOTIONS[name] for name in names if name)) if known else None
    columns = replace(options, labels=("labels",), text=("text",), id="id")
    for part in table.read(headless_table(lines, ["text", "labels", "id"], "\t"), columns):
        cells = [str(cell) for cell in part.labels or ()]
        try:
            sets = {c: tuple(by_index[i.strip()] for i in c.split(",") if i) for c in set(cells)}
        except KeyError as error:
            cause = f"the label {quoted(error.args[0])} is not a line of labels.txt, counted from 0"
            raise InputError(cause, lines.name) from None
        yield replace(part, labels=[sets[cell] for cell in cells], hierarchy=hierarchy)


def with_discogem_columns(sheet: Table, options: ReadOptions) -> ReadOptions:
    """DiscoGeM's other columns would give the answer away."""
    gold = [name for name in sheet.header if name.removesuffix("_qa") == "majority_distrlabel20"]
    if not gold or not {"itemid", "sent1", "sent2"} <= set(sheet.header):
        return options
    options = replace(
        options, labels=options.labels or tuple(gold), text=options.text or ("sent1", "sent2")
    )
    used = {"itemid", options.id, options.group, *options.labels, *options.text}
    used |= {*options.numeric, *options.categorical}
    return replace(options, ignore=tuple(name for name in sheet.header if name not in used))
