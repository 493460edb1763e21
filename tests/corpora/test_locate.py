import pytest

from crfrank.corpora import locate as named
from crfrank.errors import InputError
from crfrank.formats.read import read_dataset


def test_splits_join(corpora):
    assert len(read_dataset("emotions")) == len(read_dataset("emotions:test+train")) == 593
    assert len(set().union(*read_dataset("discogem").labels)) == 24


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("enron:train", "run `crfrank corpus get mulan`"),
        ("enron:dev", "has the splits train, test"),
        ("pcc", "crfrank connectives extract"),
    ],
)
def test_a_name_that_cannot_be_read_says_what_to_do(monkeypatch, tmp_path, name, advice):
    monkeypatch.setattr(named, "homes", lambda: [tmp_path])
    with pytest.raises(InputError, match=advice):
        read_dataset(name)


def test_a_file_wins_over_a_corpus_of_its_name(monkeypatch, tmp_path):
    (tmp_path / "enron").write_text("__label__a one row\n")
    monkeypatch.chdir(tmp_path)
    assert read_dataset("enron").labels == [("a",)]
