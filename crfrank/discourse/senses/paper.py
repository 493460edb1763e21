"""The experiments of Versley (2011), with his folds, learners and scoring."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from crfrank.discourse.corpus import Corpora, corpus_files, load_corpora, pop_reading_keywords
from crfrank.discourse.corpus.readers import tueba
from crfrank.discourse.lexicon.taxonomies import VERSLEY, nodes
from crfrank.discourse.senses.features.catalogue import BASE, PAPER, SELECTION, SenseFeatures
from crfrank.discourse.senses.model import SenseModel
from crfrank.discourse.senses.options import new_sense_model
from crfrank.discourse.text.document import Document
from crfrank.errors import InputError
from crfrank.experiments.ablation import ablate, feature_groups, with_groups
from crfrank.experiments.benchmark import crf_outcomes
from crfrank.experiments.comparison import Comparison
from crfrank.experiments.curves import learning_curve
from crfrank.experiments.plans import Plan
from crfrank.experiments.sweep import Sweep, sweep
from crfrank.experiments.validation import cross_validate
from crfrank.models.baselines import MostFrequentSet, RandomSet
from crfrank.models.crf import CRFRanker
from crfrank.models.greedy import GreedyRanker
from crfrank.reports.experiments import comparison_tables
from crfrank.reports.plots import LineChart
from crfrank.reports.tables import Style, Table
from crfrank.rows.dataset import Dataset
from crfrank.runtime.files import PathName, path_list, replacing
from crfrank.scoring.folds import splits_from
from crfrank.scoring.metrics import evaluate

FOLDS = 10
BEST = tuple(group for group in PAPER if group != "association")
# His Gaussian prior has a deviation of 10.
CRF = CRFRanker(l2=0.01, degree=2, scale=False, combinations="seen", select=SELECTION)
GREEDY = GreedyRanker(C=0.01, degree=2, scale=False, select=SELECTION, tol=0.1)
_MOST_FREQUENT = "most frequent set"
_CONNECTIVES = ("nachdem", "während")
_TABLE_STYLES: dict[str, Style] = {"md": "markdown", "tex": "latex"}
_FIGURES = ("figure2.svg", "figure2.pdf")


@dataclass(frozen=True, eq=False)
class Study:
    """The experiments on one connective."""

    connective: str
    plan: Plan[Dataset]  # with all of the paper's features
    n_jobs: int = -1

    @classmethod
    def of(
        cls, connective: str, documents: Sequence[Document], features: SenseFeatures, n_jobs: int
    ) -> Self:
        model = SenseModel(replace(features, groups=PAPER, plain=True), connectives=[connective])
        data = replace(model.dataset(documents, connective), groups=None)
        if len(data) < FOLDS:
            raise InputError(
                f"{FOLDS} folds need more than the corpus's {len(data)} uses of {connective!r}"
            )
        splits = splits_from(np.arange(len(data)) % FOLDS)
        return cls(connective, Plan(data, splits, prefix=True), n_jobs)

    @cached_property
    def shares(self) -> dict[str, float]:
        """Of the rows, those with each label or one below it, in the order of his Table 1."""
        data = self.plan.data
        labels = evaluate(data.gold, data.gold, data.infer_taxonomy()).labels
        return {name: labels[name].support / len(data) for name in _in_order(labels)}

    def systems(self, baselines: bool = True) -> Comparison:
        """`baselines` adds both learners with the base features alone."""
        base, best = self._with(BASE), self._with(BEST)
        crf = crf_outcomes(CRF, best, None, "dice", self.n_jobs)
        validate = partial(cross_validate, n_jobs=self.n_jobs)
        outcomes = {
            "random": validate(RandomSet(), best),
            _MOST_FREQUENT: validate(MostFrequentSet(), best),
            "baseline (CRF)": baselines and validate(CRF, base),
            "best (CRF)": crf["CRF"],
            "best (CRF+bias)": crf["CRF+bias"],
            "baseline (greedy)": baselines and validate(GREEDY, base),
            "best (greedy)": validate(GREEDY, best),
        }
        run = {name: outcome for name, outcome in outcomes.items() if outcome}
        references = {name: _MOST_FREQUENT for name in run if name != _MOST_FREQUENT}
        return Comparison(f"Results for {self.connective}", run, references, CRF)

    def primary_relation(self) -> Table:
        rows = []
        for name, model, groups in [
            ("most frequent", MostFrequentSet(), BASE),
            ("baseline (CRF)", CRF, BASE),
            ("best (CRF)", CRF, BEST),
        ]:
            plan = self._with(groups)
            plan = replace(plan, data=plan.data.primary_only())
            outcome = cross_validate(model, plan, n_jobs=self.n_jobs)
            rows.append([name, outcome.scores.at("equal")])
        return Table("Only the primary relation", ["", "accuracy"], rows)

    def features(self) -> Comparison:
        base = [group for group in feature_groups(self.plan.data) if group in BASE]
        result = ablate(GREEDY, self.plan, base=base, n_jobs=self.n_jobs)
        return replace(result, title=f"Impact of features for {self.connective}, greedy")

    def sweep(self) -> Sweep:
        return sweep(CRF, self._with(BEST), n_jobs=self.n_jobs)

    def learning_curves(self) -> LineChart:
        leaves = [label for label in self.shares if self._is_leaf(label)]
        curve = learning_curve(GREEDY, self._with(BEST), show_labels=leaves, n_jobs=self.n_jobs)
        series = {self._short(label): curve.scores[f"F1 {label}"] for label in leaves}
        title = f"Learning curves for {self.connective}, greedy"
        return LineChart(title, "training instances", "F1", curve.sizes, series)

    def tables(self, comparison: Comparison, leaves_only: bool = False) -> list[Table]:
        """The scores in his columns, and then the differences with their intervals."""
        labels = [
            label
            for label in self.shares
            if self._is_leaf(label) or not (leaves_only or "." in label)
        ]
        depths = range(1, max(label.count(".") for label in self.shares) + 2)
        rows = [
            [
                name,
                *(outcome.scores.at("dice", depth) for depth in depths),
                outcome.scores.at("equal", 1),
                *map(outcome.scores.f1, labels),
            ]
            for name, outcome in comparison.outcomes.items()
        ]
        headers = ["", *(f"Dice[{d}]" for d in depths), "equal[1]", *map(self._short, labels)]
        title = f"{comparison.title}: {self.plan.describe()}"
        scores = Table(title, headers, rows, "A relation's column shows its F1.")
        return [scores, *comparison_tables(comparison)[1:]]

    def _with(self, groups: Collection[str]) -> Plan[Dataset]:
        return replace(self.plan, data=with_groups(self.plan.data, groups))

    def _is_leaf(self, label: str) -> bool:
        return not any(other.startswith(f"{label}.") for other in self.shares)

    def _short(self, label: str) -> str:
        """The last step, if that names the label well enough."""
        last = label.rpartition(".")[2]
        return last if sum(other.endswith(f".{last}") for other in self.shares) == 1 else label


def inventory(studies: Sequence[Study]) -> Table:
    labels = _in_order({label for study in studies for label in study.shares})
    return Table(
        "Discourse relation inventory",
        ["relation", *(study.connective for study in studies)],
        [
            *([label, *(study.shares.get(label) for study in studies)] for label in labels),
            ["instances", *(len(study.plan.data) for study in studies)],
        ],
        "The share of instances with this relation, or one below it.",
    )


def numbered_tables(nachdem: Study, waehrend: Study) -> Iterator[list[Table]]:
    """Tables 1 to 4, each with the smaller tables that go with it."""
    yield [inventory([nachdem, waehrend])]
    yield [*waehrend.tables(waehrend.systems()), waehrend.primary_relation()]
    yield nachdem.tables(nachdem.systems())
    yield nachdem.tables(nachdem.features())


def reproduce_paper(
    corpora: Corpora,
    output: PathName,
    *,
    n_jobs: int = -1,
    show: Callable[[list[Table]], None] | None = None,
    **options: Any,
) -> None:
    """Write Tables 1 to 4 and Figure 2 to a folder. `show` gets each table as it is finished.

    The other keywords are those of `train_tagger` for reading corpora and for sense features.
    """
    reading = pop_reading_keywords(options)
    files = [file for corpus in path_list(corpora) for file in corpus_files(corpus)]
    if not reading.get("parser") and all(f.name.lower().endswith(tueba.SUFFIXES) for f in files):
        reading["gold_trees"] = True  # as he used the treebank's
    documents, features = load_corpora(corpora, **reading), new_sense_model(**options).features
    nachdem, waehrend = (Study.of(word, documents, features, n_jobs) for word in _CONNECTIVES)
    for number, (main, *others) in enumerate(numbered_tables(nachdem, waehrend), 1):
        parts = [replace(main, title=f"Table {number}. {main.title}"), *others]
        if show:
            show(parts)
        for ending, style in _TABLE_STYLES.items():
            with replacing(Path(output, f"table{number}.{ending}")) as stream:
                print("\n\n".join(table.render(style) for table in parts), file=stream)
    chart = nachdem.learning_curves()
    for figure in _FIGURES:
        chart.save(Path(output, figure))


def paper_files(output: PathName) -> list[Path]:
    """What `reproduce_paper` writes."""
    tables = [f"table{number}.{ending}" for number in range(1, 5) for ending in _TABLE_STYLES]
    return [Path(output, name) for name in (*tables, *_FIGURES)]


def _in_order(labels: Collection[str]) -> list[str]:
    known = [label for label in nodes(VERSLEY) if label in labels]
    return known + sorted(set(labels).difference(known))
