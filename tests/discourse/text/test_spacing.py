import pytest

from crfrank.discourse.text.spacing import as_written
from crfrank.discourse.text.tokenising import tokenise
from crfrank.encoder.network import JOINER


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("parce qu’il l'a, dit-il", "parce qu|'il l|'a , dit-il"),
        ("下雨，所以 Bob 走了。", "下|雨|，|所|以 Bob 走|了|。"),
        ("the dogs' ears don't 'rock'", "the dogs ' ears don't ' rock '"),
    ],
)
def test_only_elisions_and_unspaced_scripts_are_joined(text, read):
    document = tokenise("text", text)
    assert " ".join(as_written(document, range(len(document)))).replace(f" {JOINER}", "|") == read
