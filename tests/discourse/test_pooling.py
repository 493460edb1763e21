import numpy as np

from crfrank.discourse import pooling
from crfrank.discourse.text.document import Document, join_words
from crfrank.encoder.vectors import Encoder, unit


def document(words):
    text, spans = join_words(words)
    return Document("d", text, words, spans, [0])


def test_pools_span_passages_and_documents(tiny_encoder, monkeypatch):
    monkeypatch.setattr(pooling, "PASSAGE_WORDS", 16)
    encoder = Encoder.named(tiny_encoder, [2 / 3, 1])
    words = list("abcdefghijklmnopqrst")
    long, short = document(words), document(["x", "y"])
    first, second, other = encoder.words([words[:16], words[14:], ["x", "y"]])

    pools = [(long, (3, 15, 19)), (short, (1,)), (long, ()), (long, (14,))]
    expected = [first[3] + second[1] + second[5], other[1], 0 * other[1], first[14]]
    np.testing.assert_allclose(pooling.pooled(encoder, pools), unit(np.array(expected)), atol=1e-6)
    assert pooling.pooled(encoder, []).shape == (0, 2, 32)
