"""Training a tagger afresh on folds of whole documents, or on ever larger shares of them."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from crfrank.discourse.evaluation import TaggerEvaluation, Tested, evaluate_tagger
from crfrank.discourse.tagger.tagger import ConnectiveTagger
from crfrank.discourse.text.document import Document, fold_groups
from crfrank.errors import Notice
from crfrank.experiments.curves import SHARES, LearningCurve, trace_curve
from crfrank.experiments.plans import FOLDS, Plan
from crfrank.rows.instances import Instances
from crfrank.runtime.jobs import run_tasks
from crfrank.scoring.copies import with_copies
from crfrank.scoring.folds import make_folds

Documents = Sequence[Document]


def cross_validate_tagger(
    tagger: ConnectiveTagger,
    documents: Documents,
    *,
    folds: int = FOLDS,
    test: Documents = (),
    extra: Documents = (),
    extra_weight: float = 1.0,
    seed: int = 0,
    n_jobs: int = -1,
) -> TaggerEvaluation:
    """`test` takes the place of folds. `extra` is added to every training set, and never tested."""
    plan = _plan(documents, folds, test, seed)
    task = partial(_train_and_test, tagger, plan, extra, extra_weight)
    return _pooled(plan, run_tasks(task, plan.splits, "folds", n_jobs))


def tagger_learning_curve(
    tagger: ConnectiveTagger,
    documents: Documents,
    *,
    shares: Sequence[float] = SHARES,
    folds: int = FOLDS,
    test: Documents = (),
    extra: Documents = (),
    extra_weight: float = 1.0,
    seed: int = 0,
    n_jobs: int = -1,
) -> LearningCurve:
    """Sizes count connectives, so that the curves of two corpora can be compared."""

    def size(train: np.ndarray) -> int:
        return sum(len(d.relations) for d in [*(documents[place] for place in train), *extra])

    plan = _plan(documents, folds, test, seed)
    task = partial(_train_and_test, tagger, plan, extra, extra_weight)
    return trace_curve(task, partial(_main_scores, plan), plan, shares, n_jobs, "connectives", size)


def _plan(documents: Documents, folds: int, test: Documents, seed: int) -> Plan[Documents]:
    if test:
        return Plan.holdout(documents, test, seed)
    # Strata matter only where a document is a single labelled sentence.
    strata = [() if d.exhaustive or not d.relations else d.relations[0].senses for d in documents]
    if len(groups := {document.group for document in documents}) == 1 and None not in groups:
        message = f"all sentences are from {groups.pop()!r}, so the folds divide that one text"
        warnings.warn(message, Notice, stacklevel=3)
    texts = Instances(np.empty((len(documents), 0)), texts=[d.text for d in documents])
    # Two corpora may use the same names for different documents.
    units = [name if documents[n].group else n for n, name in enumerate(fold_groups(documents))]
    splits = make_folds(strata, folds, seed, with_copies(texts, units))
    return Plan(documents, splits, seed=seed)


def _train_and_test(
    tagger: ConnectiveTagger,
    plan: Plan[Documents],
    extra: Documents,
    extra_weight: float,
    train: np.ndarray,
    test: np.ndarray,
) -> Sequence[Tested]:
    training = [*(plan.data[place] for place in train), *extra]
    weights = [1.0] * len(train) + [extra_weight] * len(extra)
    parsers = {document.parser for document in training}
    for_text = any(d.parser not in parsers or not d.parsed for d in plan.test or ())
    fitted = replace(tagger).fit(training, weights, for_text=for_text)
    return evaluate_tagger(fitted, [plan.tested[place] for place in test]).tested


def _pooled(plan: Plan[Documents], per_split: Sequence[Sequence[Tested]]) -> TaggerEvaluation:
    return TaggerEvaluation(plan.in_order(per_split), plan.describe())


def _main_scores(plan: Plan[Documents], per_split: Sequence[Sequence[Tested]]) -> dict[str, float]:
    pooled = _pooled(plan, per_split)
    scores = {
        "identification F1": pooled.identification.f1,
        "F1 on candidates": pooled.candidates.f1,
    }
    if pooled.senses and pooled.end_to_end:
        scores["senses, equal"] = pooled.senses.at("equal")
        scores["end-to-end F1"] = pooled.end_to_end.f1
    if pooled.lacks_misses:
        scores = {name: score for name, score in scores.items() if "F1" not in name}
        scores["identification precision"] = pooled.identification.precision
    return scores
