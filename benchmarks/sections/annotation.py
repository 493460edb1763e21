"""What the annotation page's order saves, and how quickly the page answers."""

import json
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from time import perf_counter, sleep
from typing import NamedTuple
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np

from benchmarks.sections import Settings
from crfrank import CRFRanker, Dataset, read_dataset
from crfrank.corpora.locate import locate
from crfrank.discourse.corpus import load_corpora
from crfrank.discourse.lexicon import usual_lexicon
from crfrank.discourse.lexicon.taxonomies import taxonomy_of
from crfrank.discourse.senses.model import default_ranker
from crfrank.discourse.study.concordance import concordance
from crfrank.discourse.text.document import Document, Relation
from crfrank.forest.taxonomy import LabelSet
from crfrank.formats.tables.writing import write_sheet
from crfrank.reports.tables import Table
from crfrank.rows.stacking import stack_rows
from crfrank.scoring.metrics import row_scores
from crfrank.web.features import connective_instances
from crfrank.web.order import POOL_SIZE, by_margin, next_row, rows_except, shuffled
from crfrank.web.server import serving
from crfrank.web.session import open_session

SEEDS, BUDGET, MOST_LABELS = range(5), 400, 500
STEP = 20  # labels between two fits
# Measured with commit 7cc8bc9: the mean Dice of `CRFRanker()` on each seed's first BUDGET rows.
FORMAT_2_DICE = {"goemotions": 0.4419, "nlupp": 0.6533, "clinc": 0.5026}
FORMS = ("and", "as", "while")
OTHER_FORMS = ("but", "when", "so", "also", "then", "or", "since", "after", "if")
ROWS, DECISIONS, PAUSE = 50_000, 60, 0.05


class Simulation(NamedTuple):
    rows: Dataset  # an annotator who is never wrong gives their labels
    test: Dataset
    ranker: Callable[[], CRFRanker]
    format_2_dice: float | None = None


def annotation(settings: Settings) -> Iterator[Table]:
    rows, against_format_2 = [], []
    for name, simulation in simulations():
        random = np.array([learning_curve(simulation, s, None) for s in SEEDS])
        own = np.array([learning_curve(simulation, s, by_margin) for s in SEEDS])
        goal, at_budget = (curves[:, BUDGET // STEP - 1].mean() for curves in (random, own))
        rows.append([name, len(simulation.test), goal, at_budget, *_needed(own, goal)])
        if goal := simulation.format_2_dice:
            at_random = labels_needed(random.mean(axis=0), goal)
            against_format_2.append([name, goal, at_random, *_needed(own, goal)])
    headers = ["Rows", "Tested on", f"Dice of {BUDGET} random", f"Of {BUDGET} in the page's order"]
    yield Table("Labels that match random order", [*headers, "Labels needed", "By seed"], rows)
    yield Table(
        f"Labels that match the learner of format 2 with {BUDGET} random ones",
        ["Rows", "Its Dice", "Labels needed at random", "In the page's order", "By seed"],
        against_format_2,
    )


def _needed(curves: np.ndarray, goal: float) -> tuple[str, str]:
    by_seed = ", ".join(labels_needed(curve, goal) for curve in curves)
    return labels_needed(curves.mean(axis=0), goal), by_seed


def simulations() -> Iterator[tuple[str, Simulation]]:
    gum = load_corpora("gum:train"), load_corpora("gum:dev")
    yield "GUM, every and, as and while", of_connectives(*gum, FORMS, every_use=True)
    yield "GUM, only those that are connectives", of_connectives(*gum, FORMS, every_use=False)
    yield "GUM, nine other words", of_connectives(*gum, OTHER_FORMS, every_use=True)
    for name, dice in FORMAT_2_DICE.items():
        rows, test = read_dataset(f"{name}:train"), read_dataset(f"{name}:test")
        listed = replace(rows, taxonomy=rows.taxonomy or sorted(set().union(*rows.gold)))
        yield f"{name}, labels listed", Simulation(listed, test, CRFRanker, dice)
        if not rows.taxonomy:
            yield f"{name}, no list", Simulation(rows, test, CRFRanker, dice)


def of_connectives(
    train: Sequence[Document], test: Sequence[Document], forms: Sequence[str], every_use: bool
) -> Simulation:
    """As in a concordance, a use that is no connective has the empty set."""
    lexicon = usual_lexicon("en")
    parts, gold = [], []
    for documents in (train, test):
        uses = [(d, r) for d in documents for r in _uses(d, forms) if every_use or r.senses]
        parts.append(connective_instances([(d, r.connective) for d, r in uses], lexicon))
        gold += [relation.senses for _, relation in uses]
    data = Dataset("gum", stack_rows(parts), range(len(gold)), gold, taxonomy=taxonomy_of(gold))
    return Simulation(data[: len(parts[0])], data[len(parts[0]) :], default_ranker)


def _uses(document: Document, forms: Sequence[str]) -> Iterator[Relation]:
    senses = {relation.connective: relation.senses for relation in document.relations}
    for token, word in enumerate(document.lowered):
        if word in forms:
            yield Relation((token,), senses.get((token,), ()))


def learning_curve(
    simulation: Simulation, seed: int, sort: Callable[..., list[int]] | None
) -> list[float]:
    """Dice on the test rows after each step. Without `sort`, the order is random."""
    data, test, order = simulation.rows, simulation.test, shuffled(len(simulation.rows), seed)
    decided, most_uncertain, scores = dict[int, None](), list[int](), []
    while len(decided) < (MOST_LABELS if sort else BUDGET):
        decided[next_row(order, most_uncertain, decided)] = None
        if len(decided) % STEP:
            continue
        if not any((labelled := data[list(decided)]).gold):
            scores.append(0.0)
            continue
        model = simulation.ranker().set_params(n_jobs=1).fit(labelled)
        if sort:
            pool = list(islice(rows_except(order, decided), POOL_SIZE))
            most_uncertain = sort(model, pool, data.instances[pool])
        # `score` would refuse while most test rows have labels that the model lacks.
        dice = row_scores(test.gold, model.predict_sets(test), model.taxonomy_, "dice")
        scores.append(float(dice.mean()))
    return scores


def labels_needed(curve: Sequence[float], goal: float) -> str:
    """From how many labels on the curve stays at or above the goal."""
    below = [place for place, score in enumerate(curve, 1) if score < goal]
    last = max(below, default=0)
    return f"over {last * STEP}" if last == len(curve) else str((last + 1) * STEP)


def latency(settings: Settings) -> Iterator[Table]:
    data = read_dataset("goemotions:train+dev+test")[:ROWS]
    with tempfile.TemporaryDirectory() as folder:
        files = {
            f"GoEmotions, {labelled:,} labelled": _table(data, labelled, Path(folder))
            for labelled in (0, 5_000, 45_000)
        }
        rows = [[name, *_waits(file, data.gold)] for name, file in files.items()]
        file = Path(folder, "und.csv")
        concordance("und", sorted(locate("eltec").glob("*.txt"))[:26], sample=ROWS).write(file)
        senses = [("Expansion.Conjunction",), (), ("Temporal.Synchronous",), ()] * (ROWS // 4)
        rows.append(["A concordance of und", *_waits(file, senses)])
    headers = ["File", "Rows", "Median, ms", "95th percentile", "Longest"]
    yield Table("From a decision to the next item", headers, rows)


def _table(data: Dataset, labelled: int, folder: Path) -> Path:
    cells = ["; ".join(labels) for labels in data.gold[:labelled]] + [""] * (len(data) - labelled)
    rows = zip(data.instances.texts, cells, strict=True)
    write_sheet(folder / f"{labelled}.csv", ["text", "labels"], rows, "csv", keep_controls=True)
    return folder / f"{labelled}.csv"


def _waits(file: Path, answers: Sequence[LabelSet]) -> list[int]:
    """The rows, and three quantiles of the milliseconds until the server's answer is read."""
    waits, opener = [], build_opener(ProxyHandler({}))
    with open_session(file) as session, serving(session) as (url, _):
        headers = {"Content-Type": "application/json", "Origin": url.rsplit("/", 2)[0]}
        row = session.view()["item"]["row"]
        if session.items.is_concordance:  # the pool must be full, as it is after a minute
            session.trainer.wait()
        for _ in range(DECISIONS):
            sleep(PAUSE)
            body = {"row": row, "labels": answers[row], "comment": "", "seen": None}
            start = perf_counter()
            with opener.open(Request(f"{url}decide", json.dumps(body).encode(), headers)) as answer:
                row = json.load(answer)["item"]["row"]
            waits.append(1000 * (perf_counter() - start))
        return [len(session.items), *map(round, np.quantile(waits, [0.5, 0.95, 1]))]
