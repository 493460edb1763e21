import json
from dataclasses import replace

import pytest

from crfrank.cli import main
from crfrank.discourse.identify.runs import RunIdentifier, short_runs
from crfrank.errors import InputError
from tests.discourse.samples import CAUSE, invented_conllu, plain


def test_runs_stop_at_punctuation_and_at_three_words():
    document = plain("a b c d , e . f")
    found = {document.form(run) for run in short_runs(document)}
    assert found == {*"abcdef", "a b", "b c", "c d", "a b c", "b c d"}


def test_a_model_needs_neither_parser_nor_lexicon(tiny_encoder, tmp_path, capsys):
    corpus, model, text = (tmp_path / name for name in ("corpus.conllu", "model", "text.txt"))
    corpus.write_text(invented_conllu(30), "utf-8")
    text.write_text("owls left so that bells rang. trains closed.", "utf-8")
    options = ["--learner", "runs", "--encoder", tiny_encoder, "--l2", 0.01]
    for command in (["train", corpus, "-o", model, *options], ["tag", model, text]):
        with pytest.raises(SystemExit) as stop:
            main(["connectives", *map(str, command)])
        assert not stop.value.code
    found = list(map(json.loads, capsys.readouterr().out.splitlines()))
    assert [(row["connective"], row["senses"]) for row in found] == [("so that", [CAUSE])]


def test_single_judged_words_cannot_train_it(tiny_encoder):
    partial = replace(plain("it rang as we left .", (2,)), exhaustive=False)
    with pytest.raises(InputError, match="all their connectives marked"):
        RunIdentifier(encoder=tiny_encoder).fit([partial])
