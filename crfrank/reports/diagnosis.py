"""Where predictions go wrong: by label, in calibration, between sets, and in single rows."""

from collections import Counter
from collections.abc import Callable, Sequence

from crfrank.experiments.label_errors import Errors, LabelErrors, label_errors, wrong_rows
from crfrank.experiments.outcomes import Outcome
from crfrank.forest.taxonomy import LabelSet, Taxonomy
from crfrank.reports.pages import Block, Confusion, LabelCard, LabelCards, Mistake, Mistakes
from crfrank.reports.plots import Reliability
from crfrank.reports.scores import left_out_note
from crfrank.reports.tables import Table, set_name
from crfrank.scoring.confidence import (
    CoveragePoint,
    calibration_bins,
    calibration_error,
)
from crfrank.scoring.metrics import known_part

_COVERAGE = ["coverage", "answered", "wrong", "equal", "95% interval"]
_MOST_SETS = 12
_MOST_MISTAKES = 25
_MOST_CARDS, _MOST_LABELS = 40, 5000
_EXAMPLES, _PARTNERS = 3, 4  # for each label and kind of error

# For a row's position: its id, and its context as a `Mistake` has it.
Locate = Callable[[int], tuple[str, Sequence[str]]]


def diagnose(outcome: Outcome, locate: Locate) -> dict[str, list[Block]]:
    """Sections for a page."""
    wrong, probabilities = wrong_rows(outcome), outcome.probabilities
    mistakes = [_mistake(outcome, locate, row) for row in wrong[:_MOST_MISTAKES]]
    title = "The first mistakes" if probabilities is None else "The most confident mistakes"
    note = f"{len(wrong):,} of {len(outcome.gold):,} predictions are not exactly right."
    confidence: list[Block] = []
    if probabilities is not None:
        bins = calibration_bins(probabilities, outcome.correct)
        confidence = [
            Reliability("Calibration", bins),
            coverage_table(outcome),
            *risk_tables(outcome),
        ]
    return {
        "Confidence": confidence,
        "Confusion": [_confusion(outcome)],
        "Mistakes": [Mistakes(title, mistakes, note)],
    }


def diagnose_labels(
    outcome: Outcome, locate: Locate, labels: Sequence[str] | None = None
) -> list[Block]:
    """The costliest of these labels (by default, all) with examples, and then a table of them."""
    found = label_errors(outcome, labels)
    total = sum(each.cost for each in found)
    costly = [each for each in found[:_MOST_CARDS] if each.cost]
    note = (
        f"These {len(costly):,} of {len(found):,} labels have "
        f"{sum(each.cost for each in costly):,} of the {total:,} errors. "
        "Open one to see what it is confused with, and its most confident mistakes. "
        "There, − marks a missed label and + one that was wrongly given."
    )
    cards = [_card(outcome, locate, each) for each in costly]
    rows = [
        [
            *(each.label, len(each.missed.rows), len(each.added.rows), each.scores.support),
            *(each.scores.precision, each.scores.recall, each.scores.f1),
        ]
        for each in found[:_MOST_LABELS]
    ]
    table = Table(
        "Scores by label",
        ["label", "missed", "wrongly given", "rows", "precision", "recall", "F1"],
        rows,
        left_out_note(len(found) - len(rows), "--json has them all"),
    )
    return [LabelCards("The most costly first", cards, note), table] if cards else [table]


def coverage_table(outcome: Outcome) -> Table:
    assert outcome.probabilities is not None
    note = f"Calibration error: {calibration_error(outcome.probabilities, outcome.correct):.3f}"
    if outcome.is_foreign is not None and (foreign := int(outcome.is_foreign.sum())):
        note += f". Empty or foreign rows are never answered, and there are {foreign:,}."
    rows = [[point.min_probability, *_coverage_cells(point)] for point in outcome.coverage]
    return Table("Accuracy against coverage", ["min. probability", *_COVERAGE], rows, note)


def risk_tables(outcome: Outcome) -> list[Table]:
    """What a model's `risk` gives, if it has one."""
    if outcome.abstained is None:
        return []
    cells = _coverage_cells(outcome.at_risk) if outcome.at_risk else [0.0, 0, 0, None, None]
    note = "The other scores count every row, answered or not."
    return [Table("Answered within the model's risk", _COVERAGE, [cells], note)]


def _coverage_cells(point: CoveragePoint) -> list[object]:
    interval = f"{point.low:.3f} to {point.high:.3f}"
    return [point.coverage, point.rows, point.wrong, point.accuracy, interval]


def _mistake(outcome: Outcome, locate: Locate, row: int) -> Mistake:
    taxonomy, gold, predicted = outcome.taxonomy, outcome.gold[row], outcome.predicted[row]
    judged = known_part(gold, predicted, taxonomy)
    sets = {"gold": _sorted(gold, taxonomy), "predicted": _sorted(judged, taxonomy)}
    details = {"not judged": ", ".join(label for label in predicted if label not in judged)}
    if outcome.probabilities is not None:
        details["probability"] = f"{outcome.probabilities[row]:.3f}"
    place, context = locate(row)
    return Mistake(place, sets, context, details)


def _card(outcome: Outcome, locate: Locate, errors: LabelErrors) -> LabelCard:
    def examples(kind: Errors, title: str, partners: str) -> Mistakes:
        counted = (
            f"{name or 'nothing'} ({n:,})" for name, n in kind.partners.most_common(_PARTNERS)
        )
        mistakes = [_mistake(outcome, locate, row) for row in kind.rows[:_EXAMPLES]]
        return Mistakes(title, mistakes, f"{partners}: {', '.join(counted)}")

    missed, added, scores = errors.missed, errors.added, errors.scores
    kinds = [(missed, "Missed", "Given instead"), (added, "Wrongly given", "In place of")]
    facts = f"{scores.support:,} row{'s' * (scores.support != 1)}, F1 {scores.f1:.2f}"
    shown = [examples(*kind) for kind in kinds if kind[0].rows]
    return LabelCard(errors.label, len(missed.rows), len(added.rows), facts, shown)


def _sorted(labels: LabelSet, taxonomy: Taxonomy) -> list[str]:
    return sorted(taxonomy.reduce(labels))


def _confusion(outcome: Outcome) -> Confusion:
    taxonomy, pairs = outcome.taxonomy, Counter[tuple[str, str]]()
    for (gold, predicted), rows in Counter(
        zip(outcome.gold, outcome.predicted, strict=True)
    ).items():
        judged = known_part(gold, predicted, taxonomy)
        pairs[set_name(_sorted(gold, taxonomy)), set_name(_sorted(judged, taxonomy))] += rows
    frequency = Counter[str]()
    for pair, rows in pairs.items():
        for name in pair:
            frequency[name] += rows
    names = [name for name, _ in frequency.most_common(_MOST_SETS)]
    places, rare = {name: place for place, name in enumerate(names)}, len(names)
    if has_rare := len(frequency) > rare:
        names.append(f"({len(frequency) - rare:,} rarer sets)")
    counts = [[0] * (len(names) + has_rare) for _ in names]
    for (wanted, given), rows in pairs.items():
        column = places.get(given, rare if given == wanted else rare + 1)
        counts[places.get(wanted, rare)][column] += rows
    note = "Blue is right and orange is wrong; the shading is the share of the gold set's rows."
    note += " Under “other” are the rows that wrongly got one of the rarer sets." * has_rare
    return Confusion("Gold sets against predicted sets", names, counts, note)
