"""DiscoGeM's wide tables: two sentences, the majority's senses, and columns that leak those."""

import re
from collections.abc import Iterator
from dataclasses import replace

from crfrank.formats.options import ReadOptions
from crfrank.formats.parts import Part
from crfrank.formats.tables.sheets import delimited_sheet
from crfrank.formats.text import LineReader

_GOLD = ("majority_distrlabel20", "majority_distrlabel20_qa")


def matches(lines: LineReader) -> bool:
    names = {name.strip('"\n ') for _, text in lines.peek(1) for name in re.split("[\t,;]", text)}
    return names >= {"itemid", "sent1", "sent2"} and not names.isdisjoint(_GOLD)


def read(lines: LineReader, options: ReadOptions) -> Iterator[Part]:
    from crfrank.formats.tables.table import expected_names, read_sheet  # late: it loads Arrow

    sheet = delimited_sheet(lines, expected_names(options))
    labels = options.labels or [name for name in sheet.header if name in _GOLD]
    text = options.text or ("sent1", "sent2")
    used = {"itemid", options.id, options.group, *labels, *text}
    used |= {*options.numeric, *options.categorical}
    ignore = [name for name in sheet.header if name not in used]
    return read_sheet(sheet, replace(options, labels=labels, text=text, ignore=ignore))
