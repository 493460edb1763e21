import json

from crfrank.discourse.corpus import load_corpus
from crfrank.formats.examples import example_file


def test_the_parses_are_those_of_the_labelled_sentences():
    lines = example_file("sentences.jsonl").read_text(encoding="utf-8").splitlines()
    documents = load_corpus("examples")
    assert [d.text for d in documents] == [json.loads(line)["text"] for line in lines]
    assert sum(len(d.relations) for d in documents) == 400
    assert sum(len(d.rejected) for d in documents) == 45
    assert all(document.parsed for document in documents)
