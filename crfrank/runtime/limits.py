"""The sizes past which input is refused, each well above real use."""

import sys
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from crfrank.errors import InputError

_SURELY_AVAILABLE = 1e9  # bytes


class Limit(NamedTuple):
    what: str
    most: int

    def check(
        self, count: int, file: str | PathLike[str] | None = None, line: int | None = None
    ) -> None:
        if count > self.most:
            raise InputError(
                f"{count:,} is past the limit of {self.most:,} {self.what}", file, line
            )


LABELS = Limit("labels", 200_000)
LABEL_DEPTH = Limit("steps in a label's path", 32)
SET_SIZE = Limit("labels in one set", 500)
COMBINATIONS = Limit("allowable combinations", 200_000)
FOREST_EDGES = Limit("edges in the forest", 16_000_000)  # float32 holds their numbers exactly
TIED_CLASSES = Limit("classes that rules tie together in an open forest", 300)
RULE_CASES = Limit("cases that rules make in an open forest", 20_000)
RANKED_SETS = Limit("ranked sets for one row", 5_000)
WEIGHTS = Limit("weights", 2_000_000_000)
FEATURE_PAIRS = Limit("feature pairs at degree 2", 200_000_000)
KERNEL_ROWS = Limit('training rows for `kernel="rbf"`', 2_000_000)
FEATURE_INDEX = Limit("as a feature index", 50_000_000)
LINE_LENGTH = Limit("characters in a line", 20_000_000)
CELL_LINES = Limit("lines in a quoted cell", 100_000)
COLUMNS = Limit("columns in a table or ARFF file", 1_000_000)
JSON_ARRAY = Limit("characters in a JSON array (JSON Lines has no such limit)", 500_000_000)
TREE_DEPTH = Limit("levels in a syntax tree", 400)
SENTENCE_LENGTH = Limit("tokens in a sentence", 10_000)
WORKBOOK_ROWS = Limit("rows written to XLSX (CSV has no such limit)", 1_048_576)
WORKBOOK_CELL = Limit("characters written to a cell of XLSX (CSV has no such limit)", 32_767)


def check_weights(count: int, bytes_each: int = 8) -> None:
    """Refuse a fit whose weights would not fit into this machine's memory."""
    needed = count * bytes_each
    if needed > _SURELY_AVAILABLE and needed > (memory := _memory()):
        raise InputError(
            f"{count:,} weights would take {needed / 1e9:,.1f} GB, and this machine has "
            f"{memory / 1e9:,.1f} GB: use the CRF or one-vs-all with `adaptive=True` at degree 1, "
            "which keep only the weights that matter, or use fewer features or labels"
        )
    WEIGHTS.check(count)


def _memory() -> int:
    import psutil

    in_container = Path("/sys/fs/cgroup/memory.max")
    cap = in_container.read_text().strip() if in_container.exists() else ""
    return min(psutil.virtual_memory().total, int(cap) if cap.isdecimal() else sys.maxsize)
