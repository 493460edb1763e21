"""A model's reasons for chosen rows, as tables."""

from collections.abc import Iterable, Iterator, Sequence

from crfrank.experiments.explaining import ExplainedRow, explained_rows
from crfrank.models.base import Ranker
from crfrank.reports.tables import Table, set_name, shortened
from crfrank.rows.dataset import Dataset

_MOST_CHARACTERS = 300


def explain_rows(
    model: Ranker,
    data: Dataset | Iterable[Dataset],
    *,
    top: int = 5,
    row: Sequence[str] = (),
    first: int | None = None,
    use_known: bool = False,
) -> Iterator[ExplainedRow]:
    """The rows with the ids in `row` (by default, all), or the `first` so many of them."""
    batches = [data] if isinstance(data, Dataset) else data
    return explained_rows(model, batches, top, row, first, use_known)


def explanation_tables(row: ExplainedRow, most_features: int) -> list[Table]:
    ranked, difference, parts = row.explanation
    title = f"Row {row.id}"
    if row.text:
        title += f": {shortened(row.text, _MOST_CHARACTERS)}"
    notes = [] if row.gold is None else [f"Gold: {set_name(row.gold)}."]
    if set(row.predicted) != set(ranked[0][0]):
        notes.append(f"With its bias or decoding, the model says {set_name(row.predicted)}.")
    sets = [[chance, set_name(labels)] for labels, chance in ranked]
    ranking = Table(title, ["probability", "set"], sets, " ".join(notes))
    if not parts:
        return [ranking]
    rows = [[score, shortened(name, 80)] for name, score in parts[:most_features]]
    if rest := parts[most_features:]:
        rows.append([sum(score for _, score in rest), f"({len(rest):,} more)"])
    rows.append([difference, "(sum: the log of the odds)"])
    return [ranking, Table("The first set against the second", ["score", "feature"], rows)]
