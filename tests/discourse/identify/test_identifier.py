from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

from crfrank import InputError, Instances, Notice
from crfrank.discourse.identify.classifiers import FOREST_SETTINGS, CandidateRows, RandomForest
from crfrank.discourse.identify.identifier import CandidateIdentifier
from crfrank.discourse.lexicon import Entry, Lexicon
from tests.discourse.samples import plain


def probabilities(identifier, text):
    (candidates,) = identifier.score([plain(text)])
    return {candidate.connective: candidate.probability for candidate in candidates}


def test_the_majority_vote_counts_each_spelling():
    training = plain("Und a und b und c und d und", (0,), (2,))
    identifier = CandidateIdentifier(learner="majority").fit([training])
    assert probabilities(identifier, "Und und UND") == {(0,): 1, (1,): 0.25, (2,): 0}


def test_weights_count_documents():
    documents = [plain("so", (0,)), plain("so")]
    identifier = CandidateIdentifier(learner="majority").fit(documents, [1, 3])
    assert probabilities(identifier, "so") == {(0,): 0.25}


def test_words_without_a_verdict_are_no_counter_examples():
    partial = plain("so so so so", (0,), exhaustive=False, rejected=[(1,)])
    identifier = CandidateIdentifier(learner="majority", lexicon=Lexicon("", {"as": Entry()}))
    assert probabilities(identifier.fit([partial]), "so as") == {(0,): 0.5}


def test_a_list_of_connectives_alone_does_not_tilt_a_full_corpus():
    listed = plain("so", (0,), exhaustive=False)
    identifier = CandidateIdentifier(learner="majority").fit([plain("so so", (0,)), listed])
    assert probabilities(identifier, "so") == {(0,): 0.5}
    with pytest.warns(Notice, match="every occurrence"):
        assert probabilities(CandidateIdentifier().fit([listed]), "so as") == {(0,): 1}


def test_a_frequent_use_that_was_never_a_connective_is_not_scored():
    identifier = CandidateIdentifier(lexicon=Lexicon("", {"as": Entry(), "in": Entry()}))
    identifier.fit([plain("so so as " + "in " * 25, (0,))])
    found = probabilities(identifier, "in so in as")
    assert [probability > 0 for probability in found.values()] == [False, True, False, True]


def test_a_corpus_without_connectives_is_refused():
    with pytest.raises(InputError, match="no connective to learn from"):
        CandidateIdentifier().fit([plain("so")])


def test_options_of_the_paper(invented):
    training, (test, _) = invented
    identifier = CandidateIdentifier(per_group=True, prepositions=False).fit(training)
    assert set(identifier.classifiers) == {"coordinating", "other"}
    found = {test.form(r.connective) for r in identifier.predict([test])[0].relations}
    assert found == {"and", "if … then", "so that"}


@pytest.fixture(scope="module")
def forest_data():
    random = np.random.default_rng(0)
    values = np.c_[random.random((120, 8)) < 0.3, random.normal(size=120)].astype(np.float32)
    answers = values[:, 0] + values[:, -1] + random.normal(size=120) > 0.5
    rows = CandidateRows(Instances(values[:80]), answers[:80], np.ones(80))
    forest = RandomForest.fit(rows, l2=1, seed=3)
    return forest, values, answers


def test_the_forest_as_arrays_agrees_with_scikit_learn(forest_data):
    forest, values, answers = forest_data
    oracle = RandomForestClassifier(max_features=1, random_state=3, **FOREST_SETTINGS)
    expected = oracle.fit(values[:80], answers[:80], np.ones(80)).predict_proba(values[80:])[:, 1]
    restored = RandomForest.from_state(forest.to_state())
    assert restored.probabilities(Instances(values[80:])) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("array", "value"),
    [("children", 0), ("children", 10**6), ("features", 9), ("roots", -1), ("shares", 1.5)],
)
def test_a_forest_that_would_loop_or_misread_is_refused(forest_data, array, value):
    damaged = getattr(forest_data[0], array).copy()
    damaged[5] = value
    with pytest.raises(ValueError, match="bad"):
        RandomForest.from_state(replace(forest_data[0], **{array: damaged}).to_state())
