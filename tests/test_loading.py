import json
import os
import subprocess
import sys

import pytest

from crfrank import CRFRanker, load
from tests.kept.make import FOLDER, answers, tagger_answers


@pytest.mark.parametrize("folder", sorted(FOLDER.glob("format-*")), ids=lambda path: path.name)
def test_a_model_of_each_format_still_gives_its_answers(folder):
    kept = json.loads((folder / "answers.json").read_text("utf-8"))
    for name, expected in kept["answers"].items():
        assert answers(load(folder / f"{name}.model"), kept["rows"]) == [
            [labels, pytest.approx(probability, abs=1e-4)] for labels, probability in expected
        ]
    for name, expected in kept["taggers"].items():
        found = tagger_answers(load(folder / f"{name}.model"))
        assert expected
        assert found == [pytest.approx(connective, abs=1e-4) for connective in expected]


def test_names_survive_an_ascii_locale(tmp_path):
    model, rows = tmp_path / "größe" / "modell", tmp_path / "rows.jsonl"
    CRFRanker().fit([["während"], ["daß"]], [["Zeit→"], ["Begründung"]]).save(model)
    rows.write_text('{"features": ["während"]}\n{"features": ["daß"]}\n', "utf-8")
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-m", "crfrank", "predict", model, rows, "-o", tmp_path / "out"]
    subprocess.run(command, env=ascii_only, check=True)
    lines = (tmp_path / "out").read_text("utf-8").splitlines()
    assert [json.loads(line)["labels"] for line in lines] == [["Zeit→"], ["Begründung"]]
