import pytest

from crfrank import InputError
from crfrank.discourse.corpus.inputs import input_files, input_format_of
from tests.discourse.samples import write_files


@pytest.mark.parametrize(
    ("name", "head", "kind"),
    [
        ("a.rels", "anything", "relations"),
        ("-", "doc\tunit1_toks\tunit2_toks\n", "relations"),
        ("a.JSONL.gz", "anything", "JSON"),
        ("a.txt", '{"text": "So it goes."}\n', "JSON"),
        ("a", '\n[\n  {\n    "a \\" b" : 1', "JSON"),
        ("-", '["So it goes.", "And on."]', "JSON"),
        ("a.csv", "id,text\n", "a table"),
        ("a.txt", '<?xml version="1.0"?>', "markup"),
        ("-", "<!DOCTYPE html>", "markup"),
        ("a.txt", "T1\tConnective 0 2\tSo", "stand-off"),
        ("a.txt", "( (S (NP (PRP It))", "treebank"),
    ],
)
def test_other_formats_are_not_read_as_prose(name, head, kind):
    with pytest.raises(InputError, match=f'{kind}.*format="text"'):
        input_format_of(name, head)


@pytest.mark.parametrize(
    "head", ['"Yes", "no", she said.', "[1] So it goes.", "{sic} it goes", "(So (it) goes)", "<3"]
)
def test_prose_may_start_with_any_mark(head):
    assert input_format_of("a.txt", head) == "text"


def test_a_folder_gives_its_texts_in_order(tmp_path):
    names = ["b/c.conllu.gz", "a.TXT", ".git/x", "picture.png"]
    found = input_files([write_files(tmp_path, dict.fromkeys(names, ""))])
    assert found == [tmp_path / "a.TXT", tmp_path / "b/c.conllu.gz"]
