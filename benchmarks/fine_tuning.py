"""A fine-tuned encoder on GoEmotions, against a frozen one and against a sigmoid per label."""

import argparse
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch

from crfrank import CRFRanker, read_dataset
from crfrank.encoder.span_vectors import SpanVectors
from crfrank.encoder.training import Head, Training
from crfrank.encoder.vectors import Spans
from crfrank.features.text.vectors import TextVectors
from crfrank.forest.taxonomy import LabelSet
from crfrank.reports.tables import Table
from crfrank.rows.dataset import Dataset
from crfrank.scoring.bootstrap import paired_bootstrap
from crfrank.scoring.metrics import evaluate, row_scores

_TRAINING_ROWS, _TEST_ROWS = 6000, 2000
_THRESHOLDS = np.linspace(0.1, 0.9, 17)

Predict = Callable[[Dataset], list[LabelSet]]


class Sigmoids(Head):
    """The usual head, on the same components and at the same scale as the CRF's."""

    def __init__(self, vectors: TextVectors, targets: np.ndarray) -> None:
        super().__init__()
        self.mean, self.basis = map(
            torch.tensor, (vectors.components.mean, vectors.components.basis)
        )
        self.targets = torch.tensor(targets, dtype=torch.float32)
        self.weights = torch.nn.Parameter(torch.zeros(len(vectors), targets.shape[1]))
        self.intercepts = torch.nn.Parameter(self.targets.mean(0).logit(1e-4))

    def logits(self, vectors: torch.Tensor) -> torch.Tensor:
        return 20 * (vectors - self.mean) @ self.basis @ self.weights + self.intercepts

    def forward(self, vectors: torch.Tensor, rows: np.ndarray) -> torch.Tensor:
        loss = torch.nn.functional.binary_cross_entropy_with_logits
        return loss(self.logits(vectors), self.targets[rows], reduction="sum")

    def held_out_loss(self, vectors: torch.Tensor, rows: np.ndarray) -> float:
        return float(self(vectors, rows))


def with_sigmoids(encoder: str, data: Dataset) -> Predict:
    """A row gets its best label, and those above the threshold that is best on held-out rows."""
    texts, labels = data.instances.texts, sorted(set().union(*data.gold))
    targets = np.array([np.isin(labels, own) for own in data.gold])
    vectors, _ = TextVectors.fit(encoder, texts, np.ones(len(texts)), fine_tune=True)
    spans, head = SpanVectors(vectors.encoder, Spans.of_texts(texts)), Sigmoids(vectors, targets)
    held_out = spans.rows[::10][:2000]
    Training(spans, head, held_out, seed=0).run(("sigmoids", vectors.encoder, texts))
    tuned = replace(vectors.encoder, frozen=None, changes=spans.layers.changes())

    def chances(texts: list[str]) -> np.ndarray:
        return head.logits(torch.tensor(tuned.texts(texts)[:, 0])).sigmoid().numpy(force=True)

    def chosen(chances: np.ndarray, threshold: float) -> np.ndarray:
        return chances >= np.minimum(chances.max(axis=1, keepdims=True), threshold)

    own = chances([texts[row] for row in held_out])
    best = max(_THRESHOLDS, key=lambda t: (chosen(own, t) == targets[held_out]).all(axis=1).sum())
    return lambda test: [
        tuple(np.compress(row, labels).tolist())
        for row in chosen(chances(test.instances.texts), best)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.fine_tuning", description=__doc__)
    parser.add_argument("encoder", nargs="?", default="sentence-transformers/all-MiniLM-L6-v2")
    encoder = parser.parse_args().encoder
    data = read_dataset("goemotions:train")
    order = np.random.default_rng(0).permutation(len(data))
    training, test = data[order[:_TRAINING_ROWS]], data[order[_TRAINING_ROWS:][:_TEST_ROWS]]
    taxonomy = CRFRanker().fit(training).taxonomy_
    learners: dict[str, Callable[[], Predict]] = {
        "Words alone": lambda: CRFRanker().fit(training).predict_sets,
        "With the frozen encoder": lambda: CRFRanker(encoder=encoder).fit(training).predict_sets,
        "Fine-tuned, a sigmoid per label": lambda: with_sigmoids(encoder, training),
        "Fine-tuned": lambda: CRFRanker(encoder=encoder, fine_tune=True).fit(training).predict_sets,
    }
    rows, predicted = [], {}
    for name, learn in learners.items():
        start = time.process_time()
        predict = learn()
        seconds = time.process_time() - start
        predicted[name] = predict(test)
        scores = evaluate(test.gold, predicted[name], taxonomy)
        figures = scores.at("equal"), scores.at("dice"), scores.micro_f1, scores.macro_f1
        rows.append([name, *figures, round(seconds)])
    header = ["", "Equal", "Dice", "Micro F1", "Macro F1", "CPU seconds"]
    print(Table(encoder, header, rows).render("markdown"))
    for metric in ("equal", "dice"):
        *others, tuned = (row_scores(test.gold, p, taxonomy, metric) for p in predicted.values())
        for name, other in zip(predicted, others, strict=False):
            print(f"{metric}, gain over {name!r}: {paired_bootstrap(tuned, other)}")


if __name__ == "__main__":
    main()
