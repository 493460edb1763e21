"""Tuning for macro F1, cutting at a precision, and finding wrong labels."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
from scipy import sparse
from sklearn.preprocessing import MultiLabelBinarizer

import crfrank
from benchmarks.problems import read_splits
from benchmarks.sections import Settings
from benchmarks.weighted_svm import predict_for_macro_f1
from crfrank import CRFRanker, Dataset, OneVsAll
from crfrank.experiments.plans import Plan, make_plan
from crfrank.forest.taxonomy import LabelSet
from crfrank.reports.tables import Table
from crfrank.scoring.folds import inner_groups, tuning_folds
from crfrank.scoring.metrics import evaluate

SETS = ("cooking", "reuters", "goemotions", "medical", "yeast")
WRONG_SHARE, AUDIT_FOLDS = 0.05, 5
Corruption = Callable[[LabelSet, LabelSet, np.random.Generator], LabelSet]


def macro(settings: Settings) -> Iterator[Table]:
    rows = []
    for name in settings.among(SETS):
        train, test = read_splits(name)
        models = [CRFRanker(tune=goal).fit(train) for goal in (None, "micro_f1", "macro_f1")]
        sets, setting = _weighted_svm(models[0], train, test)
        default, micro, ours, theirs = (
            evaluate(test.gold, predicted, models[0].taxonomy_)
            for predicted in (*(model.predict_sets(test) for model in models), sets)
        )
        macros = default.macro_f1, ours.macro_f1, theirs.macro_f1
        rows.append([name, *macros, setting, default.micro_f1, micro.micro_f1])
        print(" ", *rows[-1], file=sys.stderr)
    losses = [row[0] for row in rows if row[2] < row[3]]
    yield Table(
        "Tuned for F1, against SVMs with tuned class weights and cuts",
        ["Set", "Macro F1: default", "Tuned", "SVM", "Its setting", "Micro F1: default", "Tuned"],
        rows,
        f"crfrank loses in macro F1 on: {', '.join(losses) or 'no set'}.",
    )


def _weighted_svm(model: CRFRanker, train: Dataset, test: Dataset) -> tuple[list[LabelSet], str]:
    """It gets the model's own features, and the folds on which that would tune."""
    x, test_x = (
        sparse.csr_matrix(model.scorer_.vectoriser.transform(data.instances), dtype=float)
        for data in (train, test)
    )
    x = sparse.csr_matrix((x.data, x.indices, x.indptr), x.shape)  # narrow indices, for LIBLINEAR
    gold, binarizer = model.taxonomy_.reduce_each(train.gold), MultiLabelBinarizer()
    splits = tuning_folds(gold, 0, inner_groups(train.instances, train.groups))
    chosen, setting = predict_for_macro_f1(x, binarizer.fit_transform(gold) > 0, splits, test_x)
    described = f"{setting.penalty}, C {setting.C:g}, balance {setting.balance:g}"
    return binarizer.inverse_transform(chosen.astype(int)), described


def precision(settings: Settings) -> Iterator[Table]:
    rows = []
    for name in settings.among(SETS):
        train, test = read_splits(name)
        model = CRFRanker(precision=0.9).fit(train)
        gold, given = model.taxonomy_.reduce_each(test.gold), model.predict_sets(test)
        hits = sum(len(set(one) & set(other)) for one, other in zip(gold, given, strict=True))
        n_given, n_gold = sum(map(len, given)), sum(map(len, gold))
        with_cut = f"{sum(cut is not None for cut in model.cuts_.values())} of {len(model.cuts_)}"
        rows.append([name, hits / n_given if n_given else None, hits / n_gold, n_given, with_cut])
    yield Table(
        "With a precision of 0.9 asked for",
        ["Set", "Precision", "Recall", "Labels given", "Labels with a cut"],
        rows,
    )


def audit(settings: Settings) -> Iterator[Table]:
    rows = []
    for name in settings.among(SETS):
        data, row = read_splits(name)[0], [name]
        for corruption in (_another_set, _one_label):
            plan, is_wrong = _corrupted(data, corruption)
            ranked = crfrank.audit(CRFRanker(), plan).rows
            orders = [[each.row for each in ranked], *_cleanlab_orders(plan)]
            ours, *theirs = (float(is_wrong[order[: is_wrong.sum()]].mean()) for order in orders)
            row += [ours, max(theirs)]
        rows.append(row)
        print(" ", *row, file=sys.stderr)
    losses = [row[0] for row in rows if row[1] < row[2] or row[3] < row[4]]
    yield Table(
        "The share of wrong rows that is found among as many top rows",
        ["Set", "Another row's labels: crfrank", "cleanlab", "One label: crfrank", "cleanlab"],
        rows,
        f"crfrank loses in at least one of the two on: {', '.join(losses) or 'no set'}.",
    )


def _another_set(_: LabelSet, other: LabelSet, random: np.random.Generator) -> LabelSet:
    return other


def _one_label(own: LabelSet, other: LabelSet, random: np.random.Generator) -> LabelSet:
    """One label is added, dropped or replaced. No row is left without any."""
    drops, adds = [(0, 1), (1, 0), (1, 1)][random.integers(3)]
    kept, added = random.permutation(own)[drops:], random.permutation(other)[:adds]
    return tuple(dict.fromkeys(map(str, chain(kept, added)))) or own


def _corrupted(data: Dataset, corruption: Corruption) -> tuple[Plan[Dataset], np.ndarray]:
    random, taxonomy = np.random.default_rng(0), data.infer_taxonomy()
    gold = taxonomy.reduce_each(data.gold)
    labels, is_wrong = list(gold), np.zeros(len(gold), bool)
    for row in random.permutation(len(gold))[: round(WRONG_SHARE * len(gold))]:
        while set(labels[row]) == set(gold[row]):
            other = gold[random.integers(len(gold))]
            labels[row] = taxonomy.reduce(corruption(gold[row], other, random))
        is_wrong[row] = True
    return make_plan(replace(data, labels=labels), folds=AUDIT_FOLDS), is_wrong


def _cleanlab_orders(plan: Plan[Dataset]) -> Iterator[Sequence[int]]:
    """The rows by rising quality, under each of its scores."""
    from cleanlab.multilabel_classification.rank import get_label_quality_scores

    data = plan.data
    columns = {name: at for at, name in enumerate(sorted(set().union(*data.gold)))}
    probabilities = np.zeros((len(data), len(columns)))
    for train, test in plan.splits:
        model = OneVsAll(tune=None).fit(data[train])
        own = [columns[name] for name in model.label_names_]
        probabilities[np.ix_(test, own)] = model.predict_proba(data[test])
    labels = [[columns[name] for name in row] for row in data.gold]
    for method in ("self_confidence", "normalized_margin", "confidence_weighted_entropy"):
        yield np.argsort(get_label_quality_scores(labels, probabilities, method=method))
