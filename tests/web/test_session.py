import csv
import tempfile
import warnings
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from crfrank import CRFRanker, InputError, Notice, agreement, read_dataset
from crfrank.discourse.corpus import load_corpora
from crfrank.web import decisions
from crfrank.web.session import ChangedElsewhere, open_session

USES = [
    ["sentence", "connective", "occurrence", "senses"],
    ["Since May it rains, since clouds came.", "since", "1", "?"],
    ["Since May it rains, since clouds came.", "since", "2", "?"],
    ["He left since it rained.", "since", "", "Contingency.Cause.Reason"],
]


def decide(session, row, labels, comment=""):
    return session.decide(row, labels, comment, session.view(row)["item"]["version"])


def offers(session, row, *ticked):
    return [offer["labels"] for offer in session.proposals(row, ticked)["offers"]]


def test_from_no_labels_to_a_model(tickets, topics):
    before = tickets.read_bytes()
    with open_session(tickets, annotator="Jo Ann") as session:
        for _ in range(30):
            row = session.view()["item"]["row"]
            decide(session, row, [topics[row][0].replace(".", " > ")], f"is {topics[row][0]}")
        session.trainer.wait()
        view = session.view()
        row = view["item"]["row"]
        assert offers(session, row)[0] == (topics[row][0].replace(".", " > "),)
        assert {labels[0][:7] for labels in offers(session, row, "Billing")} == {"Billing"}
        assert view["progress"]["curve"]["points"][-1][1] == 1
        assert sum(node["count"] for node in view["tree"] if len(node["steps"]) == 1) == 30
    assert tickets.read_bytes() == before
    with warnings.catch_warnings(action="error"):
        model = CRFRanker().fit(read_dataset(tickets.with_name("rows.Jo-Ann.csv")))
        assert model.frame_roles() == {"text": "text"}
        assert model.predict_sets(read_dataset(tickets, like=model))[0] == ("Billing > Refund",)


def test_the_row_that_the_model_doubts_most_comes_next(table, topics):
    labelled = [[text, label] for label, text in topics[:61]]
    rows = [*labelled, *([text, ""] for _, text in topics[61:]), ["refund invoice", ""]]
    with open_session(table(["text", "labels"], *rows)) as session:
        session.trainer.wait()
        assert session.view()["item"]["row"] == 90


NAMES = st.sampled_from(["a", "b c", "b", "c", "=1+1", "x; y", "NA", "?", '"q', "ü,", "<b>", "[z]"])
STEPS = st.tuples(st.integers(0, 3), st.none() | st.lists(NAMES, max_size=2), st.text(max_size=8))


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(STEPS | st.just("undo"), max_size=8))
def test_any_work_is_found_again_and_trains(table, steps):
    texts = ["=cmd|' /C calc'", 'two\nlines, "quoted"', "<p>ä</p>", "Total"]
    data = table(["text", "comment"], *([text, "a column of the input"] for text in texts))
    with tempfile.TemporaryDirectory() as folder:
        output, states = Path(folder, "out.csv"), [{}]
        with open_session(data, output, blind=True) as session:
            for step in steps:
                if step != "undo":
                    decide(session, *step)
                    states.append(session.decisions.by_row)
                elif states[1:]:
                    session.undo()
                    states.pop()
        with open_session(data, output, blind=True) as session:
            assert session.decisions.by_row == states[-1]
        expected = [d.labels for _, d in sorted(states[-1].items()) if d.labels is not None]
        if any(expected):
            assert read_dataset(output).labels == expected


def test_a_concordance_is_marked_and_trains_a_tagger(table):
    with open_session(table(*USES), parser="none", annotator="a", order="file") as session:
        first = session.view()["item"]
        assert first["passages"][0]["pieces"] == ["", "Since", " May it rains, since clouds came."]
        assert "Comparison.Similarity" in [node["name"] for node in session.view()["tree"]]
        second = decide(session, 0, [])["item"]
        assert second["passages"][0]["pieces"] == ["Since May it rains, ", "since", " clouds came."]
        assert decide(session, 1, ["temporal", "Temporal > new", "Mine"])["item"] is None
        with pytest.raises(InputError, match="cannot name a sense"):
            decide(session, 1, ["this, that"])
        session.trainer.wait()
        assert offers(session, 1, "Mine")[0] == ("Mine", "Temporal.new")
    both, given = load_corpora(session.decisions.file, parser="none")
    assert (both.rejected, both.relations[0].senses) == ([(0,)], ("Temporal.new", "Mine"))
    assert given.relations[0].senses == ("Contingency.Cause.Reason",)


def test_blind_annotators_see_the_same_items_and_no_answers(table, topics):
    data, orders = table(["labels", "text"], *topics), []
    for name, label in (("a", "Login"), ("b", "Other")):
        with open_session(data, annotator=name, blind=True) as session:
            view = session.view()
            assert not view["item"]["proposals"]["offers"] and not view["item"]["decision"]
            assert {node["count"] for node in view["tree"]} == {0}
            orders.append(
                [decide(session, session.view()["item"]["row"], [label]) for _ in "12345"]
            )
    assert len({tuple(view["item"]["row"] for view in views) for views in orders}) == 1


def test_disagreements_are_adjudicated_into_a_whole_corpus(tickets, tmp_path):
    for name, labels in (("a", "xxy"), ("b", "xyy")):
        with open_session(tickets, tmp_path / f"{name}.csv", annotator=name, blind=True) as session:
            for row, label in enumerate(labels):
                decide(session, row, [label], f"{name} is sure")
    agreement(tmp_path / "a.csv", tmp_path / "b.csv", tmp_path / "all.csv", with_agreed=True)
    with open_session(tmp_path / "all.csv", tmp_path / "gold.csv") as session:
        item = session.view()["item"]
        assert [offer["source"] for offer in item["proposals"]["offers"]] == ["a", "b"]
        assert item["remarks"] == [["a", "a is sure"], ["b", "b is sure"]]
        assert decide(session, item["row"], ["z"])["item"] is None
    gold = read_dataset(tmp_path / "gold.csv")
    assert dict(zip(gold.ids, gold.labels, strict=True)) == {"1": ("x",), "2": ("z",), "3": ("y",)}
    assert not gold.instances.names


def test_labels_that_both_copied_from_the_input_are_no_agreement(table):
    files = []
    for name, sense in (("a", "A"), ("b", "B")):
        with open_session(table(*USES), annotator=name, parser="none") as session:
            decide(session, 0, [sense])
            files.append(session.decisions.file)
    with pytest.warns(Notice, match="1 of 2 rows"):
        assert agreement(*files).equal == [0]


def test_edits_in_a_spreadsheet_are_kept(tickets, table):
    with open_session(tickets, tickets.with_name("out.csv"), blind=True) as session:
        stale = decide(session, 0, ["x"]) and session.view(0)["item"]["version"]
        header, row = csv.reader(session.decisions.file.read_text("utf-8-sig").splitlines())
        row[header.index("labels")] = "edited"
        output = table([*header, "mine"], [*row, "a note"], name="out.csv")
        with pytest.raises(ChangedElsewhere):
            session.decide(0, ["y"], "", stale)
        decide(session, 1, ["y"])
    rows = list(csv.DictReader(output.read_text("utf-8-sig").splitlines()))
    assert [(row["labels"], row["mine"]) for row in rows] == [("edited", "a note"), ("y", "")]


def test_a_full_disk_changes_nothing(tickets, monkeypatch):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    with open_session(tickets, blind=True) as session:
        decide(session, 0, ["x"])
        saved = session.decisions.file.read_bytes()
        monkeypatch.setattr(decisions, "replacing", full)
        with pytest.raises(OSError, match="No space"):
            decide(session, 1, ["y"])
        assert (session.decisions.file.read_bytes(), [*session.decisions.by_row]) == (saved, [0])


def test_no_other_file_is_overwritten(tickets, table):
    def refused(data, output, cause):
        with pytest.raises(InputError, match=cause), open_session(data, output):
            pass

    refused(tickets, tickets, "also an input")
    refused(tickets, table(["a", "b"], [1, 2], name="other.csv"), "no result of annotating")
    with open_session(tickets, blind=True) as session:
        decide(session, 0, ["x"])
        refused(tickets, session.decisions.file, "another `crfrank annotate`")
    refused(table(["text"], ["sorted anew"]), session.decisions.file, "no row '1' with this text")


def test_no_column_of_the_input_is_lost(table):
    data = table(["text", "time", "secret"], ["It rains", "2020-05-01", "a"])
    with open_session(data, ignore="secret", blind=True) as session:
        decide(session, 0, ["x"])
    (row,) = csv.DictReader(session.decisions.file.read_text("utf-8-sig").splitlines())
    assert (row["input time (ignored)"], row["secret (ignored)"]) == ("2020-05-01", "a")
    uses = table([*USES[0], "comment"], [*USES[1], "hard"], name="uses.csv")
    with open_session(uses, parser="none") as session:
        assert session.view()["item"]["comment"] == "hard"
