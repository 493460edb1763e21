"""The formats without columns: SVMlight, fastText and CRFsuite items."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from urllib.parse import unquote

import numpy as np
import orjson
import pyarrow as pa

from crfrank.errors import InputError
from crfrank.formats import bulk
from crfrank.formats.options import ReadOptions
from crfrank.formats.parts import Part, no_features, with_texts
from crfrank.formats.roles import quoted
from crfrank.formats.tables.cells import finite_number
from crfrank.formats.text import Line, Lines
from crfrank.rows.instances import Instances
from crfrank.rows.named_features import sparse_rows
from crfrank.runtime import limits

Legend = dict[str, dict[str, str]]  # the names of label numbers and of feature indexes

_NAMING = re.compile(r'# (label|feature) (\d+) (".*")')
_ESCAPE = re.compile(r"\\([:\\])")
_SIZES = re.compile(r"\s*(\d{1,12})\s+\d+\s+\d+\s*")
_SPACED_COMMA = re.compile(r"\s*,\s*")
FASTTEXT_LABEL = "__label__"
_TOKEN = re.compile(rf"(?<!\S){FASTTEXT_LABEL}(\S*)\s*")


def read_svmlight(lines: Lines) -> Iterator[Part]:
    """`1,3 qid:2 1:0.5 7:1 # comment`. A feature is named by its index, and a qid is the group."""
    promised, count, first = None, 0, True
    legend = _legend(lines)
    for block in lines.blocks():
        rows = block.filled_lines()
        if "#" in block.text:
            rows = [
                (number, row) for number, text in rows if (row := text.partition("#")[0]).strip()
            ]
        if rows and first:
            first = False
            if sizes := _SIZES.fullmatch(rows[0][1]):  # the extreme-classification header
                promised, rows = int(sizes[1]), rows[1:]
        if rows:
            count += len(rows)
            yield _svmlight_part(rows, legend, lines.name)
    if promised is not None and promised != count:
        cause = f"the first line announces {promised:,} rows, but there are {count:,}"
        raise InputError(cause, lines.name)


def _legend(lines: Lines) -> Legend:
    """Take the opening comments that name numbers, as in `# label 0 "Temporal"`."""
    legend: Legend = {"label": {}, "feature": {}}
    for line in lines:
        if line[1].strip() and not line[1].startswith("#"):
            lines.unread([line])
            break
        if found := _NAMING.fullmatch(line[1].rstrip()):
            with suppress(orjson.JSONDecodeError):  # then it is any other comment
                legend[found[1]][found[2]] = orjson.loads(found[3])
    return legend


def _svmlight_part(rows: list[Line], legend: Legend, name: str) -> Part:
    labels, groups, features = [], [], []
    for number, text in rows:
        colon = text.find(":")
        head = text[:colon] if colon >= 0 else text + " 0"
        tags, key = ("", *head.rsplit(None, 1))[-2:] if head.strip() else ("", "")
        rest = text[colon - len(key) :].rstrip() if colon >= 0 else ""
        group = None
        if key == "qid":
            group, rest = (*rest[4:].split(None, 1), "", "")[:2]
        if len(tags.split()) > 1 and len(_SPACED_COMMA.sub(",", tags).split()) > 1:
            raise InputError(f"expected labels such as 1,3, not {quoted(tags)}", name, number)
        labels.append(tuple(tags.split(",")))
        groups.append(group)
        features.append(rest)
    try:
        values, indexes, ends = bulk.pairs(features, " ", ":")
        if indexes.max(initial=0) > limits.FEATURE_INDEX.most:
            raise bulk.Irregular
    except bulk.Irregular:
        numbered = zip(rows, features, strict=True)
        features = [_regular_pairs(text, name, number) for (number, _), text in numbered]
        values, indexes, ends = bulk.pairs(features, " ", ":")
    coded = pa.array(indexes).dictionary_encode()
    order = np.argsort(coded.dictionary.to_numpy())
    places = np.argsort(order).astype(np.int32)[coded.indices.to_numpy()]
    names = bulk.strings(coded.dictionary.take(order).cast(bulk.STRING))
    names = list(map(legend["feature"].get, names, names))
    numbers = {tags: list(map(_numeric_label, tags)) for tags in set(labels)}
    spelt = {tags: tuple(map(legend["label"].get, found, found)) for tags, found in numbers.items()}
    return Part(
        Instances(sparse_rows(values, places, ends, len(names)), names),
        list(map(spelt.__getitem__, labels)),
        groups=groups if any(groups) else None,
    )


def _numeric_label(tag: str) -> str:
    """`+1`, `1.0` and `1` are one label."""
    whole = re.fullmatch(r"\s*\+?(-?\d+)(\.0*)?\s*", tag)
    return whole[1] if whole else tag


def _regular_pairs(text: str, name: str, line: int) -> str:
    pairs = []
    for item in text.split():
        index, _, written = item.partition(":")
        value = finite_number(written)
        if not index.isdecimal() or len(index) > 100 or value is None:
            raise InputError(f"expected INDEX:NUMBER, not {quoted(item)}", name, line)
        limits.FEATURE_INDEX.check(int(index), name, line)
        pairs.append(f"{int(index)}:{value!r}")
    return " ".join(pairs)


def read_fasttext(lines: Lines) -> Iterator[Part]:
    """A text a line, in which each word that starts with `__label__` is a label."""
    for block in lines.blocks():
        labels, texts = [], []
        split_head = cache(_split_head)
        for line in block.filled()[1]:
            # Up to the last label. These heads repeat, so each is taken apart only once.
            last = line.rfind(FASTTEXT_LABEL)
            end = 0 if last < 0 else line.find(" ", last) + 1 or len(line)
            tags, words = split_head(line[:end])
            labels.append(tags)
            texts.append((words + line[end:]).strip())
        if texts:
            yield Part(with_texts(no_features(len(texts)), [texts]), labels)


def _split_head(head: str) -> tuple[tuple[str, ...], str]:
    """The labels, which can have a space only as `%20`, and the words between them."""
    pieces = _TOKEN.split(head)
    tags = (unquote(tag) if "%20" in tag or "%2520" in tag else tag for tag in pieces[1::2])
    return tuple(tags), "".join(pieces[::2])


def read_crfsuite(lines: Lines, options: ReadOptions) -> Iterator[Part]:
    """`label<TAB>name<TAB>name:2.5`. Blank lines end sequences, which become groups."""
    mark = "|" if options.tag_separator is None else options.tag_separator
    sequence, previous = 0, -1
    for block in lines.blocks():
        labels, groups, features = [], [], []
        for number, line in block.filled_lines():
            sequence, previous = sequence + (number > previous + 1), number
            label, _, rest = line.partition("\t")
            labels.append(tuple(label.split(mark)) if mark else (label,))
            groups.append(str(sequence))
            features.append(rest.rstrip(" "))
        if features:
            values, indexes, ends, names = bulk.weighted_names(features)
            if np.isinf(values).any():
                row = np.searchsorted(ends, np.isinf(values).argmax(), "right") - 1
                raise InputError("a weight is infinite", lines.name, block.filled_lines()[row][0])
            names = [_ESCAPE.sub(r"\1", name) if "\\" in name else name for name in names]
            instances = Instances(sparse_rows(values, indexes, ends, len(names)), names)
            yield Part(instances, labels, groups=groups)
