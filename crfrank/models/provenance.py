"""When, from what and by which version a model was trained. It holds nothing of any row."""

import os
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from pathlib import PurePath
from typing import NamedTuple, Self

from crfrank.runtime.state import State, expect


class Provenance(NamedTuple):
    date: str  # in UTC; with the time of day, two fits would never save the same bytes
    source: str | None  # the names of files without their folders, or of corpora
    rows: int
    version: str  # of crfrank

    @classmethod
    def now(cls, source: str | None, rows: int) -> Self:
        """`SOURCE_DATE_EPOCH` stands in for the clock, for builds that must repeat to the byte."""
        epoch = os.environ.get("SOURCE_DATE_EPOCH", "")
        time = datetime.fromtimestamp(int(epoch), UTC) if epoch.isdecimal() else datetime.now(UTC)
        names = source and ", ".join(PurePath(path).name for path in source.split(", "))
        return cls(time.date().isoformat(), names, rows, _version())

    @property
    def facts(self) -> dict[str, str | int]:
        source = {"trained_on": self.source} if self.source else {}
        return {
            "trained": self.date,
            **source,
            "training_rows": self.rows,
            "trained_by": f"crfrank {self.version}",
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        found = cls(**state)
        texts = found.date, found.source or "", found.version
        expect(set(map(type, texts)) == {str} and type(found.rows) is int, "provenance")
        return found


@cache
def _version() -> str:
    return metadata.version("crfrank")
