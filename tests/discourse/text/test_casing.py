import pytest
from hypothesis import given
from hypothesis import strategies as st

from crfrank.discourse.text.casing import in_usual_case


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("ER GING, WEIL ES GOß. Die NATO blieb.", "Er ging, weil es goß. Die NATO blieb."),
        ("Markets Fall As Investors Fear Tariffs", "Markets fall as investors fear tariffs"),
        ("NATO UND UNO tagen weiter", "NATO UND UNO tagen weiter"),
        ("New York Times", "New York Times"),
    ],
)
def test_only_whole_sentences_are_lowered(text, read):
    assert in_usual_case(text) == read


@given(st.text("Aİßẞǅa .\n"))
def test_every_character_keeps_its_place(text):
    assert [c.casefold() for c in in_usual_case(text)] == [c.casefold() for c in text]
