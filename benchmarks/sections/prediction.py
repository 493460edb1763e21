"""The time to predict, in batches and one row at a time."""

from collections.abc import Iterator

from benchmarks.contenders import CRF, SCIKIT_LEARN
from benchmarks.measure import Ratio, Seconds, mean_ratio
from benchmarks.problems import STANDARD
from benchmarks.sections import Settings
from benchmarks.trials import trial
from crfrank.reports.tables import Table


def predict(settings: Settings) -> Iterator[Table]:
    def compare(own: float, peer: float) -> list[float]:
        return [Seconds(1000 * own), Seconds(1000 * peer), Ratio(peer / own)]

    rows = []
    for name in settings.among(STANDARD):
        own, peer = trial(CRF, name), trial(SCIKIT_LEARN, name)
        rows.append([name, *compare(own.batch, peer.batch), *compare(own.single, peer.single)])
    batch, single = (mean_ratio(row[column] for row in rows) for column in (3, 6))
    yield Table(
        "Prediction in milliseconds, against scikit-learn's one-vs-rest",
        [
            "Set",
            *("All test rows: crfrank", "scikit-learn", "Speed-up"),
            *("One row: crfrank", "scikit-learn", "Speed-up"),
        ],
        rows,
        f"Geometric means: {batch:} for a batch, {single:} for one row.",
    )
