"""Rank whole label sets over a taxonomy, with exact probabilities."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from crfrank.discourse.corpus import load_corpus
    from crfrank.discourse.tagger import ConnectiveTagger
    from crfrank.discourse.training import train_tagger
    from crfrank.errors import InputError, Notice
    from crfrank.experiments.ablation import ablate
    from crfrank.experiments.benchmark import benchmark
    from crfrank.experiments.sweep import sweep
    from crfrank.experiments.validation import cross_validate
    from crfrank.formats.read import read_dataset
    from crfrank.loading import load
    from crfrank.models.baselines import MostFrequentSet, RandomSet
    from crfrank.models.crf import CRFRanker
    from crfrank.models.greedy import GreedyRanker
    from crfrank.models.one_vs_all import OneVsAll
    from crfrank.rows.dataset import Dataset
    from crfrank.rows.instances import Instances

__all__ = [
    "CRFRanker",
    "ConnectiveTagger",
    "Dataset",
    "GreedyRanker",
    "InputError",
    "Instances",
    "MostFrequentSet",
    "Notice",
    "OneVsAll",
    "RandomSet",
    "ablate",
    "benchmark",
    "cross_validate",
    "load",
    "load_corpus",
    "read_dataset",
    "sweep",
    "train_tagger",
]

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
    "benchmark": "crfrank.experiments.benchmark",
    "cross_validate": "crfrank.experiments.validation",
    "load": "crfrank.loading",
    "load_corpus": "crfrank.discourse.corpus",
    "sweep": "crfrank.experiments.sweep",
    "train_tagger": "crfrank.discourse.training",
    "read_dataset": "crfrank.formats.read",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'crfrank' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
