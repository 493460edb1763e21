"""What a new model does differently from an old one, on the same labelled rows."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Unpack

import numpy as np

from crfrank.errors import InputError
from crfrank.experiments.label_errors import label_errors
from crfrank.experiments.outcomes import Outcome
from crfrank.experiments.validation import ModelEvaluation, evaluate_model
from crfrank.forest.taxonomy import LabelSet
from crfrank.formats.read import read_dataset
from crfrank.models.base import Ranker
from crfrank.rows.dataset import Dataset
from crfrank.rows.renaming import Renaming
from crfrank.rows.schema import ReadKeywords
from crfrank.rows.tables.tags import usual_spellings
from crfrank.runtime.files import PathName
from crfrank.scoring.bootstrap import Difference
from crfrank.scoring.copies import with_copies
from crfrank.scoring.metrics import METRIC_NAMES, Metric


class WorseLabel(NamedTuple):
    label: str
    rows: int  # that have it in gold
    old_errors: int  # rows that miss it or get it wrongly
    new_errors: int
    old_f1: float
    new_f1: float


class ChangedRow(NamedTuple):
    row: int  # its position among the labelled rows
    id: str | int
    gold: LabelSet
    old: LabelSet
    new: LabelSet
    gain: float  # in Dice


@dataclass(frozen=True, eq=False)
class ModelComparison:
    new: ModelEvaluation
    old: Outcome

    @cached_property
    def differences(self) -> dict[Metric, Difference]:
        """New less old. The bootstrap resamples groups and copies whole."""
        data = self.new.data
        grouped = replace(self.new, groups=with_copies(data.instances, data.groups))
        return {metric: grouped.difference(self.old, metric) for metric in METRIC_NAMES}

    @cached_property
    def worse_labels(self) -> list[WorseLabel]:
        """Those with more errors than before, the largest rise first."""
        new = label_errors(self.new)
        shared = [each.label for each in new if each.label in self.old.scores.labels]
        old = {each.label: each.cost for each in label_errors(self.old, shared)}
        worse = [
            WorseLabel(
                *(each.label, each.scores.support, old.get(each.label, 0), each.cost),
                *(self.old.scores.f1(each.label), each.scores.f1),
            )
            for each in new
            if each.cost > old.get(each.label, 0)
        ]
        return sorted(worse, key=lambda label: label.old_errors - label.new_errors)

    @cached_property
    def changed_rows(self) -> list[ChangedRow]:
        """Those with another answer than before, the largest loss first."""
        new, old = self.new, self.old
        gains = new.row_scores("dice") - old.row_scores("dice")
        changed = np.flatnonzero(~Outcome(old.predicted, new.predicted, new.taxonomy).correct)
        return [
            ChangedRow(
                row,
                new.data.ids[row],
                new.gold[row],
                old.predicted[row],
                new.predicted[row],
                float(gains[row]),
            )
            for row in changed[np.argsort(gains[changed], kind="stable")].tolist()
        ]

    def to_json(self) -> dict[str, Any]:
        rows = [row._asdict() for row in self.changed_rows]
        against = {
            "scores": self.old.scores.to_json(),
            "difference": {metric: gap._asdict() for metric, gap in self.differences.items()},
            "worse_labels": [label._asdict() for label in self.worse_labels],
            "changed_rows": [{key: row[key] for key in row if key != "row"} for row in rows],
        }
        return self.new.to_json() | {"against": against}


def compare_models(
    new: Ranker, old: Ranker, source: Dataset | PathName | Any, **options: Unpack[ReadKeywords]
) -> ModelComparison:
    """Score two fitted models on the same rows. The keywords are those of `read_dataset`.

    A file or frame is read for each model by its own schema. Labels that were renamed for the new
    model, or by `rename=`, are renamed in the old model's answers too.
    """
    if isinstance(source, Dataset):
        data = old_data = source
    else:
        if isinstance(source, str | os.PathLike) and (source == "-" or Path(source).is_fifo()):
            raise InputError("each model reads the rows for itself, so save them to a file first")
        data, old_data = (read_dataset(source, like=model, **options) for model in (new, old))
    result = evaluate_model(new, data)
    since = dict(data.schema.renames.items() - old.schema_.renames.items())
    renaming, taxonomy = Renaming.of(replace(data.schema, renames=since)), result.taxonomy
    labels = {label: renaming(_with_separator(label, old, new)) for label in old.label_names_}
    if not data.schema.keep_case:
        spelling = usual_spellings(dict.fromkeys(labels.values(), 1), new.label_names_)
        labels = {label: spelling[name] for label, name in labels.items()}
    answers = old.predict_sets(_same_rows(old_data, data, result.data).instances)
    renamed = {own: tuple(filter(None, map(labels.get, own, own))) for own in set(answers)}
    predicted = taxonomy.reduce_each(list(map(renamed.__getitem__, answers)))
    return ModelComparison(result, Outcome(result.gold, predicted, taxonomy))


def _with_separator(label: str, old: Ranker, new: Ranker) -> str:
    """One of the old model's labels, with its steps divided as the new model's are."""
    ours, theirs = new.taxonomy_.separator, old.taxonomy_.separator
    return label.replace(theirs, ours) if ours and theirs else label


def _same_rows(old_data: Dataset, data: Dataset, scored: Dataset) -> Dataset:
    """The old model's reading of the rows that were scored."""
    if len(old_data) == len(data) == len(scored):
        return old_data
    keys = [own.ids if own.lines is None else list(own.lines) for own in (old_data, scored)]
    places = {key: place for place, key in enumerate(keys[0])}
    if len(places) < len(old_data) or not places.keys() >= set(keys[1]):
        cause = "the two models read different rows from this file: name its columns and `blank=`"
        raise InputError(cause, data.source)
    return old_data[[places[key] for key in keys[1]]]
