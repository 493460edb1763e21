"""Rank whole label sets over a taxonomy, with exact probabilities."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from crfrank.discourse.concordance import concordance as concordance
    from crfrank.discourse.corpus import load_corpus as load_corpus
    from crfrank.discourse.counts import count_connectives as count_connectives
    from crfrank.discourse.tagger import ConnectiveTagger as ConnectiveTagger
    from crfrank.discourse.training import train_tagger as train_tagger
    from crfrank.errors import InputError as InputError
    from crfrank.errors import Notice as Notice
    from crfrank.experiments.ablation import ablate as ablate
    from crfrank.experiments.agreement import agreement as agreement
    from crfrank.experiments.auditing import audit as audit
    from crfrank.experiments.benchmark import benchmark as benchmark
    from crfrank.experiments.sweep import sweep as sweep
    from crfrank.experiments.validation import cross_validate as cross_validate
    from crfrank.formats.read import read_dataset as read_dataset
    from crfrank.loading import load as load
    from crfrank.models.baselines import MostFrequentSet as MostFrequentSet
    from crfrank.models.baselines import RandomSet as RandomSet
    from crfrank.models.crf import CRFRanker as CRFRanker
    from crfrank.models.greedy import GreedyRanker as GreedyRanker
    from crfrank.models.one_vs_all import OneVsAll as OneVsAll
    from crfrank.rows.dataset import Dataset as Dataset
    from crfrank.rows.instances import Instances as Instances
    from crfrank.web.server import annotate as annotate

# Imported on first use: numba and scikit-learn take a second, which `--help` must not pay.
_HOMES = {
    "CRFRanker": "crfrank.models.crf",
    "ConnectiveTagger": "crfrank.discourse.tagger",
    "Dataset": "crfrank.rows.dataset",
    "GreedyRanker": "crfrank.models.greedy",
    "InputError": "crfrank.errors",
    "Instances": "crfrank.rows.instances",
    "MostFrequentSet": "crfrank.models.baselines",
    "Notice": "crfrank.errors",
    "OneVsAll": "crfrank.models.one_vs_all",
    "RandomSet": "crfrank.models.baselines",
    "ablate": "crfrank.experiments.ablation",
    "audit": "crfrank.experiments.auditing",
    "agreement": "crfrank.experiments.agreement",
    "annotate": "crfrank.web.server",
    "benchmark": "crfrank.experiments.benchmark",
    "concordance": "crfrank.discourse.concordance",
    "count_connectives": "crfrank.discourse.counts",
    "cross_validate": "crfrank.experiments.validation",
    "load": "crfrank.loading",
    "load_corpus": "crfrank.discourse.corpus",
    "read_dataset": "crfrank.formats.read",
    "sweep": "crfrank.experiments.sweep",
    "train_tagger": "crfrank.discourse.training",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'crfrank' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
