from dataclasses import replace

import pytest

from crfrank.discourse.senses.features.catalogue import CATALOGUE, PAPER, SenseFeatures
from crfrank.errors import InputError


def test_features_are_copied_for_their_connective_unless_plain(occurrence):
    features = SenseFeatures(groups=["order"])
    assert list(features.of(occurrence("ud"))) == ["order:fronted", "order:nachdem&fronted"]
    assert replace(features, plain=True).of(occurrence("ud")) == {"order:fronted": 1}


def test_a_group_without_its_resource_is_named(parsed):
    features, document = SenseFeatures(groups=PAPER), parsed("ud")
    assert features.groups_off([document]) == {
        "association": "no `associations=`",
        "lexical": "no `wordnet=`",
    }
    assert features.groups_off([replace(document, heads=())])["head"] == "no parse"
    assert "word lists" in features.groups_off([replace(document, language="fi")])["tense"]


def test_an_unknown_group_is_refused():
    assert CATALOGUE.named(["head", "base"]) == ("order", "tense", "negation", "head")
    with pytest.raises(
        InputError, match=r"named 'tenses'; use all, default, paper, base, order, tense"
    ):
        CATALOGUE.named(["tenses"])
