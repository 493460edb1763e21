"""Knowing when not to answer: foreign rows, and a required risk."""

import sys
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import stats
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import roc_auc_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_union
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC

from benchmarks.problems import read_splits
from benchmarks.sections import Settings
from crfrank import CRFRanker, Dataset, read_dataset
from crfrank.models.risk import hold_out
from crfrank.models.training_rows import TrainingRows
from crfrank.reports.tables import Table
from crfrank.scoring.folds import inner_groups
from crfrank.scoring.metrics import number_distinct
from crfrank.scoring.risk import lowest_safe_cut

FOREIGN_ROWS = {"reuters": "cooking:valid", "clinc": "clinc:oos", "banking77": "clinc:oos"}
SURE = 0.9
RISK_SETS = ("banking77", "clinc", "reuters", "thucnews", "wisesight")
RISK, SPLITS, TRAINING_ROWS, TEST_ROWS = 0.05, 20, 3000, 2000
COSTS = (0.3, 1.0, 3.0)


def foreign(settings: Settings) -> Iterator[Table]:
    rows = []
    for name in settings.among(list(FOREIGN_ROWS)):
        train, test = read_splits(name)
        others = read_dataset(FOREIGN_ROWS[name], labels_optional=True).instances.texts
        answers = (
            CRFRanker().fit(train).predict_rows([*test.instances.texts, *others], min_marginal=1)
        )
        is_own = np.arange(len(answers)) < len(test)
        probability, familiarity, is_foreign = np.transpose(
            [(row.probability, row.familiarity, row.foreign) for row in answers]
        )
        is_sure = probability >= SURE
        is_answered = is_sure & (is_foreign == 0)
        shares = [
            each[part].mean() for part in (is_own, ~is_own) for each in (is_sure, is_answered)
        ]
        scores = probability, familiarity, probability * familiarity
        rows.append(
            [name, FOREIGN_ROWS[name], *shares, *(roc_auc_score(is_own, s) for s in scores)]
        )
        print(" ", *rows[-1], file=sys.stderr)
    yield Table(
        f"The share of rows that reach a probability of {SURE}, and that are answered",
        ["Model", "Foreign rows", "Own: reach it", "Answered", "Foreign: reach it", "Answered"],
        [row[:6] for row in rows],
    )
    yield Table(
        "AUC for telling a model's own test rows from the foreign ones",
        ["Model", "Probability", "Familiarity", "Their product"],
        [[row[0], *row[6:]] for row in rows],
    )


def risk(settings: Settings) -> Iterator[Table]:
    rows = []
    for name in settings.among(RISK_SETS):
        data, ours, theirs, cost = read_splits(name)[0], [], [], None
        for seed in range(SPLITS):
            order = np.random.default_rng(seed).permutation(len(data))
            train, test = data[order[:TRAINING_ROWS]], data[order[TRAINING_ROWS:][:TEST_ROWS]]
            answers = CRFRanker(risk=RISK).fit(train).predict_rows(test, min_marginal=1)
            pairs = zip(answers, test.gold, strict=True)
            ours.append([set(row.labels) != set(gold) for row, gold in pairs if not row.abstained])
            errors, cost = _svm_errors(train, test, cost)
            theirs.append(errors)
        rows.append([name, *_summary(ours), *_summary(theirs)])
        print(" ", *rows[-1], file=sys.stderr)
    losses = [row[0] for row in rows if row[1] < row[4]]
    yield Table(
        f"With a risk of {RISK} asked for, over {SPLITS} splits",
        [
            "Set",
            "crfrank: answered",
            "Wrong",
            "Splits above",
            "SVM: answered",
            "Wrong",
            "Splits above",
        ],
        rows,
        f"crfrank answers fewer rows on: {', '.join(losses) or 'no set'}.",
    )


def _summary(splits: Sequence[Sequence[bool]]) -> tuple[float, float | None, int]:
    """From whether each answered row is wrong: coverage, error, and splits significantly above."""
    answered, wrong = np.array([(len(errors), sum(errors)) for errors in splits]).T
    above = int((stats.binom.sf(wrong - 1, answered, RISK) < 0.05).sum())
    return (
        answered.mean() / TEST_ROWS,
        wrong.sum() / answered.sum() if answered.any() else None,
        above,
    )


def _svm_errors(train: Dataset, test: Dataset, cost: float | None) -> tuple[np.ndarray, float]:
    """The same held-out rows and the same rule, on the SVM's margin. C is chosen if not given."""
    groups = inner_groups(train.instances, None)
    kept, held = hold_out(
        TrainingRows(train.instances, train.gold, np.ones(len(train)), groups), RISK, 0
    )
    is_chinese = np.mean([" " in text for text in kept.x.texts]) < 0.5
    features = make_union(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
        TfidfVectorizer(
            analyzer="char_wb",
            ngram_range=(1, 3) if is_chinese else (2, 5),
            min_df=2,
            sublinear_tf=True,
        ),
    )
    x, later_x = (
        features.fit_transform(kept.x.texts),
        features.transform([*held.x.texts, *test.instances.texts]),
    )
    binarizer, gold = MultiLabelBinarizer(), [*held.gold, *test.gold]
    y = binarizer.fit_transform(kept.gold)

    def answers(cost: float) -> tuple[np.ndarray, np.ndarray, float]:
        scores = (
            OneVsRestClassifier(LinearSVC(C=cost, tol=1e-2, random_state=0))
            .fit(x, y)
            .decision_function(later_x)
        )
        second, first = np.sort(scores, axis=1)[:, -2:].T
        if y.sum(axis=1).max() == 1:
            chosen, margins = scores == first[:, None], first - second
        else:
            chosen, margins = (scores > 0) | (scores == first[:, None]), np.abs(scores).min(axis=1)
        sets = binarizer.inverse_transform(chosen.astype(int))
        return np.array([set(a) != set(b) for a, b in zip(sets, gold, strict=True)]), margins, cost

    tried = map(answers, [cost] if cost else COSTS)
    is_wrong, margins, cost = min(tried, key=lambda found: found[0].sum())
    on_held, on_test = slice(len(held)), slice(len(held), None)
    held_groups = held.groups and number_distinct(held.groups)[1]
    cut = lowest_safe_cut(margins[on_held], is_wrong[on_held], RISK, None, held_groups)
    return is_wrong[on_test][margins[on_test] >= (np.inf if cut is None else cut)], cost
