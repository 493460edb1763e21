"""DISRPT's .rels files, which give senses and arguments to the connectives of a .conllu or .tok.

A row names two units of text, but not its connective. That is found among the marked ones.
"""

import re
import warnings
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from crfrank.discourse.corpus.readers.conllu import SUFFIXES
from crfrank.discourse.lexicon.spelling import normalise_sense
from crfrank.discourse.lexicon.taxonomies import SUBORDINATING, prefixes
from crfrank.discourse.text.document import Document, Relation, Tokens, fold
from crfrank.errors import InputError, Notice
from crfrank.formats.text import read_lines

ARG1_FIRST, ARG2_FIRST = "1<2", "1>2"
UNIT_GAP = " <*> "

_COLUMNS = ("doc", "unit1_toks", "unit2_toks", "unit1_txt", "dir", "orig_label")
_RANGE = re.compile(r"(\d{1,9})(?:-(\d{1,9}))?")
_MOST_MISMATCHED = 0.2  # of rows whose text is not at their numbers; LUNA has a few
_REACH = 3  # tokens between a connective and a unit that does not include it


class _RelsRow(NamedTuple):
    line: int
    senses: tuple[str, ...]
    arg1: Tokens  # by `dir`, which not every corpus uses for the PDTB's order
    arg2: Tokens

    @property
    def may_be_fronted(self) -> bool:
        """Whether its sense is one whose connective can open the first of the two units."""
        return any(sense.endswith((*SUBORDINATING, "Reason")) for sense in self.senses)


def tokens_beside(rels: Path) -> Path:
    """The file whose tokens a .rels file counts."""
    if not (found := _beside(rels, SUFFIXES)):
        raise InputError("the .conllu or .tok file of the same name is not beside it", rels)
    return found


def with_rels(documents: list[Document], source: Path, encoding: str) -> list[Document]:
    """The documents of `source`, with what the .rels file beside it says, if there is one."""
    if not (file := _beside(source, [".rels"])):
        return documents
    rows, named = defaultdict(list), {document.name: document for document in documents}
    for name, row in _explicit_rows(file, named, source, encoding):
        rows[name].append(row)
    completed, unplaced = [], []
    for document in documents:
        relations, lines = _matched(document.relations, rows[document.name])
        completed.append(replace(document, relations=relations))
        unplaced += lines
    if unplaced:
        cause = "no marked connective is left for this explicit relation, so it is not used"
        message = f"{file}:{min(unplaced)}: {cause} (rows like this: {len(unplaced):,})"
        warnings.warn(message, Notice, stacklevel=2)
    return completed


def _beside(file: Path, suffixes: Sequence[str]) -> Path | None:
    stem = Path(file.name.removesuffix(".gz")).stem
    others = (file.with_name(stem + suffix + end) for suffix in suffixes for end in ("", ".gz"))
    return next(filter(Path.is_file, others), None)


def _explicit_rows(
    file: Path, documents: dict[str, Document], source: Path, encoding: str
) -> Iterator[tuple[str, _RelsRow]]:
    lines = ((n, line.rstrip("\n").split("\t")) for n, line in read_lines(file, encoding))
    _, header = next(lines, (1, []))
    if missing := [name for name in _COLUMNS if name not in header]:
        raise InputError(f"a .rels file has a column {missing[0]}, which this lacks", file, 1)
    # Files from before 2024 have no column of types, and some later ones leave it empty.
    has_types = False
    is_mismatched = {}  # by line
    for number, cells in lines:
        if not any(map(str.strip, cells)):
            continue
        if len(cells) != len(header):
            cause = f"this row has {len(cells)} cells, but the header has {len(header)}"
            raise InputError(cause, file, number)
        row = dict(zip(header, cells, strict=True))
        kind = row.get("rel_type", "").strip("_ ").lower()
        has_types |= bool(kind)
        if kind != "explicit":
            continue
        if (document := documents.get(row["doc"])) is None:
            raise InputError(f"{source.name} has no document {row['doc'][:60]!r}", file, number)
        units = [_tokens(row[f"unit{n}_toks"], len(document), file, number) for n in (1, 2)]
        word = document.lowered[units[0][0]] if units[0] else ""
        is_mismatched[number] = _starts_with_another_word(row["unit1_txt"], word)
        senses = tuple(_sense(label) for label in row["orig_label"].split(";") if label.strip("_ "))
        yield row["doc"], _RelsRow(number, senses, *units[:: -1 if row["dir"] == ARG2_FIRST else 1])
    if not has_types:
        message = f"{file} does not say which relations are explicit, so its senses are not read"
        warnings.warn(message, Notice, stacklevel=2)
    mismatched = list(filter(is_mismatched.get, is_mismatched))
    if len(mismatched) > _MOST_MISMATCHED * len(is_mismatched):
        raise InputError(f"{source.name} has other words at these numbers", file, mismatched[0])


def _starts_with_another_word(text: str, word: str) -> bool:
    """Licensed text is published as underscores, and may have been restored in one file only."""
    quoted = fold(text.partition(" ")[0])
    return quoted.isalpha() and word.isalpha() and quoted != word


def _tokens(ranges: str, size: int, file: Path, line: int) -> Tokens:
    tokens: set[int] = set()
    for piece in filter(None, ranges.strip("_ ").split(",")):  # LUNA has rows with one unit
        found = _RANGE.fullmatch(piece.strip())
        first, last = (int(found[1]), int(found[2] or found[1])) if found else (0, 0)
        if not 1 <= first <= last <= size:
            cause = f"{piece[:40]!r} is no range among the document's {size:,} tokens"
            raise InputError(cause, file, line)
        tokens.update(range(first - 1, last))
    return tuple(sorted(tokens))


def _sense(label: str) -> str:
    """DISRPT has lower case. A corpus's own subclass stays below the class that is built in."""
    label = label.strip()
    for node in prefixes(label)[::-1]:
        if (usual := normalise_sense(node)) != node:
            return ".".join([usual, *map(str.capitalize, label[len(node) :].split(".")[1:])])
    return label


def _matched(
    marked: Sequence[Relation], rows: Sequence[_RelsRow]
) -> tuple[list[Relation], list[int]]:
    """The connectives with their rows' senses and arguments, and the lines of rows left over.

    A long unit contains the connectives of shorter ones too, so the best fits are settled first.
    """
    starts = [relation.connective[0] for relation in marked]
    pairs = []
    for row in rows:
        tokens = row.arg1 + row.arg2
        ends = (min(tokens) - _REACH, max(tokens) + 1 + _REACH) if tokens else (0, 0)
        for place in range(*(bisect_left(starts, end) for end in ends)):
            pairs.append((_distance(marked[place].connective, row), row, place))
    relations, taken = list(marked), set()
    place_of: dict[int, int] = {}  # by line
    for _, row, place in sorted(pairs):
        if row.line not in place_of and place not in taken:
            place_of[row.line] = place
            taken.add(place)
    # A second row for the same units, with no connective of its own, is a second sense.
    by_units = {(row.arg1, row.arg2): place_of[row.line] for row in rows if row.line in place_of}
    unplaced = []
    for row in rows:
        if (own := place_of.get(row.line, by_units.get((row.arg1, row.arg2)))) is None:
            unplaced.append(row.line)
            continue
        relation = relations[own]
        senses = tuple(dict.fromkeys(relation.senses + row.senses))
        units = (row.arg2, row.arg1) if _only_in_arg1(relation.connective, row) else row[2:]
        arg1, arg2 = (tuple(t for t in unit if t not in relation.connective) for unit in units)
        relations[own] = replace(relation, senses=senses, arg1=arg1, arg2=arg2)
    return relations, unplaced


def _only_in_arg1(connective: Tokens, row: _RelsRow) -> bool:
    return connective[0] in row.arg1 and not any(token in row.arg2 for token in connective)


def _distance(connective: Tokens, row: _RelsRow) -> tuple[int, ...]:
    """Lowest for a connective that opens Arg2, then for one that opens a fronted clause, then for
    one inside Arg2, then for one beside it.
    """
    token = connective[0]
    if row.arg2[:1] == (token,):
        # Of two rows that start with "and then", the first has "and". In "Because it rained, so we
        # stayed", the row that cannot be fronted has "so".
        return 0, row.may_be_fronted, row.line
    if row.may_be_fronted and row.arg1[:1] == (token,) and row.arg1 < row.arg2:
        return 1, row.line
    if token in row.arg2:
        return 2, len(row.arg2), token - row.arg2[0]
    return 3 + (token in row.arg1), min(abs(token - other) for other in row.arg2 or row.arg1)
