"""The result and its log, under what users do to their files."""

import random

import pytest

from crfrank import InputError, Notice, read_dataset
from crfrank.web import result
from crfrank.web.log import DecisionLog
from crfrank.web.session import ChangedElsewhere, open_session
from tests.web.annotating import USES, decide, labels_of, rows_in, save


@pytest.fixture
def session(tickets):
    with open_session(tickets, blind=True) as session:
        decide(session, 0, ["Login"])
        decide(session, 1, ["Bug"])
        yield session


def test_edits_in_a_spreadsheet_are_kept(session):
    file, stale = session.decisions.file, session.view(0)["item"]["version"]
    first, second = rows_in(file)
    added = first | {"id": "", "text": "a row of my own"}
    first |= {"labels": "Login, bug", "mine": "a note", "text": "corrected"}
    save(file, [second | {"labels": "", "mine": "unsure"}, first, added], delimiter=";")
    with pytest.raises(ChangedElsewhere):
        session.decide(0, ["y"], "", stale)
    decide(session, 2, ["y"])
    assert labels_of(session) == {0: ("Login", "Bug"), 1: None, 2: ("y",)}
    assert [(row["text"][:9], row["labels"], row["mine"]) for row in rows_in(file)] == [
        ("corrected", "Login; Bug", "a note"),
        ("please in", "", "unsure"),
        ("please pa", "y", ""),
        ("a row of ", "Login", ""),
    ]
    with pytest.warns(Notice, match="1 of 4 rows are not labelled"):
        assert read_dataset(file, ignore="mine").labelled().labels[:2] == [("Login", "Bug"), ("y",)]


def test_columns_without_a_name_are_kept(session):
    file = session.decisions.file
    header, first, second = file.read_text("utf-8-sig").splitlines()
    file.write_text(f"{header},,\n{first},one,two\n{second},,\n")
    decide(session, 2, ["y"])
    assert file.read_text("utf-8").splitlines()[1].endswith(",one,two")


def test_a_sense_in_doubt_stays_as_it_was_typed(table):
    with open_session(table(*USES), parser="none", blind=True) as session:
        decide(session, 0, ["Temporal.Synchronous"])
        file = session.decisions.file
        save(
            file,
            [row | {"senses": "Temporal.Synchronous?", "mine": "ask"} for row in rows_in(file)],
        )
        decide(session, 1, [])
        decide(session, 0, ["Expansion"])
        session.undo()
    assert [(r["senses"], r["mine"]) for r in rows_in(file)] == [
        ("Temporal.Synchronous?", "ask"),
        ("none", ""),
    ]


def test_only_what_was_edited_in_an_older_copy_counts(session):
    file = session.decisions.file
    first, second = rows_in(file)
    for row in range(3):
        decide(session, row, ["later"])
    older = [first | {"comment (ignored)": "edited"}, second | {"labels": "edited"}]
    save(file, older)
    assert "'1', '3'" in session.view()["progress"]["notice"]
    assert [row["labels"] for row in rows_in(file)] == ["later", "edited", "later"]
    assert rows_in(file)[0]["comment (ignored)"] == "edited"
    decide(session, 1, ["last"])
    save(file, older)  # the spreadsheet is still open
    session.view()
    assert [row["labels"] for row in rows_in(file)] == ["later", "last", "later"]


@pytest.mark.parametrize("seed", range(4))
def test_no_old_copy_restart_or_deletion_changes_a_decision(tickets, tmp_path, seed):
    draw, file = random.Random(seed), tmp_path / "out.csv"
    expected, copies, log = {}, [], b""
    for _ in range(5):
        with open_session(tickets, file, blind=True) as session:
            for _ in range(5):
                row, labels = draw.randrange(4), (draw.choice("abc"),)
                decide(session, row, labels, draw.choice(["", "hm"]))
                copies.append(file.read_bytes())
                if draw.random() < 0.3:
                    session.undo()
                else:
                    expected[row] = labels
                file.write_bytes(draw.choice(copies)) if draw.random() < 0.7 else file.unlink()
                session.view()
                assert labels_of(session) == expected
        assert session.decisions.log.file.read_bytes().startswith(log)
        log = session.decisions.log.file.read_bytes()
    with open_session(tickets, file, blind=True):
        assert {int(row["id"]) - 1: (row["labels"],) for row in rows_in(file)} == expected


def test_a_copy_follows_the_input_unless_it_was_edited(table):
    def data(*labels):
        return table(["text", "labels"], *([f"text {n}", own] for n, own in enumerate(labels)))

    with open_session(data("a", "a", "a", "a", "")) as session:
        decide(session, 2, ["mine"])
        session.comment(3, "odd", session.view(3)["item"]["version"])
    file = session.decisions.file
    rows = rows_in(file)
    rows[1] |= {"labels": "edited", "text": "corrected"}
    for label in "bc":
        save(file, rows)
        with open_session(data(*label * 4, "")):
            assert [row["labels"] for row in rows_in(file)] == [label, "edited", "mine", label]
    assert rows_in(file)[3]["comment (ignored)"] == "odd"


def test_a_result_without_a_log_is_resumed(session, tickets, tmp_path):
    (tmp_path / "moved.csv").write_bytes(session.decisions.file.read_bytes())
    with open_session(tickets, tmp_path / "moved.csv", blind=True) as resumed:
        assert labels_of(resumed) == labels_of(session)
        assert not resumed.decisions.notice


@pytest.mark.parametrize("input_encoding", ["utf-8", "utf-8-sig", "cp1252"])
def test_a_result_in_another_encoding_is_resumed(tmp_path, input_encoding):
    data, city = tmp_path / "rows.csv", "Köln" if input_encoding == "cp1252" else "Łódź 🙂"
    data.write_text(f"text\nGrüße aus {city}\nSchön\n", input_encoding)
    with open_session(data, blind=True, encoding="cp1252") as session:
        decide(session, 0, ["Gruß", "Żal"], "Żółć")
    file, before = session.decisions.file, rows_in(session.decisions.file)
    save(file, before, "cp1252")
    with pytest.raises(InputError, match="encoding="), open_session(data):
        pass
    with open_session(data, blind=True, encoding="cp1252") as session:
        decide(session, 1, ["x"])
    assert rows_in(file)[0] == before[0]


def test_a_blind_annotator_gets_no_result_with_other_answers(table, tmp_path):
    data, file = table(["text", "labels"], ["one", "given"], ["two", ""]), tmp_path / "out.csv"
    with open_session(data, file, annotator="anna") as session:
        decide(session, 1, ["seen"])
    for name, cause in (("ben", "answers by 'anna'"), ("anna", "not given blind")):
        with (
            pytest.raises(InputError, match=cause),
            open_session(data, file, annotator=name, blind=True),
        ):
            pass
    with open_session(data, annotator="anna") as session:
        decide(session, 1, None)
    with open_session(data, annotator="anna", blind=True) as session:
        assert not session.view(0)["item"]["decision"] and not session.search("given")["hits"]


@pytest.mark.parametrize(("owner", "name"), [(result, "replacing"), (DecisionLog, "append")])
def test_a_full_disk_changes_nothing(session, monkeypatch, owner, name):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    saved = session.decisions.file.read_bytes()
    monkeypatch.setattr(owner, name, full)
    with pytest.raises(OSError, match="No space"):
        decide(session, 2, ["y"])
    assert (session.decisions.file.read_bytes(), [*labels_of(session)]) == (saved, [0, 1])


def test_a_log_that_was_cut_off_goes_on(tickets):
    for row in range(2):
        with open_session(tickets, blind=True) as session:
            decide(session, row, ["ä"])
        with session.decisions.log.file.open("ab") as log:
            log.write(b'{"id": "9", "labels": ["\xc3')
    session.decisions.file.unlink()
    with open_session(tickets, blind=True) as session:
        assert labels_of(session) == {0: ("ä",), 1: ("ä",)}
    session.decisions.log.file.write_text("Some program has started\n")
    with pytest.raises(InputError, match="no log of decisions"), open_session(tickets):
        pass
