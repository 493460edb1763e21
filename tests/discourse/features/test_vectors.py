import random
import shutil
from dataclasses import replace

import numpy as np
import pytest

from crfrank.discourse.evaluation import evaluate_tagger
from crfrank.discourse.features import vectors as encoder_features
from crfrank.discourse.features.vectors import EncoderFeatures, Mention, Pool, Recipe, mean_vectors
from crfrank.discourse.identify.identifier import CandidateIdentifier
from crfrank.discourse.senses.features.catalogue import SenseFeatures
from crfrank.discourse.senses.model import SenseModel
from crfrank.discourse.tagger.tagger import ConnectiveTagger
from crfrank.discourse.text.document import Relation
from crfrank.encoder.source import locate
from crfrank.encoder.vectors import Encoder, unit
from tests.discourse.samples import plain


def spelled(count, seed):
    """Only the letters of the next word, which never recurs, show what "as" is."""
    chance, documents = random.Random(seed), []
    for letters, senses in [("abc", ("Cause",)), ("klm", ("Time",)), ("xyz", ())] * count:
        document = plain(f"it is as {''.join(chance.choices(letters, k=12))} .")
        documents.append(replace(document, relations=[Relation((2,), senses)] if senses else []))
    return documents


@pytest.mark.filterwarnings("ignore:sense features that are off")
def test_a_saved_tagger_draws_on_the_vectors(tiny_encoder, tmp_path):
    def scores(encoder):
        identifier = CandidateIdentifier(groups=["token"], encoder=encoder, l2=0.1)
        senses = SenseModel(SenseFeatures(["connective"]), encoder=encoder)
        ConnectiveTagger(identifier, senses).fit(spelled(30, 0)).save(tmp_path / "model")
        found = evaluate_tagger(ConnectiveTagger.load(tmp_path / "model"), spelled(10, 1))
        return found.identification.f1, found.senses.at("equal")

    assert scores(None) == pytest.approx((0.8, 0.5))
    assert min(scores(tiny_encoder)) > 0.9


def test_a_tagger_names_another_copy_of_its_encoder(tiny_encoder, tmp_path, run):
    first = shutil.copytree(tiny_encoder, tmp_path / "first")
    identifier = CandidateIdentifier(groups=["token"], encoder=str(first), l2=0.1)
    senses = SenseModel(SenseFeatures(["connective"]), encoder=str(first))
    ConnectiveTagger(identifier, senses).fit(spelled(30, 0)).save(tmp_path / "model")
    shutil.rmtree(first)
    locate.cache_clear()
    (tmp_path / "new.txt").write_text("it is as abccbaabcabc .")
    tag = "connectives", "tag", tmp_path / "model", tmp_path / "new.txt"
    assert "--encoder names another copy" in run(*tag).err
    assert "Cause" in run(*tag, "--encoder", tiny_encoder).out


def test_crossed_components_are_each_connective_s_own(tiny_encoder):
    document = plain("so it is as it was , so it is .")
    mentions = [Mention(document, (token,)) for token in (0, 3, 7, 10)]
    recipe = Recipe((1,), (Pool("connective", 1, 3, 2), Pool("before", 1, 1), Pool("after", 1, 1)))
    features, rows = EncoderFeatures.fit(tiny_encoder, recipe, mentions)
    column = dict(zip(rows.names, rows.values.toarray().T, strict=True))
    shared = column["encoder:connective1"]
    np.testing.assert_array_equal(column["encoder:so&connective1"], shared * [1, 0, 1, 0])
    assert "encoder:so&connective2" not in column
    assert (column["encoder:before0"] != 0).tolist() == [False, True, True, True]
    assert (column["encoder:after0"] != 0).tolist() == [True, True, True, False]
    alone = features.instances(mentions[1:2])
    expected = [column[name][1] for name in alone.names]
    np.testing.assert_allclose(alone.values.toarray()[0], expected, atol=1e-5)


def test_pools_span_passages_and_documents(tiny_encoder, monkeypatch):
    monkeypatch.setattr(encoder_features, "PASSAGE_WORDS", 16)
    encoder = Encoder.named(tiny_encoder, [2 / 3, 1])
    words = list("abcdefghijklmnopqrst")
    long, short = plain(" ".join(words)), plain("x y")
    first, second, other = encoder.words([words[:16], words[14:], ["x", "y"]])

    pools = [(long, (3, 15, 19)), (short, (1,)), (long, ()), (long, (14,))]
    expected = [first[3] + second[1] + second[5], other[1], 0 * other[1], first[14]]
    np.testing.assert_allclose(mean_vectors(encoder, pools), unit(np.array(expected)), atol=1e-6)
    assert mean_vectors(encoder, []).shape == (0, 2, 32)
