"""Seeded data of any size, in which each label has a few features that hint at it."""

import csv
from collections.abc import Sequence
from itertools import chain, pairwise, product
from pathlib import Path

import numpy as np
from scipy import sparse

from crfrank.forest.taxonomy import LabelSet
from crfrank.rows.dataset import Dataset
from crfrank.rows.instances import Instances

TEST_ROWS = 2_000
CUES_PER_LABEL = 20
CUES_SHOWN = 3  # in a row, for each of its labels
NOISE_SHOWN = 12


def sparse_rows(
    rows: int, branching: Sequence[int], largest: int = 3, features: int = 20_000
) -> Dataset:
    """`branching` gives the children of a node at each depth; sets have 1 to `largest` labels."""
    random = np.random.default_rng(0)
    names = _label_names(branching)
    members = _draw_sets(rows + TEST_ROWS, len(names), largest, random)
    return _dataset(Instances(_show_cues(members, features, random)), members, names)


def dense_rows(rows: int = 20_000, width: int = 768) -> Dataset:
    """Like sentence vectors: the sum of the labels' directions, under correlated noise."""
    random = np.random.default_rng(0)
    names = _label_names((6, 5))
    members = _draw_sets(rows + TEST_ROWS, len(names), 3, random)
    shape = (members.shape[0], width)
    topics = random.normal(size=(shape[0], 32)) @ random.normal(size=(32, width))
    signal = members @ random.normal(size=(len(names), width))
    values = 0.12 * signal + 0.2 * topics + random.normal(size=shape)
    return _dataset(Instances(values), members, names)


def tagged_texts(rows: int = 200_000, distinct_sets: int = 20_000) -> Dataset:
    """Texts with 500 tags of three levels."""
    random = np.random.default_rng(0)
    names = _label_names((10, 5, 10))
    drawn = _draw_sets(4 * distinct_sets, len(names), 4, random)
    first_rows = {tuple(members): row for row, members in enumerate(drawn.tolil().rows)}
    stock = drawn[list(first_rows.values())[:distinct_sets]]
    # Every set occurs at least once, and a few occur very often.
    repeats = _skewed(distinct_sets, rows + TEST_ROWS - distinct_sets, random)
    members = stock[np.concatenate([np.arange(distinct_sets), repeats])]
    return _as_texts(members, names, 20_000, random)


def many_tags(rows: int = 100_000, labels: int = 30_000, words: int = 100_000) -> Dataset:
    """Texts with up to five flat tags, whose frequencies follow Zipf's law."""
    random = np.random.default_rng(0)
    members = _draw_sets(rows + TEST_ROWS, labels, 5, random)
    return _as_texts(members, _label_names((labels,)), words, random)


def _as_texts(
    members: sparse.csr_array, names: Sequence[str], n_words: int, random: np.random.Generator
) -> Dataset:
    words = [f"w{number}" for number in range(n_words)]
    texts = [
        " ".join(random.permutation([words[word] for word in row]).tolist())
        for row in _show_cues(members, n_words, random).tolil().rows
    ]
    return _dataset(Instances(sparse.csr_array((len(texts), 0)), texts=texts), members, names)


def write_csv(dataset: Dataset, path: Path) -> None:
    with path.open("w", newline="") as stream:
        rows = zip(dataset.instances.texts, map(";".join, dataset.gold), strict=True)
        csv.writer(stream).writerows(chain([("text", "labels")], rows))


SETS = {
    "dense-768": dense_rows,
    "million-rows": lambda: sparse_rows(1_000_000, (4, 5)),
    "500-tags": tagged_texts,
    "30000-tags": many_tags,
}


def _label_names(branching: Sequence[int]) -> list[str]:
    return [".".join(f"n{step}" for step in path) for path in product(*map(range, branching))]


def _skewed(choices: int, count: int, random: np.random.Generator) -> np.ndarray:
    """Draws whose frequencies fall with their rank, as those of words and tags do."""
    weights = 1 / np.arange(5, choices + 5)
    return random.choice(choices, count, p=weights / weights.sum())


def _draw_sets(
    rows: int, labels: int, largest: int, random: np.random.Generator
) -> sparse.csr_array:
    row_of_draw = np.repeat(np.arange(rows), random.integers(1, largest + 1, rows))
    drawn = random.permutation(labels)[_skewed(labels, len(row_of_draw), random)]
    return _presence(row_of_draw, drawn, (rows, labels))


def _show_cues(
    members: sparse.csr_array, features: int, random: np.random.Generator
) -> sparse.csr_array:
    """Most cues in a row belong to its labels; three in ten mislead."""
    n_rows, n_labels = members.shape
    cues = random.integers(features, size=(n_labels, CUES_PER_LABEL))
    rows, labels = (np.repeat(index, CUES_SHOWN) for index in members.nonzero())
    labels = np.where(random.random(len(rows)) < 0.3, random.permutation(labels), labels)
    shown = cues[labels, random.integers(CUES_PER_LABEL, size=len(rows))]
    noise_rows = np.repeat(np.arange(n_rows), NOISE_SHOWN)
    noise = _skewed(features, len(noise_rows), random)
    return _presence(np.r_[rows, noise_rows], np.r_[shown, noise], (n_rows, features))


def _presence(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), shape).astype(np.float32)


def _dataset(instances: Instances, members: sparse.csr_array, names: Sequence[str]) -> Dataset:
    listed = [names[label] for label in members.indices.tolist()]
    ends = members.indptr.tolist()
    labels: list[LabelSet] = [tuple(listed[start:end]) for start, end in pairwise(ends)]
    return Dataset("generated", instances, range(len(labels)), labels)
