import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from crfrank.formats.read import read_dataset


@pytest.mark.parametrize("header", ["", "3 3 2\n", "# a comment\n"])
@pytest.mark.parametrize("name", ["t.svm", "t.txt"])
def test_drops_no_row(read, header, name):
    rows = read(name, header + "0,1 1:1\n 2:1\n1\n")
    assert (rows.labels, rows.features) == ([("0", "1"), (), ("1",)], [{"1": 1}, {"2": 1}, {}])


def test_as_scikit_learn_writes_it(tmp_path, content, small_blocks):
    rng = np.random.default_rng(0)
    values = (sparse.random_array((30, 8), density=0.4, rng=rng).toarray() * 64).round() / 8
    marks, queries = rng.random((30, 3)) < 0.5, np.arange(30) // 4
    path = str(tmp_path / "t.svm")
    dump_svmlight_file(values, marks * 1, path, multilabel=True, query_id=queries, comment="hi")
    rows = content(read_dataset(path))
    assert rows.features == [{str(c): v for c, v in enumerate(row) if v} for row in values]
    assert rows.labels == [tuple(map(str, np.flatnonzero(row))) for row in marks]
    assert rows.groups == list(map(str, queries))


def test_as_people_type_it(read):
    rows = read("t.svm", "+1, 2.0\t3:.5   1:1e1 # note: this\r\n")
    assert (rows.labels, rows.features) == ([("1", "2")], [{"1": 10, "3": 0.5}])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 1:1\n2 1:x\n", "t.svm:2: expected INDEX:NUMBER, not '1:x'"),
        ("1 1:1\n2 -1:1\n", "t.svm:2: expected INDEX:NUMBER"),
        ("1 2 1:1\n", "t.svm:1: expected labels such as 1,3"),
        ("5 2 2\n1 1:1\n", "t.svm: the first line announces 5 rows, but there are 1"),
    ],
)
def test_a_bad_line_is_named(refusal, text, message):
    assert refusal("t.svm", text).startswith(message)
