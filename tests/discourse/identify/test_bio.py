import numpy as np
import pytest
from sklearn_crfsuite import CRF

from crfrank.discourse.identify.bio import BioIdentifier
from tests.discourse.samples import plain


def test_span_probabilities_are_sums_of_crfsuites_own(monkeypatch):
    trained = {}

    def fit(crf, sentences, tags, original=CRF.fit):
        trained.update(crf=crf, sentences=sentences)
        return original(crf, sentences, tags)

    monkeypatch.setattr(CRF, "fit", fit)
    document = plain("go so that . so that . so . so that", (1, 2), (4,), (7,))
    (spans,) = BioIdentifier(l2=2).fit([document]).score([document])
    tagger = trained["crf"].tagger_
    expected = {}
    for sentence, rows in zip(document.sentences, trained["sentences"], strict=True):
        tagger.set(rows)
        for tags in np.array(list("OBI"))[list(np.ndindex(*[3] * len(rows)))].tolist():
            for start in np.flatnonzero(np.array(tags) == "B"):
                rest = "".join(tags[start + 1 :])
                span = tuple(sentence[start : start + 1 + len(rest) - len(rest.lstrip("I"))])
                expected[span] = expected.get(span, 0) + tagger.probability(tags)
    found = {span.connective: span.probability for span in spans}
    assert found == pytest.approx({s: p for s, p in expected.items() if p > 0.01}, abs=1e-4)


def test_it_finds_a_word_never_seen_by_its_ending():
    stems = ["gel", "git", "bak", "koş", "yaz", "oku"]
    training = [plain(f"ali {stem}ince ev {stem}di .", (1,)) for stem in stems]
    (tagged,) = BioIdentifier().fit(training).predict([plain("ali içince ev içdi .")])
    assert [relation.connective for relation in tagged.relations] == [(1,)]
