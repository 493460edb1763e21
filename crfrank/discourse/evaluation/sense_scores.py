"""How a sense model compares with its baseline, and how good its arguments are."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import Any, NamedTuple

from crfrank.discourse.text.document import Document, Relation, Tokens, Unaligned, is_word
from crfrank.experiments.outcomes import Outcome
from crfrank.forest.taxonomy import LabelSet, Taxonomy
from crfrank.reports.scores import gain_heading
from crfrank.reports.tables import Table
from crfrank.scoring.bootstrap import Difference
from crfrank.scoring.metrics import METRIC_NAMES, Metric


class SenseRow(NamedTuple):
    """An annotated connective, and the senses that the model gives it."""

    gold: Relation | Unaligned
    predicted: LabelSet
    probability: float | None
    usual: LabelSet = ()  # the most frequent senses of its form in training
    arguments: tuple[Tokens, Tokens] = ((), ())  # as the tagger found them


@dataclass(frozen=True)
class AgainstBaseline:
    """One metric at the finest depth."""

    model: float
    baseline: float
    gain: Difference

    def to_json(self) -> dict[str, Any]:
        return {"model": self.model, "baseline": self.baseline, "gain": self.gain._asdict()}


@dataclass(frozen=True)
class ArgumentScores:
    """Over words: punctuation and the connective do not count."""

    exact: float
    overlap: float  # the mean Dice of the found and the annotated words
    n: int


@dataclass(frozen=True)
class SenseDetails:
    rows: Sequence[tuple[Document, SenseRow]]

    @cached_property
    def outcome(self) -> Outcome:
        gold = [row.gold.senses for _, row in self.rows]
        predicted = [row.predicted for _, row in self.rows]
        groups = [document.group or document for document, _ in self.rows]
        return Outcome(gold, predicted, Taxonomy("."), groups=groups)

    @cached_property
    def several(self) -> "SenseDetails":
        return SenseDetails([(d, row) for d, row in self.rows if len(row.gold.senses) > 1])

    @cached_property
    def against_baseline(self) -> dict[Metric, AgainstBaseline]:
        return {metric: self._compared(metric) for metric in METRIC_NAMES if self.rows}

    @cached_property
    def arguments(self) -> dict[str, ArgumentScores]:
        """The found arguments, even if the senses use others. Empty if none are annotated."""
        overlaps: dict[str, list[float]] = {"arg1": [], "arg2": []}
        for document, row in self.rows:
            relation = row.gold
            if not isinstance(relation, Relation) or not relation.connective:
                continue
            if all(gold := (relation.arg1, relation.arg2)):
                for name, *spans in zip(overlaps, row.arguments, gold, strict=True):
                    words = ({t for t in span if is_word(document, t)} for span in spans)
                    overlaps[name].append(_overlap(*(w - set(relation.connective) for w in words)))
        overlaps["both"] = list(map(fmean, zip(*overlaps.values(), strict=True)))
        return {
            name: ArgumentScores(dice.count(1) / len(dice), fmean(dice), len(dice))
            for name, dice in overlaps.items()
            if dice
        }

    def to_json(self) -> dict[str, Any]:
        def compared(details: SenseDetails) -> dict[str, Any]:
            scores = details.against_baseline.items()
            return {"n": len(details.rows)} | {metric: s.to_json() for metric, s in scores}

        return {
            "against_baseline": compared(self),
            "several_senses": compared(self.several),
            "arguments": {name: asdict(scores) for name, scores in self.arguments.items()},
        }

    def tables(self) -> list[Table]:
        arguments = Table(
            "Found arguments",
            ["", "exact", "word overlap", "annotated"],
            [[name, s.exact, s.overlap, s.n] for name, s in self.arguments.items()],
        )
        baseline = Table(
            "Senses against each connective's most frequent ones",
            [
                "",
                "model",
                "most frequent",
                gain_heading(s.gain for s in self.against_baseline.values()),
                "annotated",
            ],
            [
                [METRIC_NAMES[metric] + which, s.model, s.baseline, s.gain, len(details.rows)]
                for which, details in (("", self), (", with several senses", self.several))
                for metric, s in details.against_baseline.items()
            ],
        )
        return [table for table in (arguments, baseline) if table.rows]

    def _compared(self, metric: Metric) -> AgainstBaseline:
        model = self.outcome
        baseline = replace(model, predicted=[row.usual for _, row in self.rows])
        gain = model.difference(baseline, metric)
        return AgainstBaseline(model.scores.at(metric), baseline.scores.at(metric), gain)


def _overlap(found: set[int], gold: set[int]) -> float:
    size = len(found) + len(gold)
    return 2 * len(found & gold) / size if size else 1.0
