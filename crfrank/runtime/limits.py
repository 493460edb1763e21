"""The sizes past which input is refused, each well above real use."""

from os import PathLike
from typing import NamedTuple

from crfrank.errors import InputError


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


LABELS = Limit("labels", 50_000)
LABEL_DEPTH = Limit("steps in a label's path", 32)
SET_SIZE = Limit("labels in one set", 500)
COMBINATIONS = Limit("allowable combinations", 200_000)
FOREST_EDGES = Limit("edges in the forest", 5_000_000)
RANKED_SETS = Limit("ranked sets for one row", 5_000)
WEIGHTS = Limit("weights (features times label columns)", 500_000_000)
SCORES = Limit("scores in training (rows times label columns)", 1_500_000_000)
FEATURE_PAIRS = Limit("feature pairs at degree 2", 200_000_000)
FEATURE_INDEX = Limit("as a feature index", 50_000_000)
LINE_LENGTH = Limit("characters in a line", 20_000_000)
CELL_LINES = Limit("lines in a quoted cell", 100_000)
COLUMNS = Limit("columns in a table or ARFF file", 1_000_000)
JSON_ARRAY = Limit("characters in a JSON array (JSON Lines has no such limit)", 500_000_000)
TREE_DEPTH = Limit("levels in a syntax tree", 400)
SENTENCE_LENGTH = Limit("tokens in a sentence", 10_000)
