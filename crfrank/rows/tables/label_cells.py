"""From the label columns of a table to each row's set."""

import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from crfrank.errors import InputError, Notice
from crfrank.forest.taxonomy import LabelSet, Taxonomy
from crfrank.rows.hierarchy import Hierarchy
from crfrank.rows.named_features import marked_labels
from crfrank.rows.renaming import Renaming
from crfrank.rows.schema import TABLES, TYPED_BY_HAND, Mode, ReadOptions, Schema
from crfrank.rows.tables import roles as role
from crfrank.rows.tables.cells import list_or_dict, vote_share
from crfrank.rows.tables.table import CellTable, Tags
from crfrank.rows.tables.tags import BLANKS, split_cell, trimmed, usual_spellings, value_uses
from crfrank.runtime import limits
from crfrank.runtime.strings import listing, quoted

AMBIGUOUS = "ambiguous"  # as `Schema.blank` of a later file

_LONGEST_RUN = 20  # of blank rows; more of them look like work that was not finished
_BITS = {"0": False, "0.": False, "0.0": False, "1": True, "1.": True, "1.0": True}
_ERROR_VALUES = {"#REF!", "#NAME?", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!"}


class LabelCells(NamedTuple):
    cells: Sequence[Tags]  # one for each row; "" is a blank
    unknown: Sequence[LabelSet] | None = None
    has_shares: bool = False  # some 0/1 columns hold shares of votes instead

    @property
    def blank_rows(self) -> np.ndarray:
        return np.flatnonzero([cell == "" for cell in self.cells] if "" in self.cells else [])


def label_cells(table: CellTable, schema: Schema, mode: Mode = Mode.TRAINING) -> LabelCells | None:
    """All label columns as one."""
    if table.labels is not None:
        return LabelCells(table.labels, table.unknown)
    if marks := indicator_columns(table, schema):
        return _from_indicators(table, marks, blank_is_unknown=mode is Mode.KNOWN)
    blanks, columns = BLANKS.difference(schema.labels), []
    levels = [name for name in schema.levels if name in table.columns]
    separator = schema.path_separator or " > "
    for name in levels or filter(table.columns.__contains__, schema.columns(role.LABELS)):
        distinct, codes = table.columns[name].coded
        if levels and not schema.keep_case:  # `Dogs` and `dogs` are one node, whatever is below
            steps = [step for label in schema.labels for step in label.split(separator)]
            spelling = usual_spellings(table.columns[name].counts(), steps)
            distinct = [spelling[cell] for cell in distinct]
        cells = np.array(["" if cell in blanks else cell for cell in distinct], object)
        columns.append(cells[codes].tolist())
    if levels:
        paths = (separator.join(filter(None, steps)) for steps in zip(*columns, strict=True))
        return LabelCells([(path,) if path else "" for path in paths])
    if len(columns) > 1:
        return LabelCells(["\n".join(filter(None, row)) for row in zip(*columns, strict=True)])
    return LabelCells(columns[0]) if columns else None


def indicator_columns(table: CellTable, schema: Schema) -> list[str]:
    return [name for name in schema.columns(role.INDICATOR) if name in table.columns]


def has_some_columns(table: CellTable, schema: Schema) -> bool:
    """Whether the table has some of the schema's label columns, and lacks others."""
    return len({name in table.columns for name in schema.columns(role.INDICATOR, role.LABELS)}) > 1


def _from_indicators(table: CellTable, names: list[str], blank_is_unknown: bool) -> LabelCells:
    shares = np.empty((len(names), len(table)), np.float32)
    is_blank, has_zeros = np.ones(len(table), bool), False
    for row, name in zip(shares, names, strict=True):
        distinct, codes = table.columns[name].coded
        values = [
            np.nan if blank_is_unknown and not cell else vote_share(cell) for cell in distinct
        ]
        if None in values:
            cell = distinct[values.index(None)]
            cause = f"{quoted(cell)} in the column {quoted(name)} is neither 0 nor 1"
            advice = "correct it, or choose the label columns with `labels=`"
            raise table.error(f"{cause}: {advice}", table.columns[name].cells(), cell)
        row[:] = np.array(values)[codes]
        is_blank &= np.array([not cell for cell in distinct])[codes]
        has_zeros |= not {"0", "0.0"}.isdisjoint(distinct)
    # Beside 1 alone, -1 means no. Beside 0 and 1, it is the usual sign for "not judged".
    is_unknown = np.isnan(shares) | ((shares == -1) & has_zeros)
    cells: list[Tags] = list(marked_labels((shares >= 0.5).T, names))
    for blank in np.flatnonzero(is_blank).tolist():
        cells[blank] = ""
    unknown = marked_labels(is_unknown.T, names) if is_unknown.any() else None
    return LabelCells(cells, unknown, bool(((shares > 0) & (shares < 1)).any()))


def first_without_key(table: CellTable, schema: Schema) -> int | None:
    """The line of the first object that has no key for its labels, not even with a null."""
    names = schema.columns(role.LABELS)
    return int(table.absent[names[0]]) if len(names) == 1 and names[0] in table.absent else None


def why_blanks_look_unlabelled(blank_rows: np.ndarray, rows: int) -> str | None:
    """Why these blank rows may be unlabelled, and not empty sets."""
    ahead = blank_rows[_LONGEST_RUN - 1 :]
    if 3 * len(blank_rows) > rows:
        return f"{len(blank_rows):,} of {rows:,} rows have a blank for their labels"
    if (ahead - blank_rows[: len(ahead)] < _LONGEST_RUN).any():
        return f"{_LONGEST_RUN} or more rows in a run have a blank for their labels"
    return None


def split_cells(
    cells: Collection[Tags], schema: Schema, refuse: Callable[[str, Tags], Exception] | None = None
) -> dict[Tags, dict[str, Any]]:
    """Each distinct cell's tags, with their votes. Without `refuse`, bad cells are left out."""
    known = {*schema.labels, *schema.renames}
    marks = schema.tag_marks if schema.tag_separator is None else [schema.tag_separator]
    if split := _from_bit_vectors(cells, marks):
        return split
    for cell in cells:
        try:
            if cell in _ERROR_VALUES:
                raise InputError(f"{cell} is a spreadsheet's error, not a label: correct it")
            if isinstance(cell, str):
                split[cell] = split_cell(cell, marks, known)
            elif schema.tag_separator and schema.format not in TABLES:
                split[cell] = {t: 1 for tag in cell for t in split_cell(tag, marks, known)}
            else:
                split[cell] = dict.fromkeys(cell, 1)
        except InputError as error:
            if refuse:
                raise refuse(error.cause, cell) from error
    return split


def _from_bit_vectors(cells: Collection[Tags], marks: Sequence[str]) -> dict[Tags, dict[str, Any]]:
    """The labels by position, if all cells are like `[0, 1, 0]`, which marks the label `1`."""
    rows: dict[Tags, list[str]] = {}
    for cell in cells:
        if not isinstance(cell, str) or cell.strip("01., ;|[]()\n"):
            return {}
        if cell:
            bits = list_or_dict(cell)
            bits = cell.split(marks[0] or "\n") if bits is None and marks else bits
            rows[cell] = [str(bit).strip() for bit in bits or ()]
    widths = set(map(len, rows.values()))
    if len(widths) != 1 or max(widths) < 2 + (len(rows) == 1):
        return {}
    if not _BITS.keys() >= set().union(*rows.values()):
        return {}
    return {"": {}} | {
        cell: {str(place): 1 for place, bit in enumerate(bits) if _BITS[bit]}
        for cell, bits in rows.items()
    }


def present(votes: Mapping[str, Any]) -> list[str]:
    return [tag for tag, share in votes.items() if (share or 0) >= 0.5]


def tag_uses(split: Mapping[Tags, Collection[str]], counts: Mapping[Tags, int]) -> Counter[str]:
    return value_uses(split.values(), [counts.get(cell, 0) for cell in split])


def label_spellings(
    uses: Mapping[str, int], schema: Schema, table: CellTable, source: str | None = None
) -> dict[str, str]:
    """For each tag its label."""
    limits.LABELS.check(len(uses), table.source)
    renaming = Renaming.of(schema)
    labels = {tag: renaming(trimmed(tag, schema.path_separator)) for tag in uses}
    if table.format not in TYPED_BY_HAND or schema.keep_case:
        return labels
    label_uses = Counter[str]()
    for tag, label in labels.items():
        label_uses[label] += uses[tag]
    known = [*schema.labels, *(table.hierarchy.names if table.hierarchy else ())]
    spelling = usual_spellings(label_uses, known, source)
    return {tag: spelling[label] for tag, label in labels.items()}


def dots_are_guessed(schema: Schema, table: CellTable, options: ReadOptions) -> bool:
    """If so, a row with a label and one below it shows that they make no paths after all."""
    is_stated = options.path_separator or table.path_separator or table.hierarchy
    return schema.path_separator == "." and not is_stated and not options.is_later


def label_sets(
    found: LabelCells, table: CellTable, schema: Schema, options: ReadOptions
) -> tuple[list[LabelSet], Sequence[LabelSet] | None, list[str]]:
    """Each row's labels, its unknown labels, and all labels that a row could have."""
    counts = Counter(found.cells)
    split = split_cells(counts, schema, lambda cause, cell: table.error(cause, found.cells, cell))
    spelling = label_spellings(tag_uses(split, counts), schema, table, table.source)
    votes = {value for tags in split.values() for value in tags.values()}
    if found.has_shares or votes - {-1, 0, 1, None}:
        message = "the labels are shares: a row has those with a share of one half or more"
        warnings.warn(f"{table.source}: {message}", Notice, stacklevel=2)
    hierarchy = table.hierarchy or Hierarchy(schema.path_separator or None)
    taxonomy, sets = Taxonomy(hierarchy.separator, hierarchy.paths), {}
    has_paths = hierarchy.separator and hierarchy.separator in "".join(spelling.values())
    try:
        for cell, tags in split.items():
            labels = [spelling[tag] for tag in present(tags)]
            limits.SET_SIZE.check(len(labels))
            implied = taxonomy.inner_labels(labels) if has_paths else ()
            labels = [label for label in labels if label not in implied]
            labels += [above for label in labels for above in hierarchy.ancestors.get(label, ())]
            sets[cell] = taxonomy.reduce(list(filter(None, labels)))
        for label in spelling.values():
            taxonomy.path(label)  # refuses one that is too deep or has two places
    except InputError as error:
        raise InputError(error.cause, table.source) from error
    if options.taxonomy:
        _warn_of_unplaced(set(spelling.values()) - {""}, hierarchy, options)
    renaming, rows = Renaming.of(schema), list(map(sets.__getitem__, found.cells))
    unknown = found.unknown and renaming.unknown(found.unknown, rows)
    lists_some = options.mode is Mode.KNOWN and not indicator_columns(table, schema)
    columns = renaming.each(indicator_columns(table, schema))
    every = list(dict.fromkeys(filter(None, [*schema.labels, *columns, *spelling.values()])))
    if votes & {0, None} or lists_some:
        unknown_by_cell = {}
        for cell, tags in split.items():
            # Where objects say which labels are absent, they say nothing of those they omit.
            omits_unknown = 0 in tags.values() or (0 in votes and cell[:1] == "{")
            omits_unknown = omits_unknown or (lists_some and (bool(tags) or cell == ""))
            unknown_by_cell[cell] = _unknown_labels(tags, spelling, every if omits_unknown else ())
        unknown = (
            list(map(unknown_by_cell.__getitem__, found.cells))
            if any(unknown_by_cell.values())
            else None
        )
    return rows, unknown, every


def _unknown_labels(
    votes: Mapping[str, Any], spelling: Mapping[str, str], unless_named: Iterable[str]
) -> LabelSet:
    given = {spelling[tag] for tag in present(votes)} | {""}
    marked = [
        spelling[t] for t, value in votes.items() if value is None and spelling[t] not in given
    ]
    named = {spelling[tag] for tag in votes}
    return (*marked, *(label for label in unless_named if label not in named))


def _warn_of_unplaced(used: set[str], hierarchy: Hierarchy, options: ReadOptions) -> None:
    unplaced = sorted(used.difference(hierarchy.names))
    if unplaced and len(unplaced) == len(used) and not options.labels_optional:
        cause = f"none of the labels, such as {quoted(unplaced[0])}, is in this taxonomy"
        raise InputError(cause, options.taxonomy)
    if unplaced:
        message = f"{options.taxonomy} has no place for {listing(unplaced)}: kept at the top level"
        warnings.warn(message, Notice, stacklevel=2)
