"""Files to test or predict on: matching them to what a model was trained on."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any, Protocol

import numpy as np
from scipy import sparse

from crfrank.errors import InputError, Notice
from crfrank.formats import roles as role
from crfrank.formats.options import WITH_COLUMNS, ReadOptions
from crfrank.formats.parts import Part
from crfrank.formats.roles import feature_name
from crfrank.rows.dataset import Dataset
from crfrank.rows.reading import ReadingRecord
from crfrank.runtime.strings import listing

_USED = (role.NUMERIC, role.CATEGORICAL, role.TEXT)
_MOST_ROWS_HELD = 100_000


class FittedModel(Protocol):
    """What reading needs to know of an estimator."""

    reading_: ReadingRecord
    label_names_: list[str]

    def frame_roles(self) -> dict[str, str]: ...

    def known_share(self, X: Any) -> float: ...


Trained = FittedModel | Dataset | ReadingRecord


def training_record(trained: Trained) -> ReadingRecord:
    """For a model that was not fitted on a file, a record is made from its labels and columns."""
    if isinstance(trained, Dataset | ReadingRecord):
        return trained.reading if isinstance(trained, Dataset) else trained
    if not hasattr(trained, "reading_"):
        raise InputError("`like=` takes a fitted estimator or a Dataset")
    if trained.reading_.format:
        return trained.reading_
    labels, roles = list(trained.label_names_), trained.frame_roles()
    if not roles:
        return ReadingRecord(labels=labels)
    # The file may have a 0/1 column for each label.
    return ReadingRecord("csv", roles | {n: role.MARK for n in labels if n not in roles}, labels)


def usable_batches(trained: Trained | None, batches: Iterable[Dataset]) -> Iterator[Dataset]:
    """For a model, the batches are held back until one has a feature that it knows."""
    batches, held = iter(batches), []
    if trained is None or isinstance(trained, Dataset | ReadingRecord):
        return batches
    for batch in batches:
        held.append(batch)
        if _shares_a_feature(trained, batch):
            return chain(held, batches)
        if sum(map(len, held)) > _MOST_ROWS_HELD:
            break
    names = held[0].instances.names
    has = listing(names, 4) if names else "only other words" if held[0].instances.texts else "none"
    raise InputError(f"this file shares no feature with the model: it has {has}", held[0].source)


def _shares_a_feature(model: FittedModel, data: Dataset) -> bool:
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
    if names and not is_vector and data.reading.format not in WITH_COLUMNS:
        raise InputError(
            "the model was fitted on a matrix without column names, so it needs a table, ARFF, "
            "or JSON Lines with a list of numbers as features",
            data.source,
        )


def with_absent_columns(part: Part, options: ReadOptions, source: str) -> Part:
    """Numbers that are absent are missing, and not zero. Sparse ARFF leaves zeros out anyway."""
    if options.training.format not in WITH_COLUMNS:
        return part
    present = {feature_name(name) for name, given in part.roles.items() if given in _USED}
    trained = {
        feature_name(n): given for n, given in options.training.roles.items() if given in _USED
    }
    has_other_text = part.instances.texts is not None and (options.text or "text" in present)
    absent = [
        name
        for name, given in trained.items()
        if name not in present and not (given == role.TEXT and has_other_text)
    ]
    if not absent:
        return part
    if len(absent) == len(trained):
        hint = ": name the text's column with `text=`" if role.TEXT in trained.values() else ""
        raise InputError(
            f"this file shares no feature with the model, which needs {listing(absent, 5)}; "
            f"it has {listing(list(part.roles), 5)}{hint}",
            source,
        )
    taken = "zero" if part.omits_zeros else "missing"
    warnings.warn(
        f"{source} lacks {listing(absent)}, which training had: taken as {taken}", Notice, 2
    )
    numeric = [name for name in absent if trained[name] == role.NUMERIC]
    if part.omits_zeros or not numeric:
        return part
    instances = part.instances
    blocks = [instances.values, np.full((len(instances), len(numeric)), np.nan, np.float32)]
    values = sparse.hstack(list(map(sparse.csr_array, blocks)), "csr")
    names = [*(instances.names or ()), *numeric]
    return replace(part, instances=replace(instances, values=values, names=names))
