"""Finding the rows of two annotators' files that are the same item."""

from collections import Counter
from collections.abc import Hashable, Sequence

from crfrank.errors import InputError
from crfrank.formats.items import Items
from crfrank.formats.tables.concordance import CONNECTIVE_NAMES
from crfrank.rows.tables import roles as role
from crfrank.runtime.strings import folded, quoted

Pair = tuple[list[int], list[int]]  # an item's rows in each file


def paired_rows(first: Items, second: Items) -> list[Pair]:
    """By id, or else by text. An item has several rows where a file gives each label its own."""
    files, contents = (first, second), _contents(first, second)
    ids = [_given_ids(items) for items in files]
    pairs = _matched(*(own or items.ids for own, items in zip(ids, files, strict=True)))
    if contents is None:
        if not all(ids) and len(first) != len(second):
            cause = f"this file has {len(second):,} rows and {first.source} has {len(first):,}"
            raise InputError(f"{cause}: name a column that matches them with `id=`", second.source)
        return pairs
    differing = [
        ours[0]
        for ours, theirs in pairs
        if len({*map(contents[0].__getitem__, ours), *map(contents[1].__getitem__, theirs)}) > 1
    ]
    if pairs and not differing:
        return pairs
    if first.id_column and second.id_column and pairs:
        if 2 * len(differing) < len(pairs):  # someone has corrected a few texts
            return pairs
        cause = f"the id {quoted(first.ids[differing[0]])} has another text in {first.source}"
        advice = "if the ids do not match the rows, leave them out with `ignore=`"
        raise InputError(f"{cause}, as most do: {advice}", second.source)
    # In a concordance, a repeated use gives it a further sense. Elsewhere it is another item.
    return _matched(*(contents if first.is_concordance else map(_with_repeats_numbered, contents)))


def _given_ids(items: Items) -> Sequence[str] | None:
    columns = (items.columns[name] for name in items.columns_of(role.ID))
    return next((cells for cells in columns if all(cells)), None)


def _contents(first: Items, second: Items) -> list[list[Hashable]] | None:
    """For each file and row, what an annotator saw."""
    names: list[Sequence[str]] = []
    if first.is_concordance and second.is_concordance:
        names = [CONNECTIVE_NAMES, ["occurrence"]]
    if not (first.text_column and second.text_column):
        return None
    own = [first.columns[first.text_column], second.columns[second.text_column]]
    same_name = second.column(first.text_column)
    shared = [
        (own[0], same_name or own[1]),
        *((first.column(*n), second.column(*n)) for n in names),
    ]
    sides = zip(*(pair for pair in shared if all(pair)), strict=True)
    return [[tuple(map(folded, cells)) for cells in zip(*side, strict=True)] for side in sides]


def _with_repeats_numbered(keys: Sequence[Hashable]) -> list[Hashable]:
    seen, numbered = Counter[Hashable](), list[Hashable]()
    for key in keys:
        numbered.append((key, seen[key]))
        seen[key] += 1
    return numbered


def _matched(first: Sequence[Hashable], second: Sequence[Hashable]) -> list[Pair]:
    pairs: dict[Hashable, Pair] = {}
    for side, keys in enumerate((first, second)):
        for row, key in enumerate(keys):
            pairs.setdefault(key, ([], []))[side].append(row)
    return [pair for pair in pairs.values() if all(pair)]
