import csv

import pytest

from crfrank.formats.read import read_dataset


@pytest.mark.parametrize(
    ("split", "rows", "several"),
    [("train", 43_410, 7_102), ("dev", 5_426, 878), ("test", 5_427, 837)],
)
def test_goemotions(corpora, split, rows, several):
    data, folder = read_dataset(f"goemotions:{split}"), corpora / "goemotions"
    assert (len(data), sum(len(labels) > 1 for labels in data.labels)) == (rows, several)
    assert list(data.taxonomy) == (folder / "taxonomy.txt").read_text().split()
    with (folder / f"{split}.tsv").open(encoding="utf-8", newline="") as stream:
        assert list(data.ids) == [row[2] for row in csv.reader(stream, delimiter="\t")]


def test_a_label_number_past_the_list_is_named(refusal, saved):
    saved("labels.txt", "joy\nfear\n")
    assert "'2' is not a line of labels.txt" in refusal("t.tsv", "hi\t0,1\ta\noh\t2\tb\n")
