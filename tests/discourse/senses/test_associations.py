import math
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crfrank.discourse.senses.associations import Associations
from crfrank.errors import InputError


def test_verbs_are_counted_on_both_sides_of_a_conjunction(parsed):
    documents = map(parsed, ["tiger", "ud", "fruit", "adverb"])
    assert Associations.count(documents, {"nachdem", "trotzdem"}).counts == {
        ("nachdem", "arg1", "aufhören"): 2,
        ("nachdem", "arg2", "entlassen"): 2,
    }


def test_scores_are_local_mutual_information_in_quartiles():
    counts = {("weil", "arg2", f"verb{n}"): n for n in (1, 2, 3, 4)}
    associations = Associations({**counts, ("bevor", "arg2", "gehen"): 20})
    assert associations.scores["weil", "arg2", "verb4"] == pytest.approx(4 * math.log2(30 / 10))
    assert [associations.strengths("arg2", f"verb{n}") for n in (1, 2, 3, 4)] == [
        {"bevor": "negative", "weil": f"q{n}"} for n in (1, 2, 3, 4)
    ]
    assert associations.strengths("arg2", "unseen") == {}


def test_counts_survive_a_file(tmp_path):
    counts = {("weil", "arg2", "fürchten"): 3, ("weil", "arg1", "=sum"): 1}
    Associations(counts).write(tmp_path / "counts.tsv")
    assert Associations.read(tmp_path / "counts.tsv").counts == counts


def test_a_bad_count_is_reported_with_its_line(tmp_path):
    (tmp_path / "counts.csv").write_text("conjunction,argument,verb,count\nweil,arg2,gehen,many\n")
    with pytest.raises(InputError, match=r"counts.csv:2: a count is a whole number"):
        Associations.read(tmp_path / "counts.csv")


@given(st.data())
@pytest.mark.filterwarnings("ignore::crfrank.errors.Notice")
def test_damaged_counts_are_read_or_refused(tmp_path_factory, damaged, data):
    file = tmp_path_factory.mktemp("counts") / "counts.tsv"
    text = "conjunction\targument\tverb\tcount\nweil\targ2\tgehen\t12\nbevor\targ2\tessen\t3\n"
    file.write_text(data.draw(damaged(text)))
    with suppress(InputError):
        assert all(map(math.isfinite, Associations.read(file).scores.values()))
