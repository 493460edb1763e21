import pytest

from crfrank import InputError, Notice, agreement, read_dataset
from crfrank.web.session import open_session
from tests.web.annotating import USES, decide, rows_in, save


def annotated(data, name, answers, **options):
    with open_session(data, annotator=name, **{"blind": True, **options}) as session:
        for row, label in enumerate(answers):
            decide(session, row, [label], f"{name} is sure")
    return session.decisions.file


@pytest.mark.parametrize("options", [{}, {"labels": "topic"}])
def test_disagreements_are_adjudicated_into_a_whole_corpus(case, tmp_path, options):
    data, merged = case("two-flags.csv"), tmp_path / "merged.csv"
    files = annotated(data, "a", "xxy", **options), annotated(data, "b", "xzy", **options)
    agreement(*files, merged, with_agreed=True)
    with open_session(merged, tmp_path / "gold.csv") as session:
        view = session.view()
        assert [node["name"] for node in view["tree"]] == ["x", "y", "z"]
        assert [offer["source"] for offer in view["item"]["proposals"]["offers"]] == ["a", "b"]
        assert view["item"]["remarks"] == [("a", "a is sure"), ("b", "b is sure")]
        assert decide(session, view["item"]["row"], ["z"])["item"] is None
    gold = read_dataset(tmp_path / "gold.csv")
    assert dict(zip(gold.ids, gold.labels, strict=True)) == {
        "T1": ("x",),
        "T2": ("z",),
        "T3": ("y",),
    }
    assert {name.partition("=")[0] for name in gold.instances.names} == {"vip", "escalated"}


@pytest.mark.parametrize("is_blind", [(False, False), (True, False), (False, True)])
def test_full_agreement_gives_a_result_with_the_rows_of_the_input(table, tmp_path, is_blind):
    data, merged = table(*USES), tmp_path / "merged.csv"
    files = [
        annotated(data, n, "A", parser="none", blind=b) for n, b in zip("ab", is_blind, strict=True)
    ]
    with pytest.warns(Notice, match="1 of 2 rows"):
        assert len(agreement(*files, merged, with_agreed=True).decided) == 1
    with open_session(merged, parser="none") as session:
        assert session.view()["item"] is None
    found = [(row["sentence"], row["senses"]) for row in rows_in(session.decisions.file)]
    assert found == [(USES[1][0], "A"), (USES[3][0], USES[3][3])]


def test_a_table_that_was_adjudicated_by_hand_is_not_replaced(tickets, tmp_path):
    files, merged = (annotated(tickets, "a", "x"), annotated(tickets, "b", "y")), tmp_path / "m.csv"
    agreement(*files, merged)
    agreement(*files, merged)
    save(merged, [row | {"labels": "x"} for row in rows_in(merged)])
    with pytest.raises(InputError, match="has been filled in"):
        agreement(*files, merged)
