from unicodedata import normalize

import pytest

from crfrank import InputError
from crfrank.discourse.text.parsing import Parser
from tests.discourse.samples import ENGLISH, GERMAN, plain

pytestmark = [
    pytest.mark.filterwarnings("ignore::crfrank.Notice"),
    pytest.mark.usefixtures("pipelines"),
]


def test_a_parse_keeps_the_tokens_and_comes_from_the_cache_next_time(monkeypatch, tmp_path):
    monkeypatch.setenv("CRFRANK_CACHE", str(tmp_path))
    document = plain("She left . He stayed .", (0,))
    (parsed,) = Parser(ENGLISH).parse([document])
    assert (parsed.heads, parsed.tags[:2]) == ([1, -1, 1, 4, -1, 4], ["PRP", "VBD"])
    assert (parsed.words, parsed.relations) == (document.words, document.relations)
    monkeypatch.delattr(Parser, "nlp")
    assert vars(Parser(ENGLISH).parse([document])[0]) == vars(parsed)


def test_the_way_a_text_is_saved_does_not_change_its_parse():
    clean = "Während es regnete, blieb sie zu Hause.\n\nDanach ging sie."
    saved = normalize("NFD", clean).replace("\n", "\r\n").replace(" ", " \u00a0") + "\r\n"
    first, second = Parser(GERMAN).parse_texts("ab", [clean, saved])
    assert (first.words, first.heads, first.tags) == (second.words, second.heads, second.tags)
    assert [normalize("NFC", saved[start:end]) for start, end in second.spans] == first.words


def test_only_a_spacy_pipeline_is_imported():
    with pytest.raises(InputError, match="pipeline numpy is not installed"):
        Parser("numpy").parse_texts(["a"], ["Text."])


def test_a_sentence_past_the_limit_does_not_reach_the_parser():
    with pytest.raises(InputError, match="10,001 is past the limit"):
        Parser(ENGLISH).parse([plain("so " * 10_001)])
