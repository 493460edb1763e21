"""Whether the rows of a file are ones that a model can say something about."""

from collections.abc import Iterable, Iterator
from itertools import chain

from crfrank.errors import InputError
from crfrank.formats.options import WITH_COLUMNS
from crfrank.formats.roles import listing
from crfrank.models.base import Ranker
from crfrank.rows.dataset import Dataset

_MOST_ROWS_HELD = 100_000


def usable_batches(model: Ranker, batches: Iterable[Dataset]) -> Iterator[Dataset]:
    """The batches, held back until one has shown that the file shares a feature with the model."""
    batches, held = iter(batches), []
    for batch in batches:
        held.append(batch)
        if _shares_a_feature(model, batch):
            return chain(held, batches)
        if sum(map(len, held)) > _MOST_ROWS_HELD:
            break
    names = held[0].instances.names
    has = listing(names, 4) if names else "only other words" if held[0].instances.texts else "none"
    raise InputError(f"this file shares no feature with the model: it has {has}", held[0].source)


def check_usable(model: Ranker, data: Dataset) -> None:
    """Refuse rows for which the model could only repeat its prior guess."""
    usable_batches(model, [data])


def _shares_a_feature(model: Ranker, data: Dataset) -> bool:
    instances = data.instances
    if not instances.shape[1] and not any(instances.texts or ()):
        return False
    if hasattr(model, "n_features_in_") and not hasattr(model, "feature_names_in_"):
        _require_fixed_columns(data)
    try:
        return model.known_share(instances) > 0
    except InputError as error:
        raise InputError(error.cause, data.source) from error


def _require_fixed_columns(data: Dataset) -> None:
    """A model that was fitted on a bare matrix knows its features by position alone."""
    names = list(data.instances.names or ())
    is_vector = names == list(map(str, range(len(names))))
    if names and not is_vector and data.reading.get("format") not in WITH_COLUMNS:
        raise InputError(
            "the model was fitted on a matrix without column names, so it needs a table, ARFF, "
            "or JSON Lines with a list of numbers as features",
            data.source,
        )
