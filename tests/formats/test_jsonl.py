import pytest

from crfrank.errors import Notice


def test_native_rows(read):
    rows = read(
        "t.jsonl",
        '{"id": 7, "group": "d", "labels": ["b", "a"], "features": {"n": 2, "c": "v", "m": NaN}}\n'
        '\n{"labels": "a", "features": ["f", "f"], "text": "hi", "note": 1}\n',
    )
    features = [{"n": 2, "c=v": 1, "m": None}, {"f": 2}]
    assert rows == ([("b", "a"), ("a",)], features, ["", "hi"], [7, 2], ["d", "row 2"])


def test_flat_records_in_one_array(read):
    rows = read("t.json", '[{"doc_id": "a", "size": 2, "colour": "red",\n"tags": [1, 2]}]')
    assert rows == ([("1", "2")], [{"size": 2, "colour=red": 1}], None, ["a"], None)


def test_flat_records_with_numbers_in_quotes(read):
    assert read("t.jsonl", '{"size": "2.5", "label": "a"}').features == [{"size": 2.5}]


def test_measurements_in_quotes_among_features_are_mentioned(read):
    rows = [f'{{"labels": ["a"], "features": {{"size": "{n}.5"}}}}\n' for n in range(3)]
    with pytest.warns(Notice, match="'size' are in quotes"):
        assert read("t.jsonl", "".join(rows)).features[0] == {"size=0.5": 1}


def test_a_vector_is_named_by_position(read):
    assert read("t", '{"labels": ["a"], "features": [0, 0.5]}').features == [{"1": 0.5}]


def test_ignore_takes_a_feature_or_its_group(read):
    text = '{"labels": ["a"], "features": ["tense:main=past", "tensed", "neg"]}'
    assert read("t.jsonl", text, ignore=("tense", "neg")).features == [{"tensed": 1}]


def test_text_in_one_block_only(read, small_blocks):
    text = '{"labels": ["a"], "features": ["f"]}\n' * 5 + '{"labels": ["a"], "text": "late"}\n'
    assert read("t.jsonl", text).texts == [""] * 5 + ["late"]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ('{"labels": ["a"],}', "this is not one JSON object a line"),
        ('["a"]', "expected a JSON object"),
        ('{"labels": [["a"]]}', "labels are a list of strings"),
        ('{"labels": ["a"], "features": "f"}', "features are an object or a list"),
        ('{"labels": ["a"], "features": {"f": Infinity}}', "a feature is infinite"),
        ('{"labels": ["a"], "id": [1]}', "an id is a string or a number"),
        ('{"labels": ["\\ud800"]}', "a \\u escape gives only half a character"),
        ('{"features": ["f"]}', "this row does not say what its labels are"),
        ("[" * 5_000, "a value is too deeply nested"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_row_is_named(refusal, row, message):
    text = '{"labels": ["a"], "features": ["f"]}\n' + row
    assert refusal("t.jsonl", text).startswith(f"t.jsonl:2: {message}")
