"""Format 1 kept the record of the training file in the user's metadata."""

import json
import zipfile

import pandas as pd
import pytest

from crfrank import load, read_dataset
from crfrank.rows.schema import Schema
from tests.kept.make import FOLDER

READING = {
    "format": "csv",
    "roles": {"note": "text", "length": "categorical", "tags": "labels"},
    "labels": ["Temporal"],
    "categories": ["length=7"],
    "keep_case": True,
    "tag_separator": "+",
    "path_separator": None,
}


def loaded_with(metadata, folder):
    with (
        zipfile.ZipFile(FOLDER / "format-1" / "crf.model") as kept,
        zipfile.ZipFile(folder / "model", "w") as changed,
    ):
        manifest = json.loads(kept.read("model.json"))
        manifest["state"]["metadata"] = metadata
        for name in kept.namelist():
            changed.writestr(
                name, json.dumps(manifest) if name == "model.json" else kept.read(name)
            )
    return load(folder / "model")


def test_numbered_columns_of_one_name_become_one(tmp_path):
    roles = {"note": "text", "note#2": "text", "tags": "labels", "tags#2": "labels"}
    model = loaded_with({"reading": READING | {"roles": roles}, "primary": False}, tmp_path)
    assert list(model.schema_.roles) == ["note", "note#2", "tags"]


def test_the_record_leaves_the_metadata_and_is_still_used(tmp_path):
    model = loaded_with({"reading": READING, "primary": True, "author": "me"}, tmp_path)
    assert model.metadata_ == {"author": "me"}
    assert model.schema_ == Schema(**READING, primary=True)
    (tmp_path / "new.csv").write_text("note,length,tags\nnachdem,7,a+b\n")
    data = read_dataset(tmp_path / "new.csv", like=model)
    assert (data.labels, data.instances.names) == ([("a", "b")], ["length=7"])


@pytest.mark.parametrize("own", ["a book", {"format": "paperback"}])
def test_the_users_own_keys_of_those_names_stay(own, tmp_path):
    model = loaded_with({"reading": own, "primary": True}, tmp_path)
    assert model.metadata_ == {"reading": own, "primary": True}
    assert not model.schema_.format and not model.schema_.primary


@pytest.mark.filterwarnings("ignore::crfrank.errors.Notice")
@pytest.mark.parametrize("kind", ["frame", "csv", "jsonl"])
def test_a_table_gets_the_answers_that_the_first_release_gave(kind):
    """Its columns include a list, a switch, a date and an id, which are now inferred otherwise."""
    folder = FOLDER / "format-1" / "tables"
    model = load(folder / f"{kind}.model")
    if kind == "frame":
        rows = pd.read_json(folder / "rows.jsonl", lines=True)
    else:
        rows = read_dataset(folder / f"rows.{kind}", like=model)
    expected = json.loads((folder / "answers.json").read_text())[kind]
    assert [row.probability for row in model.predict_rows(rows)] == pytest.approx(
        expected, abs=1e-5
    )
