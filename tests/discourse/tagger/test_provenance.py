from importlib.metadata import version

from crfrank import ConnectiveTagger, load
from crfrank.reports.inspection import inspect_model


def test_the_fingerprint_follows_the_model_and_not_its_file(tagger, invented, tmp_path):
    before = tagger.provenance
    tagger.save(tmp_path / "a")
    load(tmp_path / "a").save(tmp_path / "b")
    assert (
        load(tmp_path / "b").provenance == before == tagger.without_learned_arguments().provenance
    )
    other = ConnectiveTagger(parser="none", lexicon="none", senses=None).fit(invented[1])
    assert other.provenance.fingerprint != before.fingerprint
    assert "threshold 0.9" in str(ConnectiveTagger.load(tmp_path / "a", threshold=0.9).provenance)
    for model in (tagger, other):
        facts = inspect_model(model).to_json()
        assert (facts["crfrank"], facts["trained on"]) == (version("crfrank"), "corpus.conllu")
        assert (facts["fingerprint"], facts["parser"]) == (model.provenance.fingerprint, "none")
