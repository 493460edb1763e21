"""Label cells as people type them: splitting into tags, and merging variant spellings."""

import ast
import json
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from crfrank.errors import InputError, Notice
from crfrank.forest.taxonomy import LabelSet, Taxonomy
from crfrank.formats.hierarchy import Hierarchy
from crfrank.formats.options import ReadOptions
from crfrank.formats.parts import Tags
from crfrank.formats.tables.cells import NARROW
from crfrank.runtime import limits
from crfrank.runtime.strings import composed, folded, listing, quoted

_TAG_SEPARATORS = ";|,"
_WHOLE = re.compile(r"(-?\d+)\.0")  # as pandas writes whole numbers in a column with gaps
_BITS = {"0": False, "0.": False, "0.0": False, "1": True, "1.": True, "1.0": True}


def label_sets(
    rows: Sequence[Tags],
    options: ReadOptions,
    hierarchy: Hierarchy | None,
    *,
    typed: bool,
    source: str,
) -> tuple[list[LabelSet], str | None]:
    """Each row's labels, and the separator within their paths.

    Where people may have `typed` the labels, spellings that differ in case or spacing become one.
    """
    counts = Counter(rows)
    known = list(options.training.labels)
    whole = set(known)  # a known label is never split
    cells = [row for row in counts if isinstance(row, str) and row not in whole]
    mark = _tag_separator(cells, options, source)
    split: dict[Tags, Sequence[str]] = {cell: _split(cell, mark) for cell in cells}
    split |= {row: (row,) if isinstance(row, str) else row for row in counts if row not in split}
    if typed and _are_indicators(split.values()):
        split = {
            row: [str(place) for place, bit in enumerate(bits) if _BITS[bit.strip()]]
            for row, bits in split.items()
        }
    uses = Counter[str]()
    for row, tags in split.items():
        limits.SET_SIZE.check(len(tags), source)
        for tag in tags:
            uses[tag] += counts[row]
    limits.LABELS.check(len(uses), source)

    separator = _path_separator(uses, options, hierarchy)
    cleaned = {tag: _trimmed(tag, separator) for tag in uses}
    if typed and not options.keep_case:
        cleaned_uses = Counter[str]()
        for tag, label in cleaned.items():
            cleaned_uses[label] += uses[tag]
        spelling = usual_spellings(cleaned_uses, [*known, *_declared_names(hierarchy)], source)
        cleaned = {tag: spelling[label] for tag, label in cleaned.items()}

    taxonomy = Taxonomy(separator, hierarchy.paths if hierarchy else ())
    ancestors = hierarchy.ancestors if hierarchy else {}
    sets = {}
    try:
        for row, tags in split.items():
            labels = [cleaned[tag] for tag in tags if cleaned[tag]]
            if ancestors:
                labels += [above for label in labels for above in ancestors.get(label, ())]
            sets[row] = taxonomy.reduce(labels)
        for label in cleaned.values():
            taxonomy.path(label)  # refuses one that is too deep or has two places
    except InputError as error:
        raise InputError(error.cause, source) from error
    if options.taxonomy:
        _warn_of_unplaced(cleaned.values(), hierarchy, options)
    return list(map(sets.__getitem__, rows)), separator


def label_cell(labels: Sequence[str]) -> str:
    """One cell that is read back as these labels."""
    if any(re.search(rf"[{_TAG_SEPARATORS}\n\r]|^[\[({{\"]|^set\(\)$", label) for label in labels):
        return json.dumps(labels, ensure_ascii=False)
    return "; ".join(labels)


def label_column(rows: Sequence[LabelSet]) -> list[str]:
    """A column of cells that is read back as these sets."""
    if max(map(len, rows), default=0) == 1 and _spaces_separate_tags(set().union(*set(rows))):
        return [json.dumps(labels, ensure_ascii=False) for labels in rows]
    return list(map(label_cell, rows))


def separator_in_use(rows: Sequence[Tags], options: ReadOptions) -> str | None:
    """The path separator, if the labels themselves or an option settle it."""
    tags = (tag for row in set(rows) for tag in ([row] if isinstance(row, str) else row))
    separator = _path_separator(tags, options, None)
    return separator if options.path_separator or separator != "." else None


def usual_separator(labels: Iterable[str]) -> str:
    """The path separator, where no option gives one."""
    return " > " if any(" > " in label for label in labels) else "."


def usual_spellings(uses: Mapping[str, int], known: Sequence[str], source: str) -> dict[str, str]:
    """For each name the known spelling, or else the most frequent one."""

    def key(name: str) -> str:
        if whole := _WHOLE.fullmatch(name):
            return whole[1]
        if len(name.rpartition("=")[2]) == 1:  # `a` is not `A`
            return name
        return folded(name.translate(NARROW)).removesuffix(".")

    usual: dict[str, str] = {}
    for name in [*known, *sorted(uses, key=lambda name: -uses[name])]:
        usual.setdefault(key(name), name)
    exact = set(known)
    spelling = {name: name if name in exact else usual[key(name)] for name in uses}
    if changed := [name for name in uses if spelling[name] != name]:
        others = f", and {len(changed) - 1:,} more likewise" if changed[1:] else ""
        warnings.warn(
            f"{source}: reading {quoted(changed[0])} as {quoted(spelling[changed[0]])}{others} "
            "(`keep_case=True` keeps them apart)",
            Notice,
            stacklevel=2,
        )
    return spelling


def _tag_separator(cells: list[str], options: ReadOptions, source: str) -> str:
    if options.tag_separator is not None:
        return options.tag_separator
    text = "\n".join(cell for cell in cells if _list_literal(cell) is None)
    found = [mark for mark in _TAG_SEPARATORS if mark in text and mark != options.path_separator]
    if len(found) > 1:
        warnings.warn(
            f"{source}: splitting tags at {found[0]!r} and not at {found[1]!r} "
            "(`tag_separator=` chooses)",
            Notice,
            stacklevel=2,
        )
    return found[0] if found else _space_if_between_tags(text, options, source)


def _space_if_between_tags(text: str, options: ReadOptions, source: str) -> str:
    cells = set(text.split("\n"))
    if _spaces_separate_tags(cells, options.training.labels):
        return " "
    spaced = [cell for cell in cells if " " in cell.strip()]
    if spaced and " > " not in text and len(cells - {""}) > len(set(text.split())):
        message = f"{source}: reading {quoted(max(spaced))} as one label"
        warnings.warn(f"{message} (`tag_separator=' '` splits it)", Notice, stacklevel=2)
    return ""


def _spaces_separate_tags(cells: set[str], known: Sequence[str] = ()) -> bool:
    """Whether most spaces stand between numbers, or between tags that also stand alone."""
    alone = cells.union(known)
    spaced = [cell.split() for cell in cells if " " in cell.strip()]
    divided = sum(all(word in alone or word.isdecimal() for word in words) for words in spaced)
    return 2 * divided > len(spaced) and not any(" " in label for label in known)


def _are_indicators(rows: Collection[Sequence[str]]) -> bool:
    """Whether the rows are like `[0, 1, 0]`, which marks the label `1`."""
    if len(set(map(len, rows))) != 1 or any(tag.strip() not in _BITS for r in rows for tag in r):
        return False
    width = max(map(len, rows))
    return width > 2 or (width == 2 and len(rows) > 1)


def _split(cell: str, mark: str) -> Sequence[str]:
    listed = _list_literal(cell)
    if listed is not None:
        return listed
    if '"' in cell and mark.strip():  # Google Sheets quotes a tag that has a comma
        tag = rf'\s*(?:"([^"\n]*)"\s*|([^\n]*?))(?:{re.escape(mark)}|\n|\Z)'
        return [within or bare for within, bare in re.findall(tag, cell) if within or bare]
    return (cell.replace(mark, "\n") if mark else cell).split("\n")


def _list_literal(cell: str) -> list[str] | None:
    """The items of `['a', 'b']`, as pandas writes a list, and of `[a, b]` and `['a' 'b']`."""
    if cell == "set()":
        return []
    if cell[:1] + cell[-1:] not in ("[]", "()", "{}"):
        return None
    if not re.match(r".\s*['\"]", cell):
        inner = cell[1:-1]
        if re.fullmatch(r"[\d\s.,]*", inner) and (cell[0] != "(" or "," in inner or not inner):
            return inner.replace(",", " ").split()
        return inner.split(",") if cell[0] == "[" and "]" not in inner and "," in inner else None
    items = re.findall(r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\"""", cell[:100_000])
    try:
        with warnings.catch_warnings(action="ignore"):  # of unknown escapes
            return [ast.literal_eval(item).encode().decode() for item in items] or None
    except (SyntaxError, ValueError):
        return None


def _path_separator(
    tags: Iterable[str], options: ReadOptions, hierarchy: Hierarchy | None
) -> str | None:
    if options.path_separator == "":
        return None
    if hierarchy:
        return hierarchy.separator
    labels = [*options.training.labels, *tags]
    if options.path_separator is None:
        dotted = [label for label in labels if "." in label]
        separator = usual_separator(labels)
        return (
            None
            if separator == "." and dotted and all(map(_WHOLE.fullmatch, dotted))
            else separator
        )
    spaced = f" {options.path_separator.strip()} "
    return spaced if any(spaced in label for label in labels) else options.path_separator


def _trimmed(tag: str, separator: str | None) -> str:
    tag = composed(tag).strip()
    if separator and separator != "." and separator.strip():
        steps = [step.strip() for step in tag.split(separator.strip())]
        return separator.join(steps) if all(steps) else tag
    return tag


def _declared_names(hierarchy: Hierarchy | None) -> list[str]:
    if hierarchy is None or not hierarchy.separator:
        return list(hierarchy.ancestors) if hierarchy else []
    names = []
    for path in hierarchy.paths:
        steps = path.split(hierarchy.separator)
        names += steps + [hierarchy.separator.join(steps[: n + 1]) for n in range(len(steps))]
    return names


def _warn_of_unplaced(
    labels: Iterable[str], hierarchy: Hierarchy | None, options: ReadOptions
) -> None:
    used = set(labels) - {""}
    unplaced = sorted(used.difference(_declared_names(hierarchy)))
    if unplaced and len(unplaced) == len(used) and not options.labels_optional:
        cause = f"none of the labels, such as {quoted(unplaced[0])}, is in this taxonomy"
        raise InputError(cause, options.taxonomy)
    if unplaced:
        message = f"{options.taxonomy} has no place for {listing(unplaced)}: kept at the top level"
        warnings.warn(message, Notice, stacklevel=2)
