"""What an annotator does, with a session and with a spreadsheet program."""

import csv
import io
from contextlib import contextmanager

from crfrank.web.server import serving
from crfrank.web.session import open_session

USES = [
    ["sentence", "connective", "occurrence", "senses"],
    ["Since May it rains, since clouds came.", "since", "1", "?"],
    ["Since May it rains, since clouds came.", "since", "2", "?"],
    ["He left since it rained.", "since", "", "Contingency.Cause.Reason"],
]


def decide(session, row, labels, comment=""):
    return session.decide(row, labels, comment, session.view(row)["item"]["version"])


def labels_of(session):
    return {row: decision.labels for row, decision in session.decisions.by_row.items()}


@contextmanager
def served(data, order="file", **options):
    with open_session(data, order=order, **options) as session, serving(session) as address:
        yield session, address.url


def rows_in(file):
    return list(csv.DictReader(io.StringIO(file.read_text("utf-8-sig"))))


def save(file, rows, encoding="utf-8", delimiter=","):
    header = list({name: None for row in rows for name in row})
    with file.open("w", newline="", encoding=encoding, errors="replace") as stream:
        writer = csv.DictWriter(stream, header, delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)
