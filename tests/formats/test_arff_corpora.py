import numpy as np
import pytest
from scipy import sparse

from crfrank.corpora import locate as named
from crfrank.errors import Notice
from crfrank.formats.read import read_dataset

MULAN = {
    "emotions": (391, 202, 72, 6),
    "yeast": (1_500, 917, 103, 14),
    "medical": (333, 645, 1_449, 45),
    "enron": (1_123, 579, 1_001, 53),
    "bibtex": (4_880, 2_515, 1_836, 159),
    "tmc2007-500": (21_519, 7_077, 500, 22),
    "delicious": (12_920, 3_185, 500, 983),
}


@pytest.mark.parametrize("name", MULAN)
def test_mulan_counts(corpora, name):
    *sizes, features, labels = MULAN[name]
    for split, rows in zip(("train", "test"), sizes, strict=True):
        data = read_dataset(f"{name}:{split}")
        assert data.instances.shape == (rows, features)
        assert list(data.schema.roles.values()).count("0/1 label") == labels


@pytest.mark.parametrize("name", ["emotions", "medical"])
def test_mulan_values_are_those_of_another_reader(corpora, name):
    arff = pytest.importorskip("arff", reason="needs liac-arff")
    (file,) = named.instance_files(f"{name}:train")
    theirs, data = arff.loads(file.read_text()), read_dataset(file)
    names, table = [name for name, _ in theirs["attributes"]], np.array(theirs["data"], float)
    width = MULAN[name][2]
    assert data.instances.names == names[:width]
    assert np.array_equal(sparse.csr_array(data.instances.values).toarray(), table[:, :width])
    assert data.labels == [tuple(np.array(names[width:])[row == 1]) for row in table[:, width:]]


@pytest.mark.parametrize(
    ("name", "sizes", "features", "nodes"),
    [
        ("enron_corr", {"train": 988, "test": 660}, 1_001, 56),
        ("imclef07a", {"train": 10_000, "test": 1_006}, 80, 96),
        ("cellcycle_fun", {"train": 1_628, "valid": 848, "test": 1_281}, 77, 499),
    ],
)
def test_clus_tree_counts(corpora, name, sizes, features, nodes):
    for split, rows in sizes.items():
        data = read_dataset(f"{name}:{split}")
        assert (*data.instances.shape, len(data.taxonomy)) == (rows, features, nodes)
        assert set().union(*data.labels) <= set(data.taxonomy)


def test_clus_missing_values(corpora):
    assert np.isnan(read_dataset("cellcycle_fun:train").instances.values).sum() == 7_571


def test_clus_graph_is_read_flat(corpora):
    with pytest.warns(Notice, match="not a tree"):
        data = read_dataset("cellcycle_go:valid")
    assert (data.instances.shape, data.separator) == ((848, 77), None)
