"""What the three learners share: a vectoriser, and weights on its features."""

import warnings
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from crfrank.errors import InputError
from crfrank.features.vectoriser import Vectoriser
from crfrank.models.base import Ranker
from crfrank.models.decoding.posteriors import BatchPosterior
from crfrank.models.linear_scorer import LinearScorer, WeightTable
from crfrank.models.parameters import check_choice, check_count
from crfrank.runtime.state import State, checked_strings, expect
from crfrank.scoring.ranking import highest_columns


class LinearRanker(Ranker):
    """A ranker whose `_fit` and `_restore` set `scorer_`."""

    degree: int
    scale: bool
    encoder: str | None
    select: Mapping[str, int] | None
    select_min_count: int
    n_jobs: int | None
    scorer_: LinearScorer

    def weight_table(self, sparse: bool = False) -> WeightTable:
        """The weight of every feature for every column of scores, as an array or a CSR matrix."""
        self._check_fitted()
        return self.scorer_.weight_table(self._column_names(), sparse)

    def known_share(self, X: Any) -> float:
        instances = self._instances(X)
        return self.scorer_.vectoriser.known_share(instances)

    def input_names(self) -> Sequence[str]:
        return self.scorer_.vectoriser.columns.names or ()

    def _column_names(self) -> list[str]:
        """What each column of scores stands for."""
        raise NotImplementedError

    def _new_vectoriser(self) -> Vectoriser:
        return Vectoriser(
            bool(self.scale),
            self.degree,
            self.select,
            self.select_min_count,
            self.encoder,
            len(self.label_names_),
            self.n_jobs,
        )

    def _record_steps(self, steps: int, converged: bool, remedy: str) -> None:
        self.n_iter_, self.converged_ = steps, converged
        if not converged:
            from sklearn.exceptions import ConvergenceWarning

            warnings.warn(
                f"the fit did not converge in {steps} steps: raise max_iter, or {remedy}",
                ConvergenceWarning,
                stacklevel=4,
            )

    def _checked_labels(self, state: State) -> list[str]:
        """The labels that a saved model can predict."""
        labels = checked_strings(state, "labels")
        expect(len(labels) == len(set(labels).intersection(self.label_names_)) > 0, "labels")
        return labels

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice("degree", self.degree, (1, 2))
        check_choice("scale", self.scale, (True, False))
        if not isinstance(self.encoder, str | None):
            raise InputError(f"encoder must be a name or a folder as a str, not {self.encoder!r}")
        if self.encoder and self.degree == 2:
            raise InputError("an encoder's vectors have too many pairs for degree 2")
        check_count("select_min_count", self.select_min_count)
        if not isinstance(self.select, Mapping | None):
            raise InputError("select must map feature groups to numbers, as in {'pairs': 500}")
        for group, most in (self.select or {}).items():
            check_count(f"select[{group!r}]", most)
        if not isinstance(self.n_jobs, Integral | None) or self.n_jobs == 0:
            raise InputError(f"n_jobs must be a number of threads or -1, not {self.n_jobs!r}")


class ProbabilisticRanker(LinearRanker):
    """A linear ranker whose posteriors have marginals."""

    def predict_proba(self, X: Any, labels: Any = None, *, known: Any = None) -> np.ndarray:
        """For each row and each of `classes_`, the probability of that label or one below it.

        `labels` names any nodes of the taxonomy to answer for instead.
        """
        nodes = self._nodes(labels)
        return np.concatenate(self._map_posteriors(lambda _, p: _marginals(p), X, nodes, known))

    def top_labels(self, X: Any, k: int = 5, *, known: Any = None) -> list[list[tuple[Any, float]]]:
        """For each row, its `k` likeliest labels as (label, probability), the best first."""
        check_count("k", k, 1)

        def likeliest(posterior: BatchPosterior) -> list[list[tuple[Any, float]]]:
            marginals = _marginals(posterior)
            columns = highest_columns(marginals, k)
            labels = self.classes_[columns].tolist()
            probabilities = np.take_along_axis(marginals, columns, axis=1).tolist()
            return [list(zip(*row, strict=True)) for row in zip(labels, probabilities, strict=True)]

        return self._map_rows(likeliest, X, self._nodes(None), known)


def _marginals(posterior: BatchPosterior) -> np.ndarray:
    marginals = posterior.marginals()
    assert marginals is not None
    return marginals
