"""docs/api.md says what the library does."""

import doctest
import re
from ast import literal_eval
from pathlib import Path

import pytest

from crfrank import CRFRanker, GreedyRanker, OneVsAll

PAGE = Path(__file__).parents[1] / "docs" / "api.md"


def test_the_examples_print_what_is_shown(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testfile(str(PAGE), module_relative=False, encoding="utf-8")
    assert attempted and not failed


@pytest.mark.parametrize("learner", [CRFRanker, GreedyRanker, OneVsAll])
def test_every_parameter_is_listed_with_its_default(learner):
    heads = "| Of all three learners | Default", f"| `{learner.__name__}` | Default"
    tables = [table for table in PAGE.read_text("utf-8").split("\n\n") if table.startswith(heads)]
    parameters, listed = learner().get_params(), set()
    for row in (row for table in tables for row in table.splitlines()[2:]):
        names, defaults = (re.findall("`(.*?)`", cell) for cell in row.split("|")[1:3])
        listed.update(names)
        if defaults:
            assert list(map(parameters.get, names)) == list(map(literal_eval, defaults))
    assert listed == parameters.keys()
