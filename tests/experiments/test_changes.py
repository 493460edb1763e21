import json

import lxml.html
import pytest

from crfrank import CRFRanker, compare_models, read_dataset

CUES = {"Refund": "money back", "Login": "my password", "Other": "nice weather"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The old model calls Login by another name. The new one takes the weather for Login."""
    folder = tmp_path_factory.mktemp("changes")
    rows = [f"{n}{label},{cue} w{n},{label}" for n in range(20) for label, cue in CUES.items()]
    (folder / "rows.csv").write_text("\n".join(["id,text,tags", *rows]))
    for name, rename in [("old", "Login=Access"), ("new", "Other=Login")]:
        data = read_dataset(folder / "rows.csv", rename=rename)
        CRFRanker().fit(data.instances.texts, data.gold).save(folder / name)
    return folder


def test_it_gives_the_difference_the_worse_labels_and_the_changed_rows(run, folder):
    command = "evaluate", folder / "new", folder / "rows.csv", "--against", folder / "old"
    done = run(*command, "--rename", "Access=Login", "--json", "--report", folder / "page.html")
    against = json.loads(done.out)["against"]
    mean, low, high = against["difference"]["equal"].values()
    assert against["scores"]["equal"] == [1]
    assert low < mean == pytest.approx(-1 / 3)
    assert mean < high < 0
    worse = {
        each["label"]: (each["old_errors"], each["new_errors"]) for each in against["worse_labels"]
    }
    assert worse == {"Login": (0, 20), "Other": (0, 20)}
    assert [row["id"] for row in against["changed_rows"]] == [f"{n}Other" for n in range(20)]
    assert "Rows that got worse" in lxml.html.parse(folder / "page.html").xpath("//h3/text()")
    assert "40 of 60 rows changed: 20 for the better and 20 for the worse" in run(*command).out


def test_each_model_reads_the_file_by_its_own_columns(tmp_path):
    rows = [f"note {n},{cue},{label}" for n in range(20) for label, cue in CUES.items()]
    (path := tmp_path / "rows.csv").write_text("\n".join(["subject,body,tags", *rows]))
    old = CRFRanker().fit(read_dataset(path, text="body", ignore="subject"))
    new = CRFRanker().fit(read_dataset(path, text="subject", ignore="body"))
    comparison = compare_models(new, old, path)
    assert (comparison.old.scores.at("equal"), comparison.new.scores.at("equal")) == (1, 1 / 3)
