import csv
import tempfile
import warnings
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from crfrank import CRFRanker, InputError, read_dataset
from crfrank.discourse.corpus import load_corpora
from crfrank.experiments.auditing import audit
from crfrank.web.session import open_session
from tests.web.annotating import USES, decide, labels_of, rows_in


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
                    if step[1] is not None or states[-1].get(step[0]) is None:
                        states.append(labels_of(session))
                elif states[1:]:
                    session.undo()
                    states.pop()
            left = session.decisions.states
        with open_session(data, output, blind=True) as session:
            assert (labels_of(session), session.decisions.states) == (states[-1], left)
            assert not session.decisions.notice
        expected = [labels for _, labels in sorted(states[-1].items()) if labels is not None]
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


@pytest.mark.parametrize(
    ("given", "typed", "written"),
    [
        ("Billing > Refund", "billing > refund", "Billing > Refund"),
        ("Billing > Refund", "App v2.0", "App v2.0"),
        ("Billing.Refund", "Billing > Invoice", "Billing.Invoice"),
        ("Login", "App v2.0", "App v2.0"),
        ("App v2.0", "Billing > Refund", "Billing > Refund"),
    ],
)
def test_labels_are_written_as_the_input_spells_them(table, given, typed, written):
    data = table(["text", "labels"], ["one text", given], ["another text", ""])
    with open_session(data) as session:
        tree = decide(session, 1, [typed])["tree"]
    result = read_dataset(session.decisions.file)
    assert result.labels == [(given,), (written,)]
    for node in tree:
        assert node["steps"] == result.infer_taxonomy().path(node["name"])
        assert "0" not in node["steps"]


def test_a_name_that_dots_would_divide_is_refused(table):
    data = table(["text", "labels"], ["one text", "Billing.Refund"], ["another text", ""])
    with open_session(data, blind=True) as session, pytest.raises(InputError, match="would divide"):
        decide(session, 1, ["App v2.0"])


def test_a_bracket_is_part_of_a_new_sense(table):
    with open_session(table(*USES), parser="none", blind=True) as session:
        decide(session, 0, ["Comparison > Contrast (weak)"])
    (document,) = load_corpora(session.decisions.file, parser="none")
    assert document.relations[0].senses == ("Comparison.Contrast (weak)",)


def test_equal_sentences_cannot_get_different_answers(table):
    again = [*USES[3][:3], "?"]
    with open_session(table(*USES, again), parser="none") as session:
        item = session.view(3)["item"]
        assert (item["repeats"], session.view(1)["item"]["repeats"]) == (["3"], [])
        assert offers(session, 3)[0] == ("Contingency.Cause.Reason",)
        decide(session, 3, [])
        assert labels_of(session) == {2: (), 3: ()}
        (document,) = load_corpora(session.decisions.file, parser="none")
        assert document.rejected == [(2,)]
        session.undo()
        assert labels_of(session) == {2: ("Contingency.Cause.Reason",)}


def test_a_sample_comes_in_the_order_of_its_draw(table):
    data = table(*([*row, draw] for row, draw in zip(USES, ["draw", 10, 2, 9], strict=True)))
    with open_session(data, parser="none", blind=True) as session:
        assert session.view()["item"]["row"] == 1
        assert decide(session, 1, [])["item"]["row"] == 2


def test_roles_given_by_options_hold_in_the_result(case):
    roles = {"text": "query", "id": "ref", "group": "customer", "ignore": "agent_note"}
    data, options = case("roles-by-option.csv"), {"categorical": "zip", "labels": "topic", **roles}
    for row in range(3):
        with open_session(data, blind=True, **options) as session:
            decide(session, row, [f"label {row}"])
    result = read_dataset(session.decisions.file)
    assert result.labels == [("label 0",), ("label 1",), ("label 2",)]
    assert (list(result.ids), list(result.groups)) == (["5", "12", "19"], ["acme", "bolt", "cora"])
    assert list(result.instances.texts) == ["refund", "login problem", "invoice"]
    assert sorted(result.instances.names) == ["zip=10115", "zip=20095", "zip=80331"]
    assert "topic (labels)" in rows_in(session.decisions.file)[0]


def test_a_review_takes_the_rows_as_audit_ranks_them(table, topics):
    rows = [[text, label] for label, text in topics[:24]]
    rows[7][1] = "Login"
    rows.append(["where is my parcel", "Shipping"])  # a label that the other folds lack
    data = table(["text", "labels"], *rows)
    ranked = [found.row for found in audit(CRFRanker(), read_dataset(data)).rows]
    with open_session(data, order="review") as session:
        assert session.view()["item"]["row"] == ranked[0] == 7
        assert [session.view(row)["following"] for row in ranked[:-1]] == ranked[1:]
        assert offers(session, 7)[:2] == [("Billing.Invoice",), ("Login",)]
        assert decide(session, 7, ["Login"])["item"]["row"] == ranked[1]
        assert decide(session, ranked[1], None)["item"]["row"] == ranked[2]
    with open_session(data, order="review") as session:
        view = session.view()
        assert (view["item"]["row"], view["progress"]["decided"]) == (ranked[1], 1)


@pytest.mark.parametrize("names", [("1", "2"), ("refund", "password")])
def test_training_bears_the_first_decisions(tickets, table, names):
    labels = table(["label"], *([name] for name in names), name="labels.csv")
    with open_session(tickets, taxonomy=labels) as session:
        for answer in ([], names[:1], ["new"], None):
            session.undo() if answer is None else decide(session, len(labels_of(session)), answer)
            session.trainer.wait()
            assert not session.trainer.error
        assert set(session.proposals(9)["marginals"]) == set(names)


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


def test_the_page_shows_headers_without_their_stated_roles(table):
    data = table(["ref (id)", "query (text)", "vip (categorical)"], ["7", "refund", "yes"])
    with open_session(data, blind=True) as session:
        assert session.view(0)["item"]["facts"] == ["ref 7", "vip: yes"]


def test_the_most_used_sets_fill_the_list_of_a_review(table, topics):
    rows = [[text, label] for label, text in topics[:24]]
    data = table(["text", "labels"], ["where is my parcel", "Shipping"], *rows)
    with open_session(data, order="review") as session:
        assert offers(session, 5)[-1] == ("Shipping",)
