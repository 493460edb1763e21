import math
from typing import NamedTuple

import pytest
from scipy import sparse

from crfrank.errors import InputError
from crfrank.formats.read import read_dataset


class Content(NamedTuple):
    """A dataset as plain values. A missing feature is None, and zeros are left out."""

    labels: list | None
    features: list
    texts: list | None
    ids: list
    groups: list | None


def _content(data):
    matrix, names = sparse.coo_array(data.instances.values), data.instances.names
    features = [{} for _ in range(len(data))]
    for row, column, value in zip(matrix.row, matrix.col, matrix.data.tolist(), strict=True):
        if value:
            features[row][names[column]] = None if math.isnan(value) else value
    texts = data.instances.texts and list(data.instances.texts)
    return Content(data.labels, features, texts, list(data.ids), data.groups)


@pytest.fixture(scope="session")
def content():
    return _content


@pytest.fixture
def saved(tmp_path):
    def saved(name, text):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return saved


@pytest.fixture
def dataset(saved):
    def dataset(name, text, /, **options):
        return read_dataset(saved(name, text), **options)

    return dataset


@pytest.fixture
def read(dataset):
    return lambda *arguments, **options: _content(dataset(*arguments, **options))


@pytest.fixture
def refusal(dataset, tmp_path):
    """The message with which a file is refused."""

    def refusal(*arguments, **options):
        with pytest.raises(InputError) as caught:
            dataset(*arguments, **options)
        return str(caught.value).replace(f"{tmp_path}/", "")

    return refusal


@pytest.fixture
def small_blocks(monkeypatch):
    """Small files go the way of large ones: a short sample, and then block after block."""
    monkeypatch.setattr("crfrank.formats.text.BLOCK_BYTES", 64)
    monkeypatch.setattr("crfrank.formats.bulk._SMALLEST_PIECE", 20)
    monkeypatch.setattr("crfrank.formats.tables.sheets.HEAD_ROWS", 3)
