"""Cells that list tags: where to split them, which spellings are one, and which are paths."""

import json
import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain, pairwise
from typing import Any

from crfrank.errors import InputError, Notice
from crfrank.rows.tables.cells import MISSING, TO_HALF_WIDTH, list_or_dict, vote_share
from crfrank.runtime.strings import composed, folded, quoted

NO_LABELS = {"none", "None", "NONE", "(none)"}
BLANKS = MISSING - NO_LABELS

_TAG_SEPARATORS = ";|,# "  # in the order in which they are tried
_WHOLE = re.compile(r"(-?\d+)\.0")  # as pandas writes whole numbers in a column with gaps
_LINK = re.compile(r"\W+|and")  # between spaces, it joins the words beside it
_CODE = re.compile(r"[\d_]|://|^#")
_DOT_IN_NAME = re.compile(
    r"://|\. |^\d+\.0$|([a-z]-?| )\d+\.(\d|x\b)"  # a URI, an abbreviation, a version
    r"|\.((?i:js|net)|io|com|org|edu|gov|de|uk|ts|py|rb|rs|sh|php|html|xml|json|txt|exe)$"
)
_SEPARATOR_PATTERNS = {"#": r"(?<=\S)#(?=[^#\s])", ",": r",(?![^(\[]{0,80}[)\]])"}  # `C#`, `(0,10]`
_NAMING_KEYS = ("uri", "label", "name", "text", "id")


def tag_marks(
    cells: Iterable[str], known: Collection[str] = (), *, skip: str = "", source: str | None = None
) -> str:
    """The characters that separate tags in these cells.

    Given a `source`, an ambiguous character is an error, or at least gets a notice.
    """
    pieces, whole, marks = set[str](), set(known), ""
    for cell in cells:
        if (listed := list_or_dict(cell)) is None:
            pieces.update(map(str.strip, cell.split("\n")))
        else:
            whole.update(tag for tag in listed if isinstance(tag, str))
    for mark in (
        _TAG_SEPARATORS.strip() if any(" " in label for label in known) else _TAG_SEPARATORS
    ):
        split = {p: _split_at(p, mark) for p in pieces - whole if mark in p and mark != skip}
        split = {piece: tags for piece, tags in split.items() if tags != [piece]}
        has_links = any(map(_LINK.fullmatch, chain.from_iterable(split.values())))
        if not split or (mark == " " and (marks or has_links)):
            continue
        alone = pieces.difference(split).union(whole, *(t for t in split.values() if not t[1:]))
        if marks or mark == "#":  # then every piece must also occur on its own
            evidence = sum(alone.issuperset(tags) for tags in split.values()) / len(split)
        elif mark == ",":
            evidence = _evidence_for_commas(split, alone)
        else:
            evidence = _evidence_for_spaces(split.values(), alone) if mark == " " else 1
        example = quoted(max(split))
        if evidence >= 0.5 or (evidence > 0.3 and known):
            if (
                source
                and mark == ","
                and all(", " in cell and alone.isdisjoint(t) for cell, t in split.items())
            ):
                message = f"{source}: reading {example} as several labels"
                warnings.warn(f"{message} (`tag_separator=''` keeps it whole)", Notice, 2)
            marks += mark
            pieces = pieces.difference(split).union(*split.values())
        elif source and not marks and evidence > 0.2:
            cause = f"{example} could be one label or several: say which with "
            raise InputError(f"{cause}`tag_separator=''` or `tag_separator={mark!r}`", source)
        elif source and mark == ",":
            message = f"{source}: reading {example} as one label"
            warnings.warn(f"{message} (`tag_separator={mark!r}` splits it)", Notice, stacklevel=2)
    return marks


def _evidence_for_commas(split: Mapping[str, list[str]], alone: set[str]) -> float:
    """The share of commas at which a piece also occurs alone, or beside another piece."""
    if 2 * sum(", " not in cell for cell in split) >= len(split):
        return 1  # a name would have a space after its comma
    neighbours = {  # of a path, only the step that touches the comma counts
        (left.rpartition(">")[2], right.partition(">")[0]): left in alone or right in alone
        for tags in split.values()
        for left, right in pairwise(tags)
    }
    lefts = Counter(left for left, _ in neighbours)
    rights = Counter(right for _, right in neighbours)
    evidence = [
        is_alone or lefts[left] > 1 or rights[right] > 1 or (right, left) in neighbours
        for (left, right), is_alone in neighbours.items()
    ]
    return sum(evidence) / len(evidence) if evidence else 1


def _evidence_for_spaces(cells: Collection[list[str]], alone: set[str]) -> float:
    """The share of cells that hold only codes, or only words that stand alone or mix freely."""
    before, after = defaultdict(set), defaultdict(set)
    for left, right in chain.from_iterable(map(pairwise, cells)):
        before[right].add(left)
        after[left].add(right)
    words = set().union(*cells)
    names = {word for word in words if word[0].isupper() and not word.isupper()}
    free = {w for w in before.keys() & after.keys() - names if len(before[w] | after[w]) > 2}
    codes, tags = set(filter(_CODE.search, words)), alone | free
    evidence = [cell for cell in cells if codes.issuperset(cell) or tags.issuperset(cell)]
    # `Science Fiction` may well be a label of its own beside `Science` and `Fiction`.
    is_doubtful = (names - codes).intersection(chain(*evidence)) and len(evidence) < max(
        len(cells), 2
    )
    return min(len(evidence) / len(cells), 0.4 if is_doubtful else 1)


def split_cell(cell: str, marks: Sequence[str], known: Collection[str] = ()) -> dict[str, Any]:
    """A cell's tags, each with the share of votes for it, or None if it is marked as unknown."""
    if cell in known:
        return {cell: 1}
    if (listed := list_or_dict(cell)) is not None:
        return named_in(listed)
    if "\n" in cell:
        lines = [line.strip() for line in cell.split("\n")]
        return {t: v for line in lines for t, v in split_cell(line, marks, known).items()}
    tags = [] if cell in MISSING or cell in NO_LABELS else [cell]
    if tags and len(marks) == 1 and marks[0]:
        return dict.fromkeys(_split_at(cell, marks[0]), 1)
    for mark in filter(None, marks):
        tags = [t for tag in tags for t in ([tag] if tag in known else _split_at(tag, mark))]
    return dict.fromkeys(tags, 1)


@lru_cache(1 << 16)  # inferring a schema and applying it split the same cells
def _split_at(cell: str, mark: str) -> list[str]:
    separator = _SEPARATOR_PATTERNS.get(mark) or re.escape(mark)
    if '"' in cell and mark.strip():  # Google Sheets quotes a tag that has a comma
        found = re.findall(rf'\s*(?:"([^"]*)"\s*|(.*?))(?:{separator}|\Z)', cell)
        pieces = list(map("".join, found))
    else:
        pieces = re.split(separator, cell) if mark in _SEPARATOR_PATTERNS else cell.split(mark)
    return list(filter(None, map(str.strip, pieces)))


def named_in(value: Any) -> dict[str, Any]:
    """The tags that a list or an object names."""
    if isinstance(value, list):
        if any(isinstance(item, list) for item in value):
            raise InputError(f"labels are a list of strings, not {quoted(value)}")
        return {tag: votes for item in value for tag, votes in named_in(item).items()}
    if not isinstance(value, dict):
        return {} if value is None else {str(value): 1}
    if isinstance(value.get("choices"), list):  # this and the next, from Label Studio
        return named_in(value["choices"])
    if isinstance(paths := value.get("taxonomy"), list) and set(map(type, paths)) <= {list}:
        return {" > ".join(map(str, path)): 1 for path in paths}
    votes = {tag: vote_share("?" if cell is None else str(cell)) for tag, cell in value.items()}
    if None not in votes.values():
        return {tag: cell if cell == cell else None for tag, cell in votes.items()}
    names = [value[key] for key in _NAMING_KEYS if isinstance(value.get(key), str | int)]
    if not names or "start" in value:
        raise InputError(f"labels are a list of strings, not {quoted(value)}")
    return {str(names[0]): 1}


def label_cell(labels: Sequence[str] | Mapping[str, Any], spaces_may_separate: bool = False) -> str:
    """One cell that is read back as these labels. The empty set is `[]`, not a blank."""
    is_plain = not any(
        re.search(r'[;|,\n\r]|\S#[^#\s]|^[\[({<"#]', label)
        or list_or_dict(label) is not None
        or (label in ("0", "1") and len(labels) > 1)  # `0; 1` would be a vector
        or label in MISSING
        or label in NO_LABELS
        or (spaces_may_separate and len(labels) == 1 and " " in label and " > " not in label)
        for label in labels
    )
    if labels and is_plain and not isinstance(labels, Mapping):
        return "; ".join(labels)
    return json.dumps(labels, ensure_ascii=False)


def path_separator(labels: Collection[str], given: str | None = None) -> str:
    """What divides these labels into steps; "" if they are flat."""
    spaced = f" {(given or '>').strip()} "
    if given != "" and any(spaced in label for label in labels):
        return spaced
    if given is not None:
        return given
    dotted = [label for label in labels if "." in label.strip(".")]
    return (
        ""
        if dotted and 2 * sum(map(bool, map(_DOT_IN_NAME.search, dotted))) >= len(dotted)
        else "."
    )


def trimmed(tag: str, separator: str | None) -> str:
    """A tag without spaces around its steps, or the angle brackets around a URI."""
    tag = composed(tag).strip()
    if tag[:1] + tag[-1:] == "<>" and "://" in tag:
        return tag[1:-1]
    if separator and separator != "." and separator.strip():
        steps = [step.strip() for step in tag.split(separator.strip())]
        return separator.join(steps) if all(steps) else tag
    return tag


def value_uses(cells: Iterable[Iterable[str]], counts: Iterable[int]) -> Counter[str]:
    """How many rows have each value, given the values of each distinct cell and its rows."""
    uses: defaultdict[str, int] = defaultdict(int)
    for values, count in zip(cells, counts, strict=True):
        for value in values:
            uses[value] += count
    return Counter(uses)


def comparable(name: str) -> str:
    """The same for `News`, `news` and `news.`, and for `2015` and pandas' `2015.0`."""
    if whole := _WHOLE.fullmatch(name):
        return whole[1]
    if len(name) == 1:  # `a` is not `A`
        return name
    return folded(trimmed(name, None).translate(TO_HALF_WIDTH)).removesuffix(".")


def usual_spellings(
    uses: Mapping[str, int], known: Collection[str], source: str | None = None
) -> dict[str, str]:
    """For each name the known spelling, or else the most frequent one. A `source` gets a notice."""
    exact = set(known)
    new = sorted((name for name in uses if name not in exact), key=lambda name: -uses[name])
    usual = {comparable(name): name for name in reversed([*known, *new])} if new else {}
    spelling = {name: name if name in exact else usual[comparable(name)] for name in uses}
    if source and (changed := [name for name in uses if spelling[name] != name]):
        others = f", and {len(changed) - 1:,} more likewise" if changed[1:] else ""
        warnings.warn(
            f"{source}: reading {quoted(changed[0])} as {quoted(spelling[changed[0]])}{others} "
            "(`keep_case=True` keeps them apart)",
            Notice,
            stacklevel=2,
        )
    return spelling
