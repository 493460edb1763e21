"""Versley's greedy classifier (2011, section 3.2): an SVM at every branch of the taxonomy."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from crfrank.forest.taxonomy import LabelPath, LabelSet, Taxonomy, TaxonomyNode, lineage
from crfrank.learn.products import expanded
from crfrank.learn.svmperf import BinaryProblems, SVMperf
from crfrank.learn.weights import Weights
from crfrank.models.decoding.cuts import Cuts
from crfrank.models.decoding.posteriors import BatchPosterior, ChosenSets
from crfrank.models.estimator import Estimator
from crfrank.models.linear_ranker import LinearRanker
from crfrank.models.linear_scorer import LinearScorer
from crfrank.models.parameters import check_count, check_number
from crfrank.models.training_rows import TrainingRows
from crfrank.rows.instances import Instances
from crfrank.runtime.state import State
from crfrank.runtime.workers import Workers

Result = TypeVar("Result")

_ITSELF = ""  # the last step to a label that also has labels below it


class GreedyRanker(LinearRanker, Estimator):
    """Takes the coarse classes that score above 0, then the best child of each, down to a label.

    It takes no fewer and no more classes than training sets have. Each node has an SVM that
    optimises F1 against its siblings, on the rows of its parent (Joachims 2005).

    Parameters
    ----------
    C : SVMperf's cost of errors; Versley used 0.01, with `scale=False` and `degree=2`. None
        suits the cost and the scale of the scores to how frequent each node is.
    max_iter, tol : the most cutting planes for a node, and how many points of F1 (out of 100)
        it may stop short of its optimum.

    The others are those of `CRFRanker`.
    """

    kind = "greedy"

    def __init__(
        self,
        C: float | None = None,
        degree: int = 1,
        scale: bool = True,
        separator: str | None = ".",
        n_jobs: int | None = -1,
        *,
        taxonomy: Sequence[str] | None = None,
        encoder: str | None = None,
        select: Mapping[str, int] | None = None,
        select_min_count: int = 5,
        max_iter: int = 5000,
        tol: float = 0.5,
    ) -> None:
        self.C, self.degree, self.scale = C, degree, scale
        self.separator, self.taxonomy = separator, taxonomy
        self.encoder = encoder
        self.select, self.select_min_count = select, select_min_count
        self.max_iter, self.tol, self.n_jobs = max_iter, tol, n_jobs

    def _fit(self, rows: TrainingRows[Instances]) -> None:
        gold, weights = rows.gold, rows.weights
        distinct = set(gold)
        self._tree = _Tree(chain.from_iterable(distinct), self.taxonomy_)
        self._cuts = Cuts.like({self.taxonomy_.path(x)[0] for x in each} for each in distinct)
        vectoriser = self._new_vectoriser()
        training = vectoriser.fit(rows.x, weights)
        svm = SVMperf(expanded(training.matrix), weights, self.C, self.tol, self.max_iter)
        with Workers(self.n_jobs) as workers:
            fit = svm.fit(self._tree.problems(gold), workers)
        feature_weights = training.to_feature_weights(Weights.from_dense(fit.weights))
        self.scorer_ = LinearScorer(vectoriser, feature_weights, fit.intercepts)
        self._record_steps(int(fit.steps.max()), bool(fit.converged.all()), "lower C")

    def _map_posteriors(
        self,
        function: Callable[[slice, BatchPosterior], Result],
        X: Any,
        nodes: Sequence[TaxonomyNode] = (),
        known: Any = None,
    ) -> list[Result]:
        instances = self._instances(X, known)

        def run(rows: slice, scores: np.ndarray) -> Result:
            chosen = self._cuts.choose_by_log_odds(scores[:, : len(self._tree.children[()])])
            return function(
                rows, ChosenSets(self._label_ancestors, self._tree.descend(chosen, scores))
            )

        return self.scorer_.map_batches(run, instances, self.n_jobs)

    def _column_names(self) -> list[str]:
        return [self.taxonomy_.name(node) for node in self._tree.columns]

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.C is not None:
            check_number("C", self.C, 0, above=True)
        check_number("tol", self.tol, 0)
        check_count("max_iter", self.max_iter, 1)

    def _state(self) -> State:
        return {
            "labels": list(self._tree.labels.values()),
            "cuts": self._cuts.to_state(),
            "scorer": self.scorer_.to_state(),
            "steps": self.n_iter_,
        }

    def _restore(self, state: State) -> None:
        self._tree = _Tree(self._checked_labels(state), self.taxonomy_)
        self._cuts = Cuts.from_state(state["cuts"], len(self._tree.children[()]))
        self.scorer_ = LinearScorer.from_state(state["scorer"], len(self._tree.columns))
        self.n_iter_ = int(state["steps"])


class _Tree:
    """The labels as leaves. Coarse classes and nodes with siblings have a column of scores."""

    def __init__(self, labels: Iterable[str], taxonomy: Taxonomy) -> None:
        paths = {taxonomy.path(label): label for label in labels}
        inner = taxonomy.above(paths.values())
        self.labels = {
            (*path, _ITSELF) if path in inner else path: paths[path] for path in sorted(paths)
        }
        self.children: dict[LabelPath, list[LabelPath]] = {}
        nodes = {node for leaf in self.labels for node in lineage(leaf)}
        for node in sorted(nodes, key=lambda node: (len(node), node)):
            self.children.setdefault(node[:-1], []).append(node)
        self.branches = {
            node: below for node, below in self.children.items() if len(below) > 1 or not node
        }
        scored = chain.from_iterable(self.branches.values())
        self.columns = {node: column for column, node in enumerate(scored)}

    def problems(self, gold: Sequence[LabelSet]) -> list[BinaryProblems]:
        lineages = {label: lineage(leaf) for leaf, label in self.labels.items()}
        nodes = {labels: set().union(*map(lineages.__getitem__, labels)) for labels in set(gold)}
        rows: defaultdict[LabelPath, list[int]] = defaultdict(list, {(): [*range(len(gold))]})
        for row, labels in enumerate(gold):
            for node in nodes[labels]:
                rows[node].append(row)
        return [
            BinaryProblems(
                np.array(rows[node]), {self.columns[x]: np.array(rows[x]) for x in below}
            )
            for node, below in self.branches.items()
        ]

    def descend(self, chosen: list[tuple[int, ...]], scores: np.ndarray) -> list[LabelSet]:
        """From each row's coarse classes, given as columns, to the best label in each."""
        coarse = self.children[()]

        def label(row: int, node: LabelPath) -> str:
            while below := self.children.get(node):
                first = self.columns.get(below[0], 0)
                node = below[scores[row, first : first + len(below)].argmax()]
            return self.labels[node]

        return [
            tuple([label(row, coarse[x]) for x in columns]) for row, columns in enumerate(chosen)
        ]
