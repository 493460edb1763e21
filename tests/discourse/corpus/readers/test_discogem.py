from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crfrank.discourse.corpus import load_corpus
from crfrank.discourse.corpus.readers.options import CorpusOptions
from crfrank.errors import InputError

TOKENS_ONLY = CorpusOptions(parser="none")
HEADER = "datasource\tmajority_distrlabel20_qa\tsent1\tsent2\n"


def test_the_sentences_are_the_arguments(tmp_path):
    rows = "a\tresult;precedence\tIt rained.\tWe left.\na\tnorel\t\tBye.\n"
    (tmp_path / "items.tsv").write_text(HEADER + rows)
    [document] = load_corpus(tmp_path / "items.tsv", TOKENS_ONLY)
    assert [
        (document.quote(r.arg1), document.quote(r.arg2), *r.senses) for r in document.relations
    ] == [
        ("It rained.", "We left.", "Contingency.Cause.Result", "Temporal.Asynchronous.Precedence"),
        ("", "Bye.", "norel"),
    ]


def test_a_row_without_a_sense_is_reported(tmp_path):
    (tmp_path / "items.tsv").write_text(HEADER + "a\t\tIt rained.\tWe left.\n")
    with pytest.raises(InputError, match=r"items.tsv:2: this row has no sense"):
        load_corpus(tmp_path / "items.tsv", TOKENS_ONLY)


@pytest.mark.parametrize(
    ("name", "rows", "multi"),
    [(":europarl", 296, 235), (":novel", 304, 244), (":wikipedia", 300, 264), ("", 900, 743)],
)
def test_published_counts(corpora, name, rows, multi):
    documents = load_corpus("discogem" + name, TOKENS_ONLY)
    sets = [relation.senses for document in documents for relation in document.relations]
    assert (len(sets), sum(len(senses) > 1 for senses in sets)) == (rows, multi)
    assert {sense for senses in sets for sense in senses if "." not in sense} <= {"norel"}


@given(st.data())
@pytest.mark.filterwarnings("ignore::crfrank.errors.Notice")
def test_a_damaged_file_gives_labelled_pairs_or_an_input_error(tmp_path_factory, damaged, data):
    file = tmp_path_factory.mktemp("discogem") / "novel_qa_wide.tsv"
    file.write_text(data.draw(damaged(HEADER + "a\tresult;reason\tIt rained.\tWe left.\n" * 2)))
    with suppress(InputError):
        documents = load_corpus(file.parent, TOKENS_ONLY)
        assert all(relation.senses for d in documents for relation in d.relations)
