"""What an experiment trains on and what it tests on."""

import warnings
from collections import Counter
from collections.abc import Iterable, Sequence, Sized
from dataclasses import dataclass, replace
from itertools import chain
from typing import Generic, TypedDict, TypeVar, Unpack

import numpy as np

from crfrank.errors import InputError, Notice
from crfrank.forest.taxonomy import Taxonomy
from crfrank.models.base import Ranker
from crfrank.rows.dataset import Dataset
from crfrank.runtime.strings import listing
from crfrank.scoring.copies import with_copies
from crfrank.scoring.folds import Split, inner_folds, inner_groups, make_folds

FOLDS = 10
Data = TypeVar("Data", bound=Sized)  # a `Dataset`, or a sequence of documents
Item = TypeVar("Item")


@dataclass(frozen=True, eq=False)
class Plan(Generic[Data]):
    """Each split has positions in `data` to train on, and positions in `tested` to test on.

    Together, the splits test every row or document once.
    """

    data: Data
    splits: Sequence[Split]
    test: Data | None = None
    seed: int = 0
    prefix: bool = False  # score as Versley (2011) did; see `scoring.metrics.evaluate`

    @staticmethod
    def folds(data: Dataset, n_folds: int = FOLDS, seed: int = 0) -> "Plan[Dataset]":
        groups = with_copies(data.instances, data.groups)
        splits = make_folds(data.gold, n_folds, seed, groups)
        if len(splits) < n_folds:
            units = "rows" if data.groups is None else "groups"
            units = units if groups is data.groups else f"distinct {units}"
            message = f"there are only {len(splits)} {units}, so each is a fold of its own"
            warnings.warn(message, Notice, stacklevel=2)
        return Plan(data, splits, seed=seed)

    @staticmethod
    def inner(data: Dataset, n_folds: int, seed: int) -> "Plan[Dataset]":
        """Folds that the user did not ask for: a single group is split, without a notice."""
        groups = inner_groups(data.instances, data.groups)
        return Plan(data, inner_folds(data.gold, n_folds, seed, groups))

    @classmethod
    def holdout(cls, train: Data, test: Data, seed: int = 0) -> "Plan[Data]":
        return cls(train, [(np.arange(len(train)), np.arange(len(test)))], test, seed)

    @property
    def tested(self) -> Data:
        return self.data if self.test is None else self.test

    def describe(self) -> str:
        data, folds = self.data, f"{len(self.splits)} folds"
        size = f"{len(data):,} {'rows' if isinstance(data, Dataset) else 'documents'}"
        if self.test is not None:
            return f"trained on {size}, tested on {len(self.test):,}"
        if not isinstance(data, Dataset):
            return f"{folds} of {size}"
        return f"{size}, {folds}" + ("" if data.groups is None else " by group")

    def in_order(self, per_split: Iterable[Iterable[Item]]) -> list[Item]:
        """What the splits gave for their test positions, in the order of `tested`."""
        items = list(chain.from_iterable(per_split))
        order = np.argsort(np.concatenate([test for _, test in self.splits]))
        return [items[place] for place in order.tolist()]


class PlanOptions(TypedDict, total=False):
    """The keywords of `make_plan`, which every experiment on rows takes."""

    folds: int
    test: Dataset | None
    primary: bool
    seed: int


def make_plan(
    data: Dataset,
    *,
    folds: int = FOLDS,
    test: Dataset | None = None,
    primary: bool = False,
    seed: int = 0,
) -> Plan[Dataset]:
    """Folds of the data or, given `test`, one split. `primary` keeps first labels alone."""
    taxonomy = data.infer_taxonomy()
    data = _with_taxonomy(taxonomy, data.primary_only(taxonomy) if primary else data)
    if test is None:
        return Plan.folds(data, folds, seed)
    test = test.primary_only(taxonomy) if primary else test
    _check_features(data, test)
    by_name = taxonomy.declared if data.instances.texts is not None else ()  # these need no row
    unknown_labels(set(by_name).union(*set(data.gold)), test, taxonomy)
    return Plan.holdout(data, test, seed)


def plan_for(
    model: Ranker, data: Dataset | Plan[Dataset], **options: Unpack[PlanOptions]
) -> Plan[Dataset]:
    """A plan in which every split reads labels as the model would read those of all the data."""
    if isinstance(data, Dataset):
        return make_plan(_with_taxonomy(model.taxonomy_for(data), data), **options)
    if options:
        raise InputError(f"a plan already has its splits, so it takes no `{next(iter(options))}=`")
    return replace(data, data=_with_taxonomy(model.taxonomy_for(data.data), data.data))


def unknown_labels(known: Iterable[str], test: Dataset, taxonomy: Taxonomy) -> dict[str, int]:
    """The gold labels that cannot be predicted, with their row counts. A notice names them."""
    paths = set(map(taxonomy.path, known))
    counts = Counter(chain.from_iterable(taxonomy.reduce_each(test.gold)))
    unknown = {name: n for name, n in counts.most_common() if taxonomy.path(name) not in paths}
    if unknown:
        warnings.warn(
            f"{test.source} has labels that training had not, which count as misses: "
            + listing(list(unknown)),
            Notice,
            stacklevel=2,
        )
    return unknown


def _with_taxonomy(taxonomy: Taxonomy, data: Dataset) -> Dataset:
    return replace(data, separator=taxonomy.separator, taxonomy=taxonomy.declared)


def _check_features(data: Dataset, test: Dataset) -> None:
    """Refuse, before any fit, test rows that would all get the same prediction."""
    trained, tested = data.instances, test.instances
    both_have_text = trained.texts is not None and tested.texts is not None
    if trained.names is None or tested.names is None:
        share_columns = bool(trained.shape[1] and tested.shape[1])
    else:
        share_columns = not set(trained.names).isdisjoint(tested.names)
    if not (both_have_text or share_columns):
        raise InputError(f"this file shares no feature with {data.source}", test.source)
