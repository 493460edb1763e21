import json
import shutil
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crfrank.encoder.network import JOINER, Network
from crfrank.encoder.source import locate
from crfrank.encoder.vectors import Encoder, unit
from crfrank.encoder.windows import windows
from crfrank.errors import InputError, Notice
from crfrank.runtime import cache

HALF_PRECISION = 1e-3
WORDS = ["als", "es", "früh", "taute", "."]


@pytest.fixture(autouse=True)
def empty_cache(tiny_encoder, tmp_path, monkeypatch):
    monkeypatch.setenv("CRFRANK_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def encoder(tiny_encoder):
    return Encoder.named(tiny_encoder, [1 / 3, 2 / 3])


@pytest.fixture
def copy(tiny_encoder, tmp_path):
    return Path(shutil.copytree(tiny_encoder, tmp_path / "copy"))


def plainly(folder, words, layer, **options):
    """Word vectors as the transformers manual gets them: one passage, all layers, no padding."""
    from transformers import AutoModel, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(folder, **options)
    inputs = tokenizer(words, is_split_into_words=True, return_tensors="pt")
    states = AutoModel.from_pretrained(folder)(**inputs, output_hidden_states=True).hidden_states
    owners, state = np.array(inputs.word_ids()), states[layer][0].detach().numpy()
    return unit(np.array([state[owners == word].mean(0) for word in range(len(words))]))


@pytest.mark.parametrize("depths", [[0], [1 / 3, 2 / 3], [2 / 3, 1]])
def test_batched_vectors_are_those_of_a_plain_run(tiny_encoder, depths):
    encoder = Encoder.named(tiny_encoder, depths)
    passages = [WORDS[:1], WORDS, WORDS[2:], WORDS]
    for words, vectors in zip(passages, encoder.words(passages), strict=True):
        for place, layer in enumerate(encoder.layers):
            expected = plainly(tiny_encoder, words, layer)
            np.testing.assert_allclose(vectors[:, place], expected, atol=HALF_PRECISION)


def test_joined_words_are_read_as_one_and_a_shared_subword_is_the_first_s():
    encoder = Encoder.named("sentence-transformers/all-MiniLM-L6-v2", [1])
    passages = ["say", "hello", "there"], ["say", "hel", f"{JOINER}lo", "there"]
    whole, cut = encoder.words(passages)
    np.testing.assert_allclose(cut[[0, 1, 3]], whole, atol=HALF_PRECISION)
    assert not cut[2].any()


def test_a_model_from_the_hub_tells_senses_apart():
    encoder = Encoder.named("sentence-transformers/all-MiniLM-L6-v2", [1])
    texts = ["I am so happy today", "What a joy!", "Tax is due in May"]
    happy, glad, tax = encoder.texts(texts)[:, 0]
    assert happy @ glad > happy @ tax + 0.2


def test_layers_above_the_wanted_ones_do_not_run(tiny_encoder):
    network, ran = Network(locate(tiny_encoder)), []
    for number, block in enumerate(network._blocks):
        block.register_forward_hook(lambda *_, number=number: ran.append(number))
    list(network.states(network.chunks([WORDS]), [1]))
    assert ran == [0]


@given(st.integers(0, 3000), st.integers(1, 600))
def test_windows_tile_their_input(length, size):
    found = list(windows(length, size))
    assert [place for window in found for place in window.kept] == list(range(length))
    for read, kept in found:
        assert len(read) <= size
        assert kept.start - read.start == min(kept.start, size // 16)
        assert kept.stop == length or read.stop - kept.stop == size // 16


def test_a_long_passage_is_read_in_windows(tiny_encoder, encoder):
    letters = list("abcdefghij" * 7)
    [vectors] = encoder.words([letters])
    first, second = plainly(tiny_encoder, letters[:40], 1), plainly(tiny_encoder, letters[36:], 1)
    expected = np.vstack([first[:38], second[2:]])
    np.testing.assert_allclose(vectors[:, 0], expected, atol=HALF_PRECISION)


def test_texts_keep_their_order_and_may_be_empty(encoder):
    texts = ["a longer text", "", "b", "\u200b"]
    vectors = encoder.texts(texts)
    alone = np.vstack([encoder.texts([text]) for text in texts])
    np.testing.assert_array_equal(vectors, alone)
    assert vectors.any(axis=(1, 2)).tolist() == [True, False, True, False]


def test_accents_and_spacing_do_not_matter(encoder):
    clean, saved = encoder.texts(["früh auf", normalize("NFD", " früh\r\n\xa0auf ")])
    np.testing.assert_array_equal(clean, saved)


def test_special_tokens_in_the_text_are_text(encoder):
    np.testing.assert_allclose(*encoder.texts(["a [SEP]", "a [ sep ]"]), atol=HALF_PRECISION)


def test_cached_layers_need_no_network(tiny_encoder, encoder, monkeypatch):
    [first] = encoder.words([WORDS])
    monkeypatch.delattr(Network, "states")
    [again] = Encoder.named(tiny_encoder, [2 / 3]).words([WORDS])
    np.testing.assert_array_equal(again[:, 0], first[:, 1])


def test_work_goes_on_without_a_cache(encoder):
    expected = encoder.texts(WORDS)
    cache.cache_file().write_text("damaged")
    with pytest.warns(Notice, match="cache could not be used"):
        np.testing.assert_array_equal(encoder.texts(WORDS), expected)


def test_xlnet_has_no_limit_on_positions(copy):
    from transformers import XLNetConfig, XLNetModel

    shape = {"d_model": 32, "n_layer": 3, "n_head": 2, "d_inner": 32, "initializer_range": 0.1}
    XLNetModel(XLNetConfig(vocab_size=80, **shape)).save_pretrained(copy)
    encoder, passages = Encoder.named(str(copy), [1 / 3, 2 / 3]), [WORDS, WORDS[:2]]
    for words, vectors in zip(passages, encoder.words(passages), strict=True):
        expected = plainly(copy, words, 2, model_input_names=["input_ids"])
        np.testing.assert_allclose(vectors[:, 1], expected, atol=HALF_PRECISION)


def test_an_encoder_without_room_for_a_word_is_refused(copy):
    from transformers import BertConfig, BertModel

    BertModel(BertConfig.from_pretrained(copy, max_position_embeddings=4)).save_pretrained(copy)
    with pytest.raises(InputError, match="reads only 4 positions"):
        Encoder.named(str(copy), [1]).texts(["a"])


def reconfigured(folder, without=(), **changes):
    settings = json.loads((folder / "config.json").read_text()) | changes
    kept = {key: value for key, value in settings.items() if key not in without}
    (folder / "config.json").write_text(json.dumps(kept))
    return Encoder.named(str(folder), [1])


def test_a_config_may_name_only_its_architecture(tiny_encoder, copy):
    [vectors] = reconfigured(copy, without=["model_type"]).words([WORDS])
    np.testing.assert_allclose(vectors[:, 0], plainly(tiny_encoder, WORDS, 3), atol=HALF_PRECISION)


def test_an_encoders_own_code_is_not_run(copy):
    (copy / "own.py").write_text(f"open({str(copy / 'ran')!r}, 'w')")
    classes = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    with pytest.raises(InputError, match="cannot be loaded"):
        reconfigured(copy, model_type="own", auto_map=classes).texts(["a"])
    assert not (copy / "ran").exists()


def test_missing_weights_are_not_made_up(copy):
    with pytest.raises(InputError, match=r"no weights for encoder\.layer\.3"):
        reconfigured(copy, num_hidden_layers=4).texts(["a"])


@pytest.mark.parametrize(
    ("lost", "cause"),
    [
        ("config.json", "no encoder"),
        ("model.safetensors", "no encoder"),
        ("tokenizer.json", "json"),
    ],
)
def test_an_incomplete_folder_is_refused(copy, lost, cause):
    (copy / lost).unlink()
    with pytest.raises(InputError, match=cause):
        Encoder.named(str(copy), [1]).texts(["a"])


def test_a_mistyped_folder_is_named(tmp_path):
    with pytest.raises(InputError, match="absent is not a folder"):
        Encoder.named(str(tmp_path / "absent"), [1])
