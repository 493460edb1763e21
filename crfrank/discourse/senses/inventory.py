"""The senses that a corpus uses: counting them, and noticing those that are mistyped."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from pathlib import Path

from crfrank.discourse.lexicon.spelling import normalise_sense
from crfrank.discourse.lexicon.taxonomies import TAXONOMIES, nodes
from crfrank.discourse.text.document import Document
from crfrank.errors import InputError, Notice
from crfrank.formats.hierarchy import read_hierarchy
from crfrank.runtime.files import PathName

_LEAST_SIMILARITY = 0.75  # two letters swapped in a word of four
_MOST_SHOWN = 50


def count_senses(documents: Iterable[Document]) -> Counter[str]:
    return Counter(s for d in documents for relation in d.relations for s in relation.senses)


def sense_listing(documents: Iterable[Document]) -> list[str]:
    """A line for each sense with its count, the most frequent first."""
    counts = count_senses(documents)
    lines = [f"{count:8,}  {sense}" for sense, count in counts.most_common(_MOST_SHOWN)]
    return lines + [f"and {len(counts) - len(lines):,} rarer senses"] * (len(counts) > len(lines))


def check_senses(documents: Sequence[Document], taxonomy: PathName | None = None) -> None:
    """Refuse senses outside `taxonomy`. Without one, question those that look like typos."""
    counts = count_senses(documents)
    place = {s: d.name for d in reversed(documents) for r in d.relations for s in r.senses}
    if taxonomy is not None:
        allowed = _declared(taxonomy)
        for sense in (sense for sense in counts if sense not in allowed):
            meant = _mistyped_from(sense, allowed)
            advice = f"; did you mean {meant!r}?" if meant else ""
            raise InputError(f"{sense!r} is not in the taxonomy {taxonomy}{advice}", place[sense])
        return
    built_in = [node for leaves in TAXONOMIES.values() for node in nodes(leaves)]
    by_count = [sense for sense, _ in counts.most_common()]
    for rank, sense in enumerate(by_count):
        if sense in built_in:
            continue
        trusted = [s for n, s in enumerate(by_count) if n < rank or s in built_in]
        if meant := _mistyped_from(sense, trusted):
            warnings.warn(
                f"{place[sense]}: is {sense!r} ({counts[sense]:,}) a typo for {meant!r} "
                f"({counts[meant]:,})? They are trained as two senses; `taxonomy=` lists the "
                "allowed ones",
                Notice,
                stacklevel=2,
            )


def _declared(taxonomy: PathName) -> list[str]:
    """All nodes of a built-in taxonomy, or of the one in a file."""
    if Path(taxonomy).is_file():
        hierarchy = read_hierarchy(taxonomy, None).written_with(".")
        return list(map(normalise_sense, nodes(hierarchy.paths or tuple(hierarchy.ancestors))))
    if leaves := TAXONOMIES.get(str(taxonomy).lower().replace("-", "")):
        return nodes(leaves)
    raise InputError(f"no such file, and not one of {', '.join(TAXONOMIES)}", taxonomy)


def _mistyped_from(sense: str, others: Iterable[str]) -> str | None:
    return next((other for other in others if _is_typo(sense, other)), None)


def _is_typo(sense: str, other: str) -> bool:
    """Whether two paths differ in one step, by a letter or two.

    Numbers and prefixes are how taxonomies tell related senses apart: Arg1 and Arg2, Synchronous
    and Asynchronous.
    """
    steps, other_steps = (name.casefold().split(".") for name in (sense, other))
    differing = [(a, b) for a, b in zip(steps, other_steps, strict=False) if a != b]
    if len(steps) != len(other_steps) or len(differing) > 1:
        return False
    return all(
        abs(len(a) - len(b)) <= 2
        and re.findall(r"\d+", a) == re.findall(r"\d+", b)
        and not (a.endswith(b) or b.endswith(a))
        and SequenceMatcher(None, a, b).ratio() >= _LEAST_SIMILARITY
        for a, b in differing
    )
