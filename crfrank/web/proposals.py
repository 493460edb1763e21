"""The sets that the page offers for a row."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from crfrank.forest.taxonomy import LabelSet
from crfrank.web.digits import DIGITS
from crfrank.web.labels import LabelTree
from crfrank.web.task import TAGGER

MOST_RANKED = 5
_LEAST_PROBABILITY = 0.005


class Offer(NamedTuple):
    labels: LabelSet
    source: str = ""
    probability: float | None = None
    digit: int | None = None


def offers(
    tree: LabelTree,
    ticked: LabelSet,
    ranked: Iterable[tuple[LabelSet, float]],
    unranked: Iterable[Offer],
) -> list[Offer]:
    """A model's sets and then others, each once, that have the ticked labels or some below them."""
    distinct = {
        frozenset(labels): Offer(tree.in_usual_order(labels, ticked), "", probability)
        for labels, probability in ranked
        if probability >= _LEAST_PROBABILITY
    }
    most = MOST_RANKED + 1 if distinct else len(DIGITS)
    for offer in unranked:
        key = frozenset(offer.labels)
        if key not in distinct:
            if len(distinct) < most and all(tree.is_within(offer.labels, n) for n in ticked):
                distinct[key] = offer
        elif offer.source == TAGGER:  # it may know more than a model of few decisions
            distinct[key] = distinct[key]._replace(source=TAGGER)
    return list(distinct.values())


def numbered(offers: Iterable[Offer], digits: Mapping[int, LabelSet]) -> list[Offer]:
    digit_of = {frozenset(labels): digit for digit, labels in {0: (), **digits}.items()}
    return [offer._replace(digit=digit_of.get(frozenset(offer.labels))) for offer in offers]
