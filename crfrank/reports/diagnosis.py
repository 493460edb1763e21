"""Where predictions go wrong: calibration, confusion between sets, and confident mistakes."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from crfrank.experiments.outcomes import Outcome
from crfrank.forest.taxonomy import LabelSet, Taxonomy
from crfrank.reports.pages import Block, Confusion, Mistake, Mistakes
from crfrank.reports.plots import Reliability
from crfrank.reports.tables import Table, set_name
from crfrank.scoring.confidence import calibration_bins, calibration_error, coverage_curve

_MOST_SETS = 12
_MOST_MISTAKES = 25

# For a row's position: its id, and its context as a `Mistake` has it.
Locate = Callable[[int], tuple[str, Sequence[str]]]


def diagnose(outcome: Outcome, locate: Locate) -> dict[str, list[Block]]:
    """Sections for a page."""
    gold, probabilities, correct = outcome.gold, outcome.probabilities, outcome.correct
    gold_names = _names(gold, outcome.taxonomy)
    predicted_names = _names(outcome.predicted, outcome.taxonomy)
    wrong = np.flatnonzero(~correct).tolist()
    if probabilities is not None:
        wrong.sort(key=lambda row: -probabilities[row])
    mistakes = []
    for row in wrong[:_MOST_MISTAKES]:
        place, context = locate(row)
        probability = None if probabilities is None else probabilities[row]
        mistakes.append(Mistake(place, gold_names[row], predicted_names[row], probability, context))
    title = "The first mistakes" if probabilities is None else "The most confident mistakes"
    note = f"{len(wrong):,} of {len(gold):,} predictions are not exactly right."
    return {
        "Confidence": [] if probabilities is None else _confidence(probabilities, correct),
        "Confusion": [_confusion(gold_names, predicted_names)],
        "Mistakes": [Mistakes(title, mistakes, note)],
    }


def coverage_table(probabilities: Sequence[float], correct: np.ndarray) -> Table:
    return Table(
        "Accuracy against coverage",
        ["min. probability", "coverage", "equal"],
        coverage_curve(probabilities, correct),
        f"Calibration error: {calibration_error(probabilities, correct):.3f}",
    )


def _confidence(probabilities: Sequence[float], correct: np.ndarray) -> list[Block]:
    return [
        Reliability("Calibration", calibration_bins(probabilities, correct)),
        coverage_table(probabilities, correct),
    ]


def _names(sets: Sequence[LabelSet], taxonomy: Taxonomy) -> list[str]:
    names = {labels: set_name(sorted(taxonomy.reduce(labels))) for labels in set(sets)}
    return [names[labels] for labels in sets]


def _confusion(gold: Sequence[str], predicted: Sequence[str]) -> Confusion:
    frequency = Counter([*gold, *predicted])
    names = [name for name, _ in frequency.most_common(_MOST_SETS)]
    places = {name: place for place, name in enumerate(names)}
    if len(frequency) > len(names):
        names.append(f"({len(frequency) - len(names):,} rarer sets, right or wrong)")
    counts = [[0] * len(names) for _ in names]
    for (wanted, given), rows in Counter(zip(gold, predicted, strict=True)).items():
        counts[places.get(wanted, -1)][places.get(given, -1)] += rows
    return Confusion(
        "Gold sets against predicted sets", names, counts, "Shading is the share of the gold set."
    )
