import json
import os
import subprocess
import sys
from functools import partial

import pytest

from crfrank import CRFRanker, load
from tests.kept.make import ENCODER, FOLDER, WITH_ENCODER, answers, distributions, tagger_answers


@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize(
    "file", sorted(FOLDER.glob("format-*/*.model")), ids=lambda f: f"{f.parent.name}/{f.stem}"
)
def test_a_model_of_each_release_still_gives_its_answers(file, saved_again, tmp_path, monkeypatch):
    kept, name = json.loads(file.with_name("answers.json").read_text("utf-8")), file.stem
    if name in WITH_ENCODER:
        pytest.importorskip("transformers", reason="needs the encoder extra")
        monkeypatch.setenv("CRFRANK_CACHE", str(tmp_path))
    model = load(file, encoder=str(ENCODER) if name in WITH_ENCODER else None)
    if saved_again:
        model.save(tmp_path / "model")
        model = load(tmp_path / "model")
    # An encoder's vectors are rounded to float16, and not alike on every processor.
    close = partial(pytest.approx, abs=5e-3 if name in WITH_ENCODER else 1e-4)
    if name in kept["taggers"]:
        assert tagger_answers(model) == list(map(close, kept["taggers"][name])) != []
        return
    expected = kept["answers"][name]
    assert answers(model, kept["rows"]) == [[labels, close(p)] for labels, p in expected]
    if "distributions" in kept:
        assert distributions(model, kept["rows"]) == list(map(close, kept["distributions"][name]))


def test_names_survive_an_ascii_locale(tmp_path):
    model, rows = tmp_path / "größe" / "modell", tmp_path / "rows.jsonl"
    CRFRanker().fit([["während"], ["daß"]], [["Zeit→"], ["Begründung"]]).save(model)
    rows.write_text('{"features": ["während"]}\n{"features": ["daß"]}\n', "utf-8")
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-m", "crfrank", "predict", model, rows, "-o", tmp_path / "out"]
    subprocess.run(command, env=ascii_only, check=True)
    lines = (tmp_path / "out").read_text("utf-8").splitlines()
    assert [json.loads(line)["labels"] for line in lines] == [["Zeit→"], ["Begründung"]]
