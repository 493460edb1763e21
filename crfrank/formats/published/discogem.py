"""DiscoGeM's wide tables: two sentences, the majority's senses, and columns that leak those."""

import re
from collections.abc import Iterator
from dataclasses import replace

from crfrank.formats.tables.sheets import delimited_sheet
from crfrank.formats.tables.table import expected_names, read_sheet
from crfrank.formats.text import LineReader
from crfrank.rows.schema import ReadOptions
from crfrank.rows.tables import roles as role
from crfrank.rows.tables.table import CellTable

_GOLD = ("majority_distrlabel20", "majority_distrlabel20_qa")


def matches(lines: LineReader) -> bool:
    names = {name.strip('"\n ') for _, text in lines.peek(1) for name in re.split("[\t,;]", text)}
    return names >= {"itemid", "sent1", "sent2"} and not names.isdisjoint(_GOLD)


def read(lines: LineReader, options: ReadOptions) -> Iterator[CellTable]:
    used = {"itemid": role.ID, "sent1": role.TEXT, "sent2": role.TEXT}
    used |= dict.fromkeys(_GOLD, role.LABELS)
    for table in read_sheet(delimited_sheet(lines, expected_names(options)), options):
        yield replace(table, roles={name: used.get(name, role.IGNORED) for name in table.columns})
