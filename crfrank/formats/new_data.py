"""Reading files for a trained model: by its schema, and only if they share a feature with it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Protocol

from crfrank.errors import InputError
from crfrank.forest.taxonomy import Taxonomy
from crfrank.rows.dataset import Dataset
from crfrank.rows.schema import Mode, ReadOptions, Schema
from crfrank.rows.tables import roles as role
from crfrank.runtime.strings import listing

_FIRST_ROWS = 100
_MOST_ROWS_HELD = 100_000


class FittedModel(Protocol):
    """What reading needs to know of an estimator."""

    schema_: Schema
    taxonomy_: Taxonomy
    label_names_: list[str]

    def input_names(self) -> Sequence[str]: ...

    def known_share(self, X: Any) -> float: ...


Trained = FittedModel | Dataset


def options_like(trained: Trained | Schema, options: ReadOptions, use_known: bool) -> ReadOptions:
    """The options for a later file, which needs no labels."""
    names: Sequence[str]
    if isinstance(trained, Schema):
        schema, names = trained, ()
    elif isinstance(trained, Dataset):
        schema, names = trained.schema, trained.instances.names or ()
    elif hasattr(trained, "schema_"):
        labels = trained.schema_.labels or list(trained.label_names_)
        schema, names = replace(trained.schema_, labels=labels), trained.input_names()
        if not trained.taxonomy_.separator:
            schema = replace(schema, path_separator="")
    else:
        raise InputError("`like=` takes a fitted estimator or a Dataset")
    mode = Mode.KNOWN if use_known else Mode.LATER
    return replace(options, labels_optional=True, mode=mode, trained=schema, trained_features=names)


def options_updating(model: FittedModel, options: ReadOptions) -> ReadOptions:
    """For training anew: what the model's schema settled holds, unless an option says otherwise."""
    schema = model.schema_
    settled = {
        name: getattr(schema, name)
        for name in ("tag_separator", "path_separator", "blank", "keep_case")
        if getattr(options, name) in (None, False)
    }
    if settled.get("path_separator") == "." and "." not in "".join(schema.labels):
        del settled["path_separator"]  # no label has shown what a dot means
    return replace(options, trained=schema, **settled)


def labels_updating(model: FittedModel, data: Dataset) -> Dataset:
    """The rows with the model's declared hierarchy, and with first labels alone if it had those."""
    if model.taxonomy_.declared and not data.taxonomy:
        data = replace(data, taxonomy=model.taxonomy_.declared, separator=model.taxonomy_.separator)
    return data.primary_only() if model.schema_.primary else data


def usable_batches(
    trained: Trained | None, batches: Iterable[Dataset], is_live: bool = False
) -> Iterator[Dataset]:
    """For a model, batches are held back until one has a feature that it knows.

    Whoever writes a live stream may be waiting for an answer, so there the error comes last.
    """
    batches, held, rows = iter(batches), [], 0
    if trained is not None and not isinstance(trained, Dataset):
        for batch in batches:
            held.append(batch)
            if is_usable := _shares_a_feature(trained, batch):
                break
            if is_live:
                yield held.pop()
            if (rows := rows + len(batch)) > _MOST_ROWS_HELD:
                break
        if not is_usable:
            names, texts = batch.instances.names, batch.instances.texts
            has = listing(names, 4) if names else "only other words" if any(texts or ()) else "none"
            cause = f"this file shares no feature with the model: it has {has}"
            raise InputError(cause, batch.source)
    yield from held
    yield from batches


def _shares_a_feature(model: FittedModel, data: Dataset) -> bool:
    instances = data.instances
    if not instances.shape[1] and not any(instances.texts or ()):
        return False
    if hasattr(model, "n_features_in_") and not hasattr(model, "feature_names_in_"):
        _require_fixed_columns(data)
    try:
        # The first rows nearly always settle it, and spare a pass over all texts.
        return model.known_share(instances[:_FIRST_ROWS]) > 0 or model.known_share(instances) > 0
    except InputError as error:
        raise InputError(error.cause, data.source) from error


def _require_fixed_columns(data: Dataset) -> None:
    """A model that was fitted on a bare matrix knows its features by position alone."""
    names = list(data.instances.names or ())
    is_vector = names == list(map(str, range(len(names))))
    if not is_vector and (data.schema.format == "jsonl" or not data.schema.columns(role.NUMERIC)):
        raise InputError(
            "the model was fitted on a matrix without column names, so it needs a table, ARFF, "
            "or JSON Lines with a list of numbers as features",
            data.source,
        )
