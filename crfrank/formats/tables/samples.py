"""What a concordance's row records of the sample that it belongs to."""

import json
from typing import NamedTuple


class Sample(NamedTuple):
    """Every row carries it, so that it survives sorting, spreadsheets and annotation."""

    forms: tuple[str, ...]  # empty if the population is what was tagged
    where: tuple[str, ...]  # conditions on the texts' attributes
    senses: tuple[str, ...]  # those that the rows were selected for
    seed: int
    rows: int
    population: int  # the number of uses that were drawn from
    fingerprint: str  # of their places in the texts

    @property
    def id(self) -> str:
        """Samples with the same id contain each other."""
        return f"{self.fingerprint}/{self.seed}"

    @property
    def is_selected(self) -> bool:
        """Whether it has only what was tagged, and so cannot show what was missed."""
        return bool(self.senses) or not self.forms

    def cell(self, use: int) -> str:
        """For the row that is this use of the population, counted from 1."""
        stated = {name: value for name, value in self._asdict().items() if value != ()}
        return json.dumps({**stated, "use": use}, ensure_ascii=False)


def read_sample(cell: str) -> tuple[Sample, int] | None:
    """The inverse of `Sample.cell`, or None for any other cell."""
    try:
        record = json.loads(cell)
        forms, where, senses = (tuple(map(str, record.get(key, ()))) for key in Sample._fields[:3])
        seed, rows, population = (int(record[key]) for key in Sample._fields[3:6])
        fingerprint = str(record["fingerprint"])
        return Sample(forms, where, senses, seed, rows, population, fingerprint), int(record["use"])
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError):
        return None
