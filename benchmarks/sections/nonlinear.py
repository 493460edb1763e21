"""The RBF kernel against nonlinear models: a published network, and tree ensembles."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.stats import sem
from sklearn.metrics import average_precision_score
from sklearn.preprocessing import MultiLabelBinarizer

from benchmarks.measure import Seconds, timed
from benchmarks.sections import Settings
from benchmarks.trials import load_kernels
from benchmarks.tuned_trees import TREES, tune_trees
from crfrank import CRFRanker, read_dataset
from crfrank.forest.taxonomy import LabelSet, Taxonomy
from crfrank.reports.tables import Table
from crfrank.rows.dataset import Dataset
from crfrank.scoring.folds import tuning_folds
from crfrank.scoring.metrics import row_scores

METRICS = ("dice", "equal")
# C-HMCNN's AU(PRC) in Giunchiglia and Lukasiewicz (2020), and the splits that it trains on.
PUBLISHED = {
    "cellcycle_fun": (0.255, ("train", "valid")),
    "eisen_fun": (0.306, ("train", "valid")),
    "imclef07a": (0.956, ("train",)),
    "diatoms": (0.758, ("train",)),
    "enron_corr": (0.756, ("train",)),
}


def hierarchies(settings: Settings) -> Iterator[Table]:
    load_kernels()
    rows = []
    for name, (published, splits) in PUBLISHED.items():
        train = _joined([read_dataset(f"{name}:{split}") for split in splits])
        test = read_dataset(f"{name}:test")
        (_, linear), (seconds, rbf) = (area_under_curve(k, train, test) for k in ("linear", "rbf"))
        rows.append([name, len(train.taxonomy), published, linear, rbf, rbf / published, seconds])
    means = np.mean([row[2:6] for row in rows], axis=0).tolist()
    losses = [row[0] for row in rows if row[4] < row[2]]
    yield Table(
        "AU(PRC) over all nodes",
        ["Set", "Nodes", "C-HMCNN", "crfrank: linear", "rbf", "rbf / C-HMCNN", "rbf, s"],
        [*rows, ["mean", None, *means, None]],
        f"With the kernel, crfrank loses on: {', '.join(losses) or 'no set'}.",
    )


def area_under_curve(kernel: str, train: Dataset, test: Dataset) -> tuple[Seconds, float]:
    """The time of the fit, and the average precision over all pairs of a test row and a node."""
    taxonomy = train.infer_taxonomy()
    nodes = MultiLabelBinarizer().fit(_with_ancestors([taxonomy.declared], taxonomy))
    gold = nodes.transform(_with_ancestors(test.gold, taxonomy))
    seconds, model = timed(lambda: CRFRanker(kernel=kernel).fit(train))
    probabilities = model.predict_proba(test, labels=nodes.classes_.tolist())
    return Seconds(seconds), float(average_precision_score(gold, probabilities, average="micro"))


def _with_ancestors(sets: Sequence[LabelSet], taxonomy: Taxonomy) -> list[list[str]]:
    paths = (map(taxonomy.path, labels) for labels in sets)
    return [
        sorted({taxonomy.name(p[: n + 1]) for p in row for n in range(len(p))}) for row in paths
    ]


def _joined(parts: list[Dataset]) -> Dataset:
    if len(parts) == 1:
        return parts[0]
    values = np.vstack([part.instances.values for part in parts])
    labels = [labels for part in parts for labels in part.gold]
    instances = replace(parts[0].instances, values=values)
    return replace(parts[0], instances=instances, labels=labels, ids=range(len(labels)), lines=None)


def trees(settings: Settings) -> Iterator[Table]:
    names = ("yeast", "emotions")
    columns = [scores for name in names for scores in _row_scores(name)]
    models = ["crfrank", "crfrank, linear only", *(each.name for each in TREES)]
    rows = [[model, *(float(c[at].mean()) for c in columns)] for at, model in enumerate(models)]
    leads = [scores[0] - max(scores[2:], key=np.mean) for scores in columns]
    shown = [f"{lead.mean():+.3f} ± {sem(lead):.3f}" for lead in leads]
    yield Table(
        "Tuned, against tuned tree ensembles",
        ["Model", *(f"{name}: {metric}" for name in names for metric in METRICS)],
        [*rows, ["crfrank less the best peer", *shown]],
        "± is the standard error of the difference over the test rows.",
    )


def _row_scores(name: str) -> Iterator[list[np.ndarray]]:
    """For each metric, each model's score on each test row when it is tuned for that metric."""
    train, test = (read_dataset(f"{name}:{split}") for split in ("train", "test"))
    labels, folds = MultiLabelBinarizer().fit(train.gold), tuning_folds(train.gold, 0, None)
    data = train.instances.values, labels.transform(train.gold), folds, test.instances.values
    by_peer = [tune_trees(each, *data) for each in TREES]
    for place, metric in enumerate(METRICS):
        ours = (CRFRanker(tune=metric, kernel=kernel).fit(train) for kernel in ("auto", "linear"))
        sets = [model.predict_sets(test) for model in ours]
        sets += [labels.inverse_transform(predictions[place]) for predictions in by_peer]
        yield [row_scores(test.gold, each, Taxonomy(separator=None), metric) for each in sets]
