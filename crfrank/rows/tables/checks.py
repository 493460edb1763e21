"""Checks of what a reading comes to. They know no format, so they also catch what no rule does."""

import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from crfrank.errors import InputError, Notice
from crfrank.rows.dataset import Dataset
from crfrank.rows.schema import TABLES, ReadOptions, Schema
from crfrank.rows.tables import roles as role
from crfrank.rows.tables.cells import FALSE, MISSING, TRUE, list_or_dict
from crfrank.rows.tables.label_cells import label_cells, present, split_cells
from crfrank.rows.tables.table import CellTable, Tags
from crfrank.rows.tables.tags import tag_marks
from crfrank.runtime.strings import folded, listing, quoted

_FEWEST_ROWS = 10  # in fewer, a column may agree with the labels by chance
_LEAST_SURPRISE = 15  # nats, for a column that predicts the labels
_BETWEEN_PIECES = re.compile(r"(?<=[^\W_])( and |\\n|<br ?/?>|[\W_]+)(?=[^\W_])")
_WITHIN_NAMES = ("_", "-", " ", "'")


def ask_about_pieces(
    cells: Collection[Tags], uses: Mapping[str, int], schema: Schema, table: CellTable
) -> None:
    """Stop if each cell has become one label, though the cells look like lists of labels."""
    filled = [cell for cell in cells if cell]
    if schema.tag_separator is None and len(schema.tag_marks) == 1:
        _ask_about_remains(uses, schema.tag_marks, table.source)
    is_settled = schema.tag_separator is not None or schema.tag_marks or table.hierarchy
    if is_settled or schema.levels or schema.columns(role.INDICATOR):
        return
    is_guessed = all(isinstance(cell, str) and list_or_dict(cell) is None for cell in filled)
    if not is_guessed and (table.format in TABLES or any(len(cell) > 1 for cell in filled)):
        return
    marks = Counter(
        m.strip(" ") or " " for label in uses for m in set(_BETWEEN_PIECES.findall(label))
    )
    for mark, _ in marks.most_common(4):
        mark = " and " if mark == "and" else mark
        if mark not in (".", (schema.path_separator or "").strip()) and _joins_labels(mark, uses):
            example = quoted(max((label for label in uses if mark in label), key=uses.__getitem__))
            cause = f"{example} and others look like several labels: give `tag_separator={mark!r}`"
            cause += f", `path_separator={mark!r}` for paths, or `tag_separator=''` if each is one"
            if is_guessed:
                raise InputError(cause, table.source)
            warnings.warn(f"{table.source}: {cause}", Notice, stacklevel=2)
            return


def _ask_about_remains(labels: Collection[str], mark: str, source: str) -> None:
    """A separator such as SharePoint's `;#` is longer than `mark`, and the rest stays behind."""
    twice = sorted(x for x in labels if not x[:1].isalnum() and x[1:] in labels)
    if len(twice) >= max(2, len(labels) / 4):
        cause = f"there are both {quoted(twice[0])} and {quoted(twice[0][1:])}, and others likewise"
        advice = f"give `tag_separator={mark + twice[0][0]!r}`, or `tag_separator={mark!r}`"
        raise InputError(f"{cause}: {advice} if they differ", source)


def _joins_labels(mark: str, uses: Mapping[str, int]) -> bool:
    """Whether the pieces stand alone too, or recur in any order within cells that mostly differ.

    The steps of paths and URIs recur as well, but keep their places.
    """
    split = [list(filter(None, map(str.strip, label.split(mark)))) for label in uses]
    joined = [pieces for pieces in split if pieces[1:]]
    moving = {pieces[0] for pieces in split if pieces} & {p for own in joined for p in own[1:]}
    with_moving = sum(not moving.isdisjoint(pieces) for pieces in joined)
    of_labels = sum(all(piece in uses for piece in pieces) for pieces in joined)
    distinct = len(uses) / sum(uses.values())
    if mark in _WITHIN_NAMES:  # `card_arrival` and `lost_card` are classes, so this takes more
        has_few_words = mark == " " and len(uses) > len(set().union(*split))
        is_varied = has_few_words or (len(uses) >= 80 and distinct >= 0.8)
        is_varied = is_varied and with_moving >= 0.6 * len(joined)
        return len(joined) >= 3 and (
            2 * of_labels >= len(joined) or (is_varied and 2 * len(joined) > len(uses))
        )
    is_varied = 4 * len(joined) >= len(uses) and with_moving >= 3
    least_moving = 0.2 if distinct >= 0.5 else 0.7
    return of_labels > 0.3 * len(joined) or (
        is_varied and with_moving >= least_moving * len(joined)
    )


def without_leaks(sample: CellTable, schema: Schema, given: Collection[str]) -> Schema:
    """Leave out columns that repeat the labels, and name any that predicts them by itself.

    The roles of the `given` columns were not guessed, and stay.
    """
    rows, sets = _label_sets(sample, schema)
    if len(set(sets)) < 2:
        return schema
    sample, used = sample[rows], schema.columns(*role.USED)
    guessed = [n for n in used if n not in given and role.role_by_name(n) != role.TEXT]
    columns = {name: sample.columns[name].cells() for name in guessed}
    spelt_out = _columns_of_vector(sample, schema, columns)
    leaks = spelt_out or _repeating_columns(columns, sets, schema.columns(role.LABELS))
    if leaks and (len(leaks) < len(used) or sample.features is not None):
        roles = dict.fromkeys(leaks, role.IGNORED)
        if spelt_out and (vector := schema.columns(role.LABELS)[0]) not in given:
            roles = dict.fromkeys(leaks, role.INDICATOR) | {vector: role.IGNORED}
        else:
            message = f"leaving out {listing(leaks)}, since that repeats the labels"
            advice = "`numeric=` or `categorical=` keeps a column"
            warnings.warn(f"{sample.source}: {message} ({advice})", Notice, stacklevel=2)
        schema = replace(schema, roles=schema.roles | roles)
    codes = np.unique(list(map(str, map(sorted, sets))), return_inverse=True)[1]
    if perfect := [n for n, values in _features(sample, schema, codes) if _predicts(values, codes)]:
        message = (
            f"{listing(perfect, 3)} alone gives the labels of all {len(sets):,} rows looked at"
        )
        advice = "if it is not known before they are, leave it out with `ignore=`"
        warnings.warn(f"{sample.source}: {message}: {advice}", Notice, stacklevel=2)
    return schema


def _label_sets(sample: CellTable, schema: Schema) -> tuple[np.ndarray, list[frozenset[str]]]:
    """The rows whose labels are wholly known, and those. Bad cells are reported later."""
    try:
        found = label_cells(sample, schema)
    except InputError:
        found = None
    cells = found.cells if found else ()
    marks = sample.tag_marks or tag_marks(cell for cell in set(cells) if isinstance(cell, str))
    split = split_cells(set(cells), replace(schema, tag_marks=marks))
    sets = {
        cell: frozenset(map(folded, present(tags))) for cell, tags in split.items() if cell != ""
    }
    unknown = (found and found.unknown) or [()] * len(cells)
    rows = [row for row, cell in enumerate(cells) if cell in sets and not unknown[row]]
    return np.array(rows, np.intp), [sets[cells[row]] for row in rows]


def _columns_of_vector(
    sample: CellTable, schema: Schema, columns: Mapping[str, list[str]]
) -> list[str]:
    """The 0/1 columns that have the same values, in the same order, as labels like `[1, 0, 1]`."""
    labels = [name for name in schema.columns(role.LABELS) if name in sample.columns]
    cells = sample.columns[labels[0]].cells() if labels else []
    vectors = [list_or_dict(cell) or [] for cell in cells]
    if len(set(map(len, vectors))) > 1:
        return []
    bits = [tuple(map(str, column)) for column in zip(*vectors, strict=True)]
    wanted, own = list(map(_as_switch, bits)), list(map(_as_switch, columns.values()))
    starts = (at for at in range(len(own)) if own[at : at + len(wanted)] == wanted)
    start = next(starts, None) if wanted[1:] and None not in wanted else None
    return [] if start is None else list(columns)[start : start + len(wanted)]


def _repeating_columns(
    columns: Mapping[str, list[str]], sets: Sequence[frozenset[str]], label_columns: list[str]
) -> list[str]:
    """Those that list the labels, count them, have other names for them, or mark one each."""
    spelt, sizes = list(map(_words, sets)), [str(len(labels)) for labels in sets]
    stems = tuple(folded(name).removesuffix("s") for name in label_columns)
    prefix = re.compile(rf"^({'|'.join(map(re.escape, stems))})s?[ _.:-]")
    marks = defaultdict(set)
    for label in set().union(*sets):
        marks[tuple(label in labels for labels in sets)].add(label)
    found, switches, marked, is_enough = [], [], set[str](), len(sets) >= _FEWEST_ROWS
    for name, cells in columns.items():
        labels = marks.get(_as_switch(cells) or (), set())
        if all(_words([cell]) == words for cell, words in zip(cells, spelt, strict=True)):
            found += [name] * (is_enough or not all(map(str.isdecimal, cells)))
        elif is_enough and (
            prefix.sub("", folded(name)) in labels
            or (cells == sizes and len(set(sizes)) > 1)
            or (stems and prefix.match(folded(name)) and _one_to_one(cells, sets))
        ):
            found.append(name)
        elif is_enough and labels:
            switches.append(name)
        marked |= labels
    # One 0/1 column may well be what decides a label. One for every label is a copy.
    return found + switches * (marked == set().union(*sets) and len(marks) > 1)


def _words(cells: Iterable[str]) -> list[str]:
    return sorted(re.findall(r"\w+", folded(" ".join(c for c in cells if c not in MISSING))))


def _as_switch(cells: Sequence[str]) -> tuple[bool, ...] | None:
    is_binary = all(cell in TRUE or cell in FALSE or not cell for cell in cells)
    return tuple(cell in TRUE for cell in cells) if is_binary else None


def _one_to_one(cells: Sequence[str], sets: Sequence[frozenset[str]]) -> bool:
    return len(set(zip(cells, sets, strict=True))) == len(set(cells)) == len(set(sets)) < len(sets)


def _features(
    sample: CellTable, schema: Schema, codes: np.ndarray
) -> Iterator[tuple[str, np.ndarray]]:
    """Each column or named feature that is not text, as numbers."""
    for name in schema.columns(role.NUMERIC, role.CATEGORICAL, role.LIST):
        if (column := sample.columns.get(name)) is not None:
            numbers = column.plain_numbers(".") if schema.roles[name] == role.NUMERIC else None
            yield name, column.coded[1] if numbers is None else numbers
    if sample.features is not None:
        matrix, names = sparse.csc_array(sample.features.values), sample.features.names or ()
        # All rows in which a perfect feature is zero have the same labels.
        fewest = len(codes) - np.bincount(codes).max()
        for place in np.flatnonzero(np.diff(matrix.indptr) >= fewest).tolist():
            yield names[place], matrix[:, [place]].toarray().ravel()


def _predicts(values: np.ndarray, codes: np.ndarray) -> bool:
    """Whether each of a few values, or each range of values, has just one set of labels."""
    order = np.argsort(values := np.nan_to_num(values.astype(float), nan=np.finfo(float).max))
    new_value, new_set = values[order][1:] != values[order][:-1], np.diff(codes[order]) != 0
    if (new_set & ~new_value).any():
        return False
    shares = np.bincount(codes) / len(codes)
    parts = len(shares) if new_set.sum() + 1 == len(shares) else new_value.sum() + 1
    surprise = (len(codes) - parts) * -(shares @ np.log(shares))
    return bool(4 * parts <= len(codes) and surprise >= _LEAST_SURPRISE)


def report_new_values(data: Dataset, options: ReadOptions) -> None:
    """Say if a later file has a column of categories of which training knew none."""
    known = {*options.trained.categories, *options.trained_features}
    prefixes = {f"{role.feature_name(name)}=" for name in data.schema.columns(role.CATEGORICAL)}
    prefixes |= {f"{role.feature_name(name)}:" for name in data.schema.columns(role.LIST)}
    values = defaultdict(list)
    for name in data.instances.names or ():
        found = re.match(r"[^=]+=", name) if len(data) >= _FEWEST_ROWS else None
        if prefix := next(filter(name.startswith, prefixes), found and found[0]):
            values[prefix].append(name)
    new = tuple(prefix for prefix, names in values.items() if known.isdisjoint(names))
    trained = sorted(name for name in known if name.startswith(new))
    if new := tuple(prefix for prefix in new if any(name.startswith(prefix) for name in trained)):
        earlier = [name for name in trained if name.startswith(new[0])]
        message = f"no value of {listing([prefix[:-1] for prefix in new], 4)} is known"
        examples = f"it has {listing(values[new[0]], 2)}, and training had {listing(earlier, 2)}"
        warnings.warn(f"{data.source}: {message}: {examples}", Notice, stacklevel=2)
