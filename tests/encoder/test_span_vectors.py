import shutil
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from crfrank.encoder.network import Network
from crfrank.encoder.vectors import Encoder, Spans, unit
from crfrank.errors import InputError

torch = pytest.importorskip("torch", reason="needs the encoder extra")
transformers = pytest.importorskip("transformers", reason="needs the encoder extra")

from crfrank.encoder.changes import FAMILIES, Changes  # noqa: E402
from crfrank.encoder.span_vectors import SpanVectors  # noqa: E402

TEXTS = ["a b", "", "a text of more letters than one window of this small encoder holds", "früh"]
HALF_PRECISION = 2e-3


def of_type(kind, tiny_encoder, folder, **settings):
    """An encoder with the tiny one's tokenizer and shape."""
    shutil.copytree(tiny_encoder, folder)
    shape = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2}
    shape |= {"hidden_dim" if kind == "distilbert" else "intermediate_size": 32}
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=80, max_position_embeddings=44, pad_token_id=0, **shape, **settings
    )
    config.initializer_range = 0.2
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    return str(folder)


@pytest.mark.parametrize("kind", FAMILIES)
def test_changed_layers_give_what_transformers_gives(kind, tiny_encoder, tmp_path):
    encoder = Encoder.named(of_type(kind, tiny_encoder, tmp_path / kind), [1], tuned=2 / 3)
    vectors = SpanVectors(encoder, Spans.of_texts(TEXTS))
    assert vectors.rows.tolist() == [0, 2, 3]
    with torch.no_grad():
        for parameter in vectors.parameters():
            parameter += 0.05 * torch.randn_like(parameter)
        found = vectors(vectors.rows).numpy()
    changed = replace(encoder, changes=vectors.layers.changes(), frozen=None)
    expected = changed.texts(TEXTS)[vectors.rows, 0]
    np.testing.assert_allclose(found, expected, atol=HALF_PRECISION)
    assert np.abs(encoder.texts(TEXTS)[vectors.rows, 0] - expected).max() > 0.02
    assert {name[0] for name in changed.changes.tensors} == {"1", "2"}


@pytest.mark.parametrize(("kind", "settings"), [("mpnet", {}), ("bert", {"is_decoder": True})])
def test_other_types_are_refused(kind, settings, tiny_encoder, tmp_path):
    name = of_type(kind, tiny_encoder, tmp_path / kind, **settings)
    with pytest.raises(InputError, match=f"this one is {kind}.* frozen"):
        Encoder.named(name, [1], tuned=0.5)


def test_rows_may_share_a_passage_and_span_two(tiny_encoder):
    encoder = Encoder.named(tiny_encoder, [2 / 3], tuned=1)
    passages = [["so", "it", "is"], ["as", "it", "was"]]
    members = np.array([[1, 0, 0, 0, 0, 0], [0, 1, 1, 0, 0, 0], [0, 0, 1, 1, 0, 0]], np.float32)
    vectors = SpanVectors(encoder, Spans(passages, sparse.csr_array(members)))
    words = np.vstack(list(encoder.words(passages)))[:, 0]
    found = vectors(vectors.rows).detach().numpy()
    np.testing.assert_allclose(found, unit(members @ words), atol=HALF_PRECISION)
    assert vectors.by_chunk(vectors.rows) == [[0, 1, 2]]


def test_the_frozen_layers_run_once(tiny_encoder, monkeypatch):
    encoder, texts = Encoder.named(tiny_encoder, [1], tuned=0.5), ["read once", "only once"]
    encoder.texts(texts)
    monkeypatch.delattr(Network, "states")
    vectors = SpanVectors(encoder, Spans.of_texts(texts))
    assert vectors(vectors.rows).shape == (2, 32)


@pytest.mark.parametrize("name", ["2.query.bias", "7.query.weight"])
def test_tensors_that_do_not_fit_are_refused(tiny_encoder, name):
    changes = Changes.of({name: np.zeros((32, 32))})
    with pytest.raises(InputError, match="does not fit"):
        replace(Encoder.named(tiny_encoder, [1]), changes=changes).texts(["a"])
