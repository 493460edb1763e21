"""A row as a page quotes it: its text or largest features, with some of them highlighted."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse

from crfrank.rows.dataset import Dataset

_MOST_CHARACTERS = 20_000  # of an example; a page may have hundreds
_MOST_FEATURES = 15


def locate_row(data: Dataset, row: int) -> tuple[str, list[str]]:
    """A row's id, and its text or else its largest features."""
    text = _text(data, row) or _features(data, row)
    if (more := len(text) - _MOST_CHARACTERS) > 0:
        text = f"{text[:_MOST_CHARACTERS]}… ({more:,} more characters)"
    return str(data.ids[row]), [text]


def marked_row(data: Dataset, row: int, features: Sequence[str]) -> tuple[list[str], list[str]]:
    """The whole row with each feature highlighted once, and the features in the row's own words.

    Features that overlap, such as a word and a pair that has it, become one.
    """
    text = _text(data, row) or _features(data, row)
    named = [reason for feature in features for reason in _located(text, feature)]
    spans = [reason for reason in named if not isinstance(reason, str)]
    joined: list[list[int]] = []
    for start, stop in sorted(spans):
        if joined and start < joined[-1][1]:
            joined[-1][1] = max(joined[-1][1], stop)
        else:
            joined.append([start, stop])

    def in_words(reason: str | tuple[int, int]) -> str:
        if isinstance(reason, str):
            return reason
        return next(f"“{text[a:b]}”" for a, b in joined if a <= reason[0] < b)

    cuts = [0, *(cut for span in joined for cut in span), len(text)]
    pieces = [text[start:stop] for start, stop in pairwise(cuts)]
    return pieces, list(dict.fromkeys(map(in_words, named)))


def _located(text: str, feature: str) -> list[str | tuple[int, int]]:
    """Where a feature stands in the text, or else its name."""
    kind, _, term = feature.partition(":")
    if kind == "text":
        return [_span(text, term) or f"“{term}”"]
    if kind == "name matches":
        found = (_span(text, word, whole=True) for word in term.split())
        return list(filter(None, found)) or [f"words like “{term}”"]
    return [feature]


def _span(text: str, term: str, whole: bool = False) -> tuple[int, int] | None:
    """Where a term of the text features first stands."""
    tokens = term.split(" ")
    parts = [re.escape(token).replace("'", "['’]") for token in tokens if token != "<>"]
    before = r"\A\s*" if tokens[0] == "<>" else ""
    after = r"\s*\Z" if tokens[-1] == "<>" else ""
    body = r"\s*".join(parts)
    # The second is for scripts without spaces.
    patterns = rf"{before}(?<!\w)({body})(?!\w){after}", f"{before}({body}){after}"
    for pattern in patterns[:1] if whole else patterns:
        if parts and (found := re.search(pattern, text, re.IGNORECASE)):
            return found.span(1)
    return None


def _text(data: Dataset, row: int) -> str:
    return data.instances.texts[row] if data.instances.texts is not None else ""


def _features(data: Dataset, row: int) -> str:
    values = sparse.csr_array(data.instances.values[[row]])
    names = data.instances.names or range(data.instances.shape[1])
    entries = zip(values.indices.tolist(), np.nan_to_num(values.data).tolist(), strict=True)
    features = [
        str(names[column]) if value == 1 else f"{names[column]} = {value:.4g}"
        for column, value in sorted(entries, key=lambda entry: -abs(entry[1]))
        if value
    ]
    more = len(features) - _MOST_FEATURES
    shown = features[:_MOST_FEATURES] + ([f"and {more:,} more"] if more > 0 else [])
    return " · ".join(shown) or "(no features)"
