"""The one form in which estimators see their input."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse


@dataclass(frozen=True, eq=False)
class Instances:
    """Rows of numeric features, of text, or of both."""

    values: np.ndarray | sparse.csr_array  # (rows, features); NaN is a missing value
    names: Sequence[str] | None = None  # one per column; without names, columns match by position
    texts: Sequence[str] | None = None  # one per row

    def __len__(self) -> int:
        return self.values.shape[0]

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape

    def __getitem__(self, rows: Any) -> "Instances":
        chosen = np.arange(len(self))[rows]
        texts = None if self.texts is None else [self.texts[row] for row in chosen]
        return Instances(self.values[chosen], self.names, texts)

    def with_columns(self, columns: Sequence[int]) -> "Instances":
        names = None if self.names is None else [self.names[column] for column in columns]
        return Instances(self.values[:, np.asarray(columns, np.intp)], names, self.texts)
