import csv
import shutil
from pathlib import Path

import pytest

TOPICS = {"Billing.Refund": "refund money", "Billing.Invoice": "invoice copy", "Login": "password"}


@pytest.fixture(autouse=True)
def extra():
    for module in ("flask", "filelock"):
        pytest.importorskip(module, reason='needs pip install ".[annotate]"')


@pytest.fixture
def table(tmp_path):
    """Writes rows as a CSV file."""

    def write(*rows, name="rows.csv"):
        with (tmp_path / name).open("w", newline="", encoding="utf-8") as stream:
            csv.writer(stream).writerows(rows)
        return tmp_path / name

    return write


@pytest.fixture
def case(tmp_path):
    """Copies a file of `cases`, since results are written beside it."""
    return lambda name: Path(shutil.copy(Path(__file__).with_name("cases") / name, tmp_path))


@pytest.fixture
def topics():
    """For 90 rows, the label and a text that shows it."""
    return [(label, f"please {words} {n}") for n in range(30) for label, words in TOPICS.items()]


@pytest.fixture
def tickets(table, topics):
    return table(["text"], *([text] for _, text in topics))
