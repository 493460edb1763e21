from dataclasses import replace

import pytest

from crfrank import InputError, load_corpus
from crfrank.discourse.corpus.readers.options import CorpusOptions
from crfrank.discourse.identify.features import BASE, CATALOGUE, candidate_instances
from crfrank.discourse.lexicon import Entry, Lexicon
from tests.discourse.samples import CAUSE, LAYOUTS, WORDS, write_files

BECAUSE, IF, IF_THEN = (2,), (6,), (6, 8)


@pytest.fixture
def features(tmp_path):
    (document,) = load_corpus(write_files(tmp_path, LAYOUTS["gum"]), CorpusOptions(gold_trees=True))
    candidates = [BECAUSE, IF, IF_THEN]
    lexicon = Lexicon("test", {"because": Entry(("subj",), (CAUSE,), True)})

    def of(tokens, *groups, **changes):
        parsed = replace(document, **changes)
        row = candidate_instances([(parsed, tokens)], {parsed: candidates}, groups, lexicon)
        return set(row.names)

    return of


def test_the_base_set(features):
    assert features(BECAUSE, *BASE) == {
        "token:because",
        "neighbours:before=closed",
        "neighbours:after=it",
        "neighbours:left=closed because",
        "neighbours:right=because it",
        "tags:own=IN",
        "tags:before=VBD",
        "tags:after=PRP",
        "tags:left=VBD IN",
        "tags:right=IN PRP",
        "constituents:own=IN",
        "constituents:parent=SBAR",
        "constituents:left=#",
        "constituents:right=S",
        "constituents:right has VP=True",
        "constituents:path=IN>SBAR>VP>S>ROOT",
        "constituents:compressed=IN>SBAR>VP>S>ROOT",
    }


def test_the_extended_set(features):
    expected = {"group:other", "initial:True", "length:0+"}
    assert features(IF_THEN, "group", "initial", "length") == expected


def test_case_is_kept_in_the_token_and_not_in_the_form(features):
    assert features(IF, "token", "form") == {"token:If", "form:if", "form:length=1"}


def test_crosses_repeat_each_feature_for_the_connective(features):
    assert features(IF_THEN, "length", "crosses") == {"length:0+", "crosses:if … then&length:0+"}


@pytest.mark.parametrize(
    ("tokens", "group", "feature"),
    [
        (BECAUSE, "window", "window:two after=rained"),
        (BECAUSE, "sequence", "sequence:finite=True True"),
        (BECAUSE, "dependencies", "dependencies:head word=rained"),
        (BECAUSE, "clauses", "clauses:outer word=closed"),
        (BECAUSE, "clauses", "clauses:size=3"),
        (BECAUSE, "clauses", "clauses:opens=True"),
        (BECAUSE, "parallels", "parallels:alike=True FIN"),
        (BECAUSE, "parallels", "parallels:tails=False False FIN"),
        (BECAUSE, "position", "position:after verb"),
        (IF, "position", "position:initial"),
        (BECAUSE, "senses", "senses:Contingency.Cause"),
        (BECAUSE, "lexicon", "lexicon:unambiguous=True"),
        (IF, "lexicon", "lexicon:absent"),
        (IF, "overlaps", "overlaps:in if … then"),
        (IF_THEN, "overlaps", "overlaps:is pair 2/1"),
    ],
)
def test_further_features(features, tokens, group, feature):
    assert feature in features(tokens, group)


@pytest.mark.parametrize("label", ["nsubj:pass", "expl", "sb", "SB", "SUBJ", "ON", "obj"])
def test_a_subject_is_recognised_in_every_scheme(features, label):
    found = features(BECAUSE, "clauses", deprels=[label] * len(WORDS))
    assert f"clauses:inner=FIN {label != 'obj'}" in found


def test_an_unknown_group_is_refused():
    with pytest.raises(InputError, match="no group of features named 'tokens'"):
        CATALOGUE.named(["base", "tokens"])
