from dataclasses import replace

import pytest

from crfrank.discourse.senses.features.catalogue import SenseFeatures
from crfrank.discourse.senses.model import SenseModel
from crfrank.discourse.text.document import Relation
from crfrank.errors import InputError, Notice

pytestmark = pytest.mark.filterwarnings("ignore:sense features that are off")
CAUSE = ("Temporal", "Result.situational.cause")


@pytest.fixture(scope="module")
def corpus(parsed):
    def labelled(name, word, *senses):
        document = parsed(name)
        return replace(document, relations=[Relation((document.words.index(word),), senses)])

    return [
        *[labelled("tiger", "Nachdem", *CAUSE)] * 6,
        *[labelled("fruit", "während", "Comparison.contrast")] * 4,
        *[labelled("tiger phrase", "Trotz", "Concession")] * 4,
    ]


def senses(model, documents):
    return [r.senses for document in model.predict(documents) for r in document.relations]


def test_each_connective_gets_its_whole_set_with_the_primary_sense_first(corpus):
    model = SenseModel().fit(corpus)
    assert senses(model, corpus) == [document.relations[0].senses for document in corpus]
    tagged = model.predict(corpus[:1])[0]
    (relation,) = tagged.relations
    assert tagged.quote(relation.arg2) == "der Trainer gestern entlassen wurde"
    assert 0.5 < relation.sense_probability < 1


def test_a_restored_model_says_the_same(corpus):
    model = SenseModel().fit(corpus)
    restored = SenseModel.from_state(model.to_state())
    assert [d.relations for d in restored.predict(corpus)] == [
        d.relations for d in model.predict(corpus)
    ]
    assert restored.usual_senses("während") == ("Comparison.contrast",)
    assert set(restored.usual_senses("unseen")) == set(CAUSE)


def test_the_lexicon_gives_an_unseen_connective_its_sense(corpus, parsed):
    lexicon = {"trotz": ["Concession"], "trotzdem": ["Concession"], "nachdem": ["Temporal"]}
    unseen = [replace(parsed("adverb"), relations=[Relation((5,))])]
    features = SenseFeatures(("connective", "lexicon"))
    assert senses(SenseModel(features).fit(corpus), unseen) != [("Concession",)]
    informed = SenseModel(replace(features, lexicon=lexicon)).fit(corpus)
    assert senses(informed, unseen) == [("Concession",)]


def test_a_model_of_one_connective_leaves_the_others_without_senses(corpus):
    model = SenseModel(connectives=["NACHDEM"]).fit(corpus)
    assert senses(model, [corpus[0], corpus[-1]]) == [CAUSE, ()]
    with pytest.raises(InputError, match="no 'obwohl' with a sense"):
        SenseModel(connectives=["obwohl"]).fit(corpus)


def test_weights_decide_between_documents_that_disagree(corpus):
    other = replace(corpus[0], relations=[Relation((0,), ("Temporal",))])
    for weights, expected in [([9, 1], CAUSE), ([1, 9], ("Temporal",))]:
        assert senses(SenseModel().fit([corpus[0], other], weights), [other]) == [expected]


def test_groups_without_their_resource_are_named(corpus):
    with pytest.warns(Notice, match=r"association \(no `associations=`\); lexical \(no `word"):
        SenseModel().dataset(corpus)


def test_leaving_out_the_unselected_features_changes_no_probability(corpus):
    model = SenseModel().fit(corpus)
    everything = model.instances(model.occurrences(corpus))
    expected = [row.probability for row in model.ranker.predict_rows(everything)]
    assert [d.relations[0].sense_probability for d in model.predict(corpus)] == expected
    assert any(name.startswith("pairs:") for name in model.ranker.weight_table().features)
