import pytest

from crfrank.formats.read import read_dataset


@pytest.mark.parametrize(
    ("split", "rows", "several"),
    [("europarl", 296, 235), ("novel", 304, 244), ("wikipedia", 300, 264)],
)
def test_discogem_has_no_column_that_gives_the_answer_away(corpora, split, rows, several):
    data = read_dataset(f"discogem:{split}")
    assert (data.instances.shape, sum(len(tags) > 1 for tags in data.labels)) == (
        (rows, 0),
        several,
    )
    assert [n for n, role in data.schema.roles.items() if role == "text"] == ["sent1", "sent2"]


@pytest.mark.parametrize("mark", ["\t", ","])
def test_it_is_known_by_its_header(read, mark):
    text = "itemid|sent1|sent2|votes|majority_distrlabel20\ni1|It rained.|We left.|7|result\n"
    rows = read("t.txt", text.replace("|", mark))
    assert rows[:4] == ([("result",)], [{}], ["It rained.\nWe left."], ["i1"])
