"""A frozen against a fine-tuned encoder, on two random parts of GoEmotions' training set."""

import argparse
import time

import numpy as np

from crfrank import CRFRanker, read_dataset
from crfrank.reports.tables import Table
from crfrank.scoring.bootstrap import paired_bootstrap
from crfrank.scoring.metrics import evaluate, row_scores

_TRAINING_ROWS, _TEST_ROWS = 6000, 2000


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.fine_tuning", description=__doc__)
    parser.add_argument("encoder", nargs="?", default="sentence-transformers/all-MiniLM-L6-v2")
    encoder = parser.parse_args().encoder
    data = read_dataset("goemotions:train")
    order = np.random.default_rng(0).permutation(len(data))
    training, test = data[order[:_TRAINING_ROWS]], data[order[_TRAINING_ROWS:][:_TEST_ROWS]]
    models = {
        "Words alone": CRFRanker(),
        "With the frozen encoder": CRFRanker(encoder=encoder),
        "Fine-tuned": CRFRanker(encoder=encoder, fine_tune=True),
    }
    rows, predicted = [], []
    for name, model in models.items():
        start = time.process_time()
        model.set_params(n_jobs=1).fit(training)
        seconds = time.process_time() - start
        predicted.append(model.predict_sets(test))
        scores = evaluate(test.gold, predicted[-1], model.taxonomy_)
        figures = scores.at("equal"), scores.at("dice"), scores.micro_f1, scores.macro_f1
        rows.append([name, *figures, round(seconds)])
    header = ["", "Equal", "Dice", "Micro F1", "Macro F1", "CPU seconds"]
    print(Table(encoder, header, rows).render("markdown"))
    for metric in ("equal", "dice"):
        frozen, tuned = (row_scores(test.gold, p, model.taxonomy_, metric) for p in predicted[1:])
        print(f"{metric}, fine-tuned against frozen: {paired_bootstrap(tuned, frozen)}")


if __name__ == "__main__":
    main()
