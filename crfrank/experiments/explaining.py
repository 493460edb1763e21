"""A fitted CRF's reasons for chosen rows."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from crfrank.errors import InputError
from crfrank.forest.taxonomy import LabelSet
from crfrank.models.base import Ranker
from crfrank.models.explaining import Explanation
from crfrank.models.fitted_crf import FittedCRF
from crfrank.rows.dataset import Dataset
from crfrank.runtime.strings import listing

_ROWS_AT_ONCE = 1000


class ExplainedRow(NamedTuple):
    id: str | int
    text: str | None
    gold: LabelSet | None
    predicted: LabelSet  # with a bias or expected Dice, not always the most probable set
    explanation: Explanation

    def to_json(self) -> dict[str, Any]:
        ranked, difference, parts = self.explanation
        return {
            "id": self.id,
            "labels": self.predicted,
            **({} if self.gold is None else {"gold": self.gold}),
            "ranked": [{"labels": labels, "probability": chance} for labels, chance in ranked],
            "difference": difference,
            "parts": [{"feature": name, "score": score} for name, score in parts],
        }


def explained_rows(
    model: Ranker,
    batches: Iterable[Dataset],
    top: int,
    ids: Sequence[str],
    first: int | None,
    use_known: bool,
) -> Iterator[ExplainedRow]:
    """The rows with these ids (without any, all rows), or the `first` so many of them."""
    if not isinstance(model, FittedCRF):
        raise InputError(f"a {model.kind} model ranks no sets; try `crfrank inspect`")
    chosen = _with_ids(batches, ids) if ids else batches
    step = min(first or _ROWS_AT_ONCE, _ROWS_AT_ONCE)
    parts = (rows[start : start + step] for rows in chosen for start in range(0, len(rows), step))
    explained = (_explained(model, part, top, use_known) for part in parts)
    return islice(chain.from_iterable(explained), first)


def _explained(model: FittedCRF, data: Dataset, k: int, use_known: bool) -> Iterator[ExplainedRow]:
    absent, known = [None] * len(data), data if use_known else None
    texts, gold = data.instances.texts or absent, absent if use_known else data.labels or absent
    answers = model.predict_sets(data, known=known), model.explain(data, k, known=known)
    return map(ExplainedRow, data.ids, texts, gold, *answers)


def _with_ids(batches: Iterable[Dataset], ids: Sequence[str]) -> Iterator[Dataset]:
    wanted, found = set(map(str, ids)), set[str]()
    for data in batches:
        if rows := [row for row, name in enumerate(data.ids) if str(name) in wanted]:
            found.update(str(data.ids[row]) for row in rows)
            yield data[rows]
    if missing := sorted(wanted - found):
        raise InputError(f"no row has the id {listing(missing)}", data.source)
