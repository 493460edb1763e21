import warnings

import pytest
from hypothesis import strategies as st

from crfrank import ConnectiveTagger, Notice, load_corpus
from crfrank.discourse.text.parsing import Parser
from tests.discourse.samples import ENGLISH, GERMAN, invented_conllu


@pytest.fixture(scope="session")
def invented(tmp_path_factory):
    """Eight documents to train on, and two more."""
    file = tmp_path_factory.mktemp("invented") / "corpus.conllu"
    file.write_text(invented_conllu(10), encoding="utf-8")
    documents = load_corpus(file)
    return documents[:8], documents[8:]


@pytest.fixture(scope="session")
def tagger(invented):
    """For the invented documents' dependencies, and for raw text by its tokens alone."""
    with warnings.catch_warnings(action="ignore", category=Notice):
        return ConnectiveTagger(parser="none", lexicon="none").fit(invented[0])


@pytest.fixture(scope="session")
def damaged():
    """A strategy for a text in which a short stretch is lost, or replaced by another of its own."""

    def damaged(text):
        stretch = st.tuples(st.integers(0, len(text)), st.integers(0, 12))
        return st.builds(
            lambda old, new: text[: old[0]] + text[new[0] : sum(new)] + text[sum(old) :],
            stretch,
            stretch,
        )

    return damaged


@pytest.fixture(scope="session")
def pipelines():
    if not (Parser(GERMAN).version and Parser(ENGLISH).version):
        pytest.skip(f"needs {GERMAN} and {ENGLISH}")


@pytest.fixture(scope="session")
def pcc(corpora, pipelines):
    return load_corpus("pcc")


@pytest.fixture(scope="session")
def german(pcc):
    with warnings.catch_warnings(action="ignore", category=Notice):
        return ConnectiveTagger().fit(pcc[20:])
