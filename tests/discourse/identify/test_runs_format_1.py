import numpy as np
import pytest

from crfrank import CRFRanker, InputError, load
from crfrank.discourse.lexicon import Lexicon
from crfrank.discourse.tagger.provenance import Training
from crfrank.discourse.text.syntax import Syntax
from crfrank.encoder.vectors import Encoder
from crfrank.models.saving import archive
from tests.discourse.samples import plain


def test_a_saved_model_scores_each_run_of_up_to_three_words_by_its_ends(tiny_encoder, tmp_path):
    random, encoder = np.random.default_rng(0), Encoder.named(tiny_encoder, (2 / 3,))
    basis = random.normal(size=(encoder.width, 2)).astype("f4")
    ranker = CRFRanker(scale=False).fit(random.normal(size=(40, 13)), [["connective"], []] * 20)
    identifier = {
        "lexicon": Lexicon().to_state(),
        "threshold": None,
        "prepositions": True,
        "classifier": ranker.to_state(),
        "encoder": encoder.to_state(),
        "components": {"mean": np.zeros(encoder.width, "f4"), "basis": basis},
    }
    pipeline = {"syntax": Syntax("en").to_state(), "identifier": ["runs", identifier]}
    pipeline |= {"senses": None, "arguments": None}
    state = {"pipelines": [pipeline], "training": Training().to_state(), "fingerprint": None}
    archive.write_model(tmp_path / "model", "connectives", state)
    tagger, document = load(tmp_path / "model", language="fr"), plain("a b c d , e . f")

    [scored] = tagger.pipelines[0].identifier.score([document])
    found = {document.form(r.connective): r.probability for r in scored}
    assert set(found) == {*"abcdef", "a b", "b c", "c d", "a b c", "b c d"}
    a, b, c, d, *_ = next(encoder.words([document.words]))[:, 0] @ basis
    rows = [[*a, 0, 0, 0, 0, 0, 0, *b, 1, 0, 0], [0, 0, *b, *c, *a, *d, 0, 1, 0]]
    expected = ranker.predict_proba(np.array(rows))[:, 0]
    assert [found["a"], found["b c"]] == pytest.approx(expected, abs=1e-3)
    with pytest.raises(InputError, match="only tags"):
        tagger.fit([document])
