import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_svmlight_file

from crfrank.errors import InputError, Notice
from crfrank.formats.read import read_dataset
from crfrank.formats.write import write_dataset
from crfrank.rows.dataset import Dataset
from crfrank.rows.instances import Instances
from crfrank.runtime.strings import composed

pytestmark = pytest.mark.filterwarnings("ignore::crfrank.errors.Notice")

AWKWARD = [
    "id",
    "text",
    "labels",
    "group",
    "1",
    "?",
    "NA",
    "=1+1",
    "a (numeric)",
    "[x]",
    "%20",
    "a (text)",
    "probability",
    "gold",
    "answer",
    "accept",
    "label_1",
    "n_labels",
    "0",
    "#REF!",
    "<a><b>",
    "Ab",
    "ab",
    "ab.",
    "'-",
]
ROWS = "id,labels,colour,size\nr1,b; a,red,1.5\nr2,[],blue,\nr3,a,,0\n"


def phrases(letters):
    typed = st.text(letters, min_size=1, max_size=6).map(lambda text: " ".join(text.split()))
    return (st.sampled_from(AWKWARD) | typed).map(composed).filter(bool)


@st.composite
def datasets(draw, format):
    words = phrases("ab1 ä→,;:'\"\\%{}#=@-" + ("" if format == "crfsuite" else "|"))
    rows = draw(st.integers(1, 5))

    def column(cells):
        return draw(st.lists(cells, min_size=rows, max_size=rows))

    names = [] if format == "fasttext" else draw(st.lists(words, max_size=4, unique=True))
    number = st.sampled_from([0, 0, 1, 1.234, math.nan]) | st.floats(allow_infinity=False)
    values = np.array([column(number) for _ in names], float).reshape(len(names), rows).T
    texts = None
    if format == "fasttext" or (format not in ("svmlight", "crfsuite") and draw(st.booleans())):
        inner = st.just(" ") if format == "fasttext" else st.sampled_from([" ", "\n", "\t"])
        texts = column(st.just("") | st.tuples(words, inner, words).map("".join))
    tags = words.filter(lambda tag: format != "arff" or tag not in AWKWARD)
    labels = column(st.lists(tags, max_size=3, unique=True).map(tuple))
    labels[0] = labels[0] or ("a",)
    ids = draw(st.lists(words, min_size=rows, max_size=rows, unique=True))
    return Dataset("drawn", Instances(values, names, texts), ids, labels, column(words))


@pytest.mark.parametrize(
    "format", ["jsonl", "csv", "tsv", "parquet", "arff", "svmlight", "fasttext", "crfsuite"]
)
@given(st.data())
def test_what_is_written_is_read_back(tmp_path_factory, content, format, drawn):
    data, path = drawn.draw(datasets(format)), tmp_path_factory.getbasetemp() / f"rows.{format}"
    write_dataset(data, path)
    before, after = content(data), content(read_dataset(path, keep_case=format == "fasttext"))
    assert (after.features, after.texts) == (before.features, before.texts)
    ordered = sorted if format == "arff" else list
    assert list(map(ordered, after.labels)) == list(map(ordered, before.labels))
    if format in ("jsonl", "csv", "tsv", "parquet", "arff"):
        assert (list(map(str, after.ids)), after.groups) == (before.ids, before.groups)


@pytest.mark.parametrize("format", ["jsonl", "csv", "tsv", "arff", "svmlight", "crfsuite"])
def test_a_real_set_survives_and_is_recognised_without_an_ending(
    corpora, tmp_path, content, format
):
    data = read_dataset("enron:test")[:60]
    write_dataset(data, tmp_path / "rows.gz", format)
    before, after = content(data), content(read_dataset(tmp_path / "rows.gz"))
    assert after.features == before.features
    assert list(map(set, after.labels)) == list(map(set, before.labels))


def test_a_table_keeps_its_categories_as_columns(dataset, tmp_path):
    write_dataset(dataset("in.csv", ROWS), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == ROWS


def test_liac_arff_reads_what_is_written(dataset, tmp_path):
    arff = pytest.importorskip("arff", reason="needs liac-arff")
    write_dataset(dataset("in.csv", ROWS), tmp_path / "out.arff")
    assert arff.loads((tmp_path / "out.arff").read_text())["data"] == [
        ["1", "1", "r1", "red", 1.5],
        ["0", "0", "r2", "blue", None],
        ["1", "0", "r3", None, 0],
    ]


def test_scikit_learn_reads_what_is_written(dataset, tmp_path):
    with pytest.warns(Notice, match="no place for ids"):
        write_dataset(dataset("in.csv", ROWS), tmp_path / "out.svm")
    values, labels = load_svmlight_file(tmp_path / "out.svm", multilabel=True)
    assert labels == [(0, 1), (), (0,)]
    assert np.array_equal(values.toarray(), [[1.5, 1, 0], [math.nan, 0, 1], [0, 0, 0]], True)


@pytest.mark.parametrize(
    ("row", "name", "cause"),
    [
        ('{"labels": ["a"], "text": "words"}', "out.svm", "cannot hold text"),
        ('{"labels": ["a"], "text": "words"}', "out.crfsuite", "cannot hold text"),
        ('{"labels": ["a"], "features": ["f"]}', "out.fasttext", "text and nothing else"),
        ('{"labels": ["a"], "text": "a __label__b"}', "out.fasttext", "cannot hold the text"),
        ('{"labels": ["a|b"], "features": ["f"]}', "out.crfsuite", "cannot hold the label"),
        ('{"labels": ["a"], "features": ["f\\tg"]}', "out.crfsuite", "cannot hold the feature"),
        ('{"labels": ["a"], "features": ["f"]}', "out.unknown", "`to=`"),
    ],
)
def test_what_would_be_lost_is_refused_and_the_old_file_stays(dataset, saved, row, name, cause):
    target = saved(name, "earlier")
    with pytest.raises(InputError, match=cause):
        write_dataset(dataset("in.jsonl", row), target)
    assert target.read_text() == "earlier"
    assert {path.name for path in target.parent.iterdir()} == {"in.jsonl", name}


def test_whole_paths_carry_a_declared_hierarchy(dataset, saved):
    taxonomy = saved("tree.txt", "joy\n  pride\nanger\n")
    data = dataset("in.csv", "text,labels\nwell done,pride; anger\n", taxonomy=taxonomy)
    with pytest.warns(Notice, match="without their hierarchy"):
        write_dataset(data, saved("out.csv", ""))
    write_dataset(data, output := saved("out.csv", ""), paths=True)
    assert read_dataset(output).labels == [("joy.pride", "anger")]
