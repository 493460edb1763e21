"""Accuracy with few labelled texts or none, and on misspelt ones."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.character_svm import CHARACTER_SVM
from benchmarks.problems import FEW_ROWS, Problem, load_texts
from benchmarks.sections import Settings
from crfrank import CRFRanker
from crfrank.encoder.vectors import Encoder
from crfrank.reports.tables import Table

FEW, MANY, DRAWS, TEST_ROWS = 200, 8000, 5, 2000
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_TIE = 0.01


def few(settings: Settings) -> Iterator[Table]:
    names, rows = settings.among(FEW_ROWS), []
    for name in names:
        whole = load_texts(name)
        draws = [_with_few(whole.drawn(FEW, TEST_ROWS, seed), whole) for seed in range(DRAWS)]
        many = whole.drawn(MANY, TEST_ROWS)
        rows.append([*np.mean(draws, axis=0), _dice(_fit(many), many), *_svm_dice(many)])
        print(" ", name, *np.round(rows[-1], 3), file=sys.stderr)
    figures = np.array(rows)
    gaps = {FEW: figures[:, 0] - figures[:, 2], MANY: figures[:, 5] - figures[:, 6]}
    losses = [f"{names[at]} at {n:,}" for n in gaps for at in np.flatnonzero(gaps[n] < -_TIE)]
    yield Table(
        "Dice with few labelled texts",
        [
            *("Set", f"{FEW} rows: crfrank", "with all labels declared", "SVM"),
            *("Calibration error", "declared", f"Up to {MANY:,} rows: crfrank", "SVM"),
        ],
        [
            [name, *row.tolist()]
            for name, row in zip([*names, "mean"], [*figures, figures.mean(axis=0)], strict=True)
        ],
        f"crfrank is behind the SVM by over {_TIE} on: {', '.join(losses) or 'no set'}.",
    )


def typos(settings: Settings) -> Iterator[Table]:
    rows, random = [], np.random.default_rng(0)
    for name in settings.among(("banking77", "nlupp")):
        clean = load_texts(name)
        misspelt = replace(clean, test_x=[_misspelt(text, random) for text in clean.test_x])
        model = _fit(clean)
        rows.append(
            [name, _dice(model, clean), _dice(model, misspelt), *_svm_dice(clean, misspelt)]
        )
    yield Table(
        "Dice with all training rows, and a typo in half of the test words",
        ["Set", "crfrank: clean", "with typos", "SVM: clean", "with typos"],
        rows,
    )


def names(settings: Settings) -> Iterator[Table]:
    rows = []
    for name in settings.among(("banking77", "clinc", "cooking")):
        whole = load_texts(name)
        declared, bare = _labels(whole), whole.drawn(0, TEST_ROWS)
        row = [_dice(_fit(bare, declared, encoder=encoder), bare) for encoder in (None, ENCODER)]
        draws = [whole.drawn(FEW, TEST_ROWS, seed) for seed in range(DRAWS)]
        ours = [_dice(_fit(each, declared, encoder=ENCODER), each) for each in draws]
        theirs = [_logistic_dice(each, declared) for each in draws]
        rows.append([name, *row, _logistic_dice(bare, declared), np.mean(ours), np.mean(theirs)])
    yield Table(
        "Dice from a list of labels",
        [
            *("Set", "No rows: crfrank", "with the encoder", "logistic regression"),
            *(f"{FEW} rows: crfrank with the encoder", "logistic regression"),
        ],
        rows,
    )


def _with_few(problem: Problem, whole: Problem) -> list[float]:
    models = _fit(problem), _fit(problem, _labels(whole))
    errors = [
        problem.calibration_error(*zip(*(best for (best,) in ranked), strict=True))
        for ranked in (model.rank(problem.test_x, 1) for model in models)
    ]
    return [*(_dice(model, problem) for model in models), *_svm_dice(problem), *errors]


def _labels(problem: Problem) -> Sequence[str]:
    return problem.taxonomy.declared or sorted(set().union(*problem.labels))


def _fit(problem: Problem, declared: Sequence[str] = (), **options: Any) -> CRFRanker:
    taxonomy = declared or problem.taxonomy.declared or None
    model = CRFRanker(decode="dice", separator=problem.taxonomy.separator, taxonomy=taxonomy)
    return model.set_params(**options).fit(problem.x, problem.labels)


def _dice(model: CRFRanker, problem: Problem) -> float:
    return problem.score(model.predict_sets(problem.test_x))[0]


def _svm_dice(problem: Problem, *others: Problem) -> list[float]:
    """On the problem's test rows, and on those of others with the same training rows."""
    predict = CHARACTER_SVM.prepare(problem)()
    return [each.score(problem.sets_of(predict(each.test_x)))[0] for each in (problem, *others)]


def _logistic_dice(problem: Problem, declared: Sequence[str]) -> float:
    """The likeliest label from the encoder's vectors, with each label's name as one more row."""
    encoder = Encoder.named(ENCODER, (1,))
    texts = [text for text, labels in zip(problem.x, problem.labels, strict=True) for _ in labels]
    texts += [label.replace("_", " ").replace("-", " ") for label in declared]
    model = LogisticRegression(C=100, class_weight="balanced", max_iter=1000)
    model.fit(encoder.texts(texts)[:, 0], [*chain.from_iterable(problem.labels), *declared])
    return problem.score([(x,) for x in model.predict(encoder.texts(problem.test_x)[:, 0])])[0]


def _misspelt(text: str, random: np.random.Generator) -> str:
    """In half of the words of over three letters, one is dropped, doubled, swapped or replaced."""

    def with_typo(word: str) -> str:
        at, other = random.integers(len(word) - 1), chr(ord("a") + random.integers(26))
        first, second = word[at : at + 2]
        typed = [second, first * 2 + second, second + first, other + second][random.integers(4)]
        return word[:at] + typed + word[at + 2 :]

    return " ".join(
        with_typo(word) if len(word) > 3 and random.random() < 0.5 else word
        for word in text.split()
    )
