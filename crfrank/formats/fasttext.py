"""fastText: one text a line, in which each word that starts with `__label__` is a label."""

import re
from collections.abc import Iterator
from functools import cache
from typing import IO
from urllib.parse import unquote

from crfrank.errors import InputError
from crfrank.formats.output import (
    has_own_ids,
    label_names,
    refuse_matches,
    warn_of_loss,
)
from crfrank.formats.own import case_option
from crfrank.formats.tables.sheets import NO_DELIMITER, Sheet
from crfrank.formats.text import Block, LineReader
from crfrank.rows.dataset import Dataset
from crfrank.rows.schema import ReadOptions
from crfrank.rows.tables import roles as role
from crfrank.rows.tables.table import CellTable, Column, Tags

_PREFIX, _COMMENT = "__label__", "__comment__"
_TOKEN = re.compile(rf"(?<!\S){_PREFIX}(\S*)\s*")


def read(lines: LineReader, options: ReadOptions) -> Iterator[CellTable]:
    for block in lines.blocks():
        labels, texts = list[Tags](), []
        is_doccanos = f'\n"{_PREFIX}' in f"\n{block.text}" or _COMMENT in block.text
        numbers, filled = _doccano_lines(block, lines) if is_doccanos else block.filled()
        split_head = cache(_split_head)
        for line in filled:
            # The head, up to the last label, repeats across lines, so its split is cached.
            last = line.rfind(_PREFIX)
            end = 0 if last < 0 else line.find(" ", last) + 1 or len(line)
            tags, words = split_head(line[:end])
            labels.append(tags or "")
            texts.append(words + line[end:])
        if texts:
            # Lines to predict on are known by their numbers, which blank lines do not shift.
            columns = {role.ID: Column.of(numbers)} if options.is_later else {}
            columns[role.TEXT] = Column.of(texts)
            roles = {name: name for name in columns}
            yield CellTable(lines.name, "fasttext", numbers, columns, roles, labels=labels)


def _doccano_lines(block: Block, lines: LineReader) -> tuple[list[int], list[str]]:
    """doccano writes its lines as a column of CSV, and ends them with any comments."""
    rows = Sheet(lines.name, ["text"], NO_DELIMITER, [], iter(()), lines).rows_of(block)
    return [row.line for row in rows], [row.cells[0].partition(_COMMENT)[0] for row in rows]


def _split_head(head: str) -> tuple[tuple[str, ...], str]:
    """The labels, which can have a space only as `%20`, and the words between them."""
    pieces = _TOKEN.split(head)
    tags = (unquote(tag) if "%20" in tag or "%2520" in tag else tag for tag in pieces[1::2])
    return tuple(tags), "".join(pieces[::2])


def write(data: Dataset, stream: IO[str]) -> None:
    texts, labels = data.instances.texts, label_names(data)
    if texts is None or data.instances.shape[1]:
        raise InputError(
            "fastText holds text and nothing else: choose it with `text=`, "
            "and leave out other features with `ignore=`",
            data.source,
        )
    refuse_matches(r"[^\S ]", labels, "fastText", "label")
    refuse_matches(rf'(?<![^\s"]){_PREFIX}|{_COMMENT}', texts, "fastText", "text")
    if has_own_ids(data) or data.groups:
        warn_of_loss("fastText", "ids and groups")
    if case_option(labels):
        warn_of_loss("fastText", "labels that differ only in case: read it with `keep_case=True`")
    tokens = {label: _PREFIX + _without_spaces(label) for label in labels}
    for row, text in enumerate(texts):
        words = [tokens[label] for label in data.labels[row]] if data.labels else []
        if not words and (data.labels or not text.strip()):
            words = [_PREFIX]  # the empty set, where no label at all would be a blank
        stream.write(" ".join(words + text.split()) + "\n")


def _without_spaces(label: str) -> str:
    return label.replace("%", "%25").replace(" ", "%20") if re.search(" |%20", label) else label
