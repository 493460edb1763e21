"""From the odds of single words to the probabilities of whole connectives."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from crfrank.discourse.text.document import Document, Tokens, is_word, runs

_MOST_WORDS = 6  # in a run that no lexicon lists
_NEGLIGIBLE = -7.0  # the log-odds of a run that is not worth keeping
# What a lexicon adds to the log-odds. Chosen on German and Italian: see docs/multilingual.md.
_UNLISTED = -0.75  # for a run that it lacks
_FURTHER_WORD = 2.5  # for each word of a listed form after the first


class WordOdds(NamedTuple):
    """For each token, log-odds against its being no part of a connective."""

    first: np.ndarray  # of opening a connective, or a part of a discontinuous one
    later: np.ndarray  # of continuing one
    # Bool: the encoder read the token in one piece with the last, as it does Chinese characters.
    is_bound: np.ndarray

    def may_end_with(self, token: int) -> bool:
        return not self.is_bound[token + 1 : token + 2].any()


def connective_probabilities(
    document: Document, odds: WordOdds, listed: Sequence[Tokens] | None
) -> dict[Tokens, float]:
    """Of the likely runs, and of the occurrences that a lexicon has `listed`, if there is one."""
    weights = dict(_likely_runs(document, odds))
    if listed is not None:
        listed = [own for own in listed if all(_is_whole(odds, part) for part in runs(own))]
        weights = _with_lexicon(document, odds, weights, listed)
    shares = {tuple(run): p for run, p in run_probabilities(weights, len(document)).items()}
    # The parts of "either … or" stand or fall together. What the whole takes, they lose.
    for tokens in sorted(_joinable(document, listed or ()), key=lambda own: own[-1] - own[0]):
        parts = list(map(tuple, runs(tokens)))
        shares[tokens] = min(shares[part] for part in parts)
        for part in parts:
            shares[part] -= shares[tokens]
    return shares


def run_probabilities(weights: Mapping[range, float], length: int) -> dict[range, float]:
    """Each run's marginal, where a choice of disjoint runs has the sum of their log-weights."""
    before = _log_totals(((run.start, run.stop, w) for run, w in weights.items()), length)
    mirrored = ((length - run.stop, length - run.start, w) for run, w in weights.items())
    after = _log_totals(mirrored, length)[::-1]
    return {
        run: min(float(np.exp(before[run.start] + weight + after[run.stop] - after[0])), 1.0)
        for run, weight in weights.items()
    }


def _log_totals(weighted: Iterable[tuple[int, int, float]], length: int) -> np.ndarray:
    """For each position, the log of the total weight of all choices among the tokens before it."""
    ending = defaultdict(list)
    for start, stop, weight in weighted:
        ending[stop].append((start, weight))
    totals = np.zeros(length + 1)
    for stop in range(1, length + 1):
        options = [totals[start] + weight for start, weight in ending[stop]]
        totals[stop] = np.logaddexp.reduce([totals[stop - 1], *options])
    return totals


def _likely_runs(document: Document, odds: WordOdds) -> Iterator[tuple[range, float]]:
    """Runs of words that no punctuation or sentence end interrupts, with their log-weights."""
    for start in np.flatnonzero((odds.first > _NEGLIGIBLE) & ~odds.is_bound).tolist():
        weight, end = 0.0, document.sentences[document.sentence_of(start)].stop
        for token in range(start, min(start + _MOST_WORDS, end)):
            if not odds.is_bound[token]:
                weight += float((odds.first if token == start else odds.later)[token])
            if weight <= _NEGLIGIBLE or not is_word(document, token):
                break
            if odds.may_end_with(token):
                yield range(start, token + 1), weight


def _is_whole(odds: WordOdds, part: range) -> bool:
    return not odds.is_bound[part.start] and odds.may_end_with(part[-1])


def _with_lexicon(
    document: Document, odds: WordOdds, found: Mapping[range, float], listed: Sequence[Tokens]
) -> dict[range, float]:
    """An unlisted run within a listed form, such as "parce" in "parce qu'", counts for that."""
    parts = {part for tokens in listed for part in runs(tokens)}
    unlisted = {run: weight for run, weight in found.items() if run not in parts}
    weights = {}
    for part in sorted(parts, key=lambda part: (len(part), part.start)):
        within = (range(start, stop) for start, stop in combinations([*part, part.stop], 2))
        pieces = [unlisted.pop(run) for run in within if run in unlisted]
        weights[part] = float(np.logaddexp.reduce([_listed_weight(document, odds, part), *pieces]))
    return weights | {run: weight + _UNLISTED for run, weight in unlisted.items()}


def _listed_weight(document: Document, odds: WordOdds, part: range) -> float:
    """The lexicon knows where a form of several words begins, so each may have either tag."""
    words = [token for token in part if is_word(document, token) and not odds.is_bound[token]]
    if len(words) < 2:
        return float(odds.first[(words or part)[0]])
    either = np.logaddexp(odds.first[words], odds.later[words])
    return float(either.sum()) + _FURTHER_WORD * (len(words) - 1)


def _joinable(document: Document, listed: Sequence[Tokens]) -> Iterator[Tokens]:
    """The discontinuous occurrences, but not those that are likelier to be two connectives.

    Where each part is a form of its own, they must differ and share a sentence.
    """
    alone = set(listed)
    for tokens in listed:
        parts = list(map(tuple, runs(tokens)))
        differ = len(set(map(document.form, parts))) > 1
        is_close = document.sentence_of(tokens[0]) == document.sentence_of(tokens[-1])
        if len(parts) > 1 and ((differ and is_close) or not alone.issuperset(parts)):
            yield tokens
