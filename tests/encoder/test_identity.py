import hashlib
import shutil
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest

import crfrank
from crfrank.encoder import identity
from crfrank.encoder.identity import fingerprint
from crfrank.encoder.source import locate
from crfrank.encoder.vectors import Encoder
from crfrank.errors import InputError

TEXTS, LABELS = ["gut so", "sehr gut", "ganz schlecht", "schlecht"], ["up", "up", "down", "down"]


@pytest.fixture
def copy(tiny_encoder, tmp_path):
    return Path(shutil.copytree(tiny_encoder, tmp_path / "copy"))


def restart():
    for remembered in locate, fingerprint, identity._file_fingerprint:
        remembered.cache_clear()


def change_one_weight(folder):
    from transformers import AutoModel

    model = AutoModel.from_pretrained(folder)
    model.encoder.layer[1].output.dense.weight.data[3, 5] += 1e-4
    model.save_pretrained(folder)
    restart()


@pytest.mark.parametrize("form", ["pickle", "shards", "head"])
def test_the_way_of_saving_does_not_matter(tiny_encoder, copy, form):
    import torch
    from transformers import AutoModel, AutoModelForMaskedLM

    model = (AutoModelForMaskedLM if form == "head" else AutoModel).from_pretrained(tiny_encoder)
    (copy / "model.safetensors").unlink()
    if form == "pickle":
        torch.save(model.state_dict(), copy / "pytorch_model.bin")
    else:
        model.save_pretrained(copy, max_shard_size="20KB" if form == "shards" else "1GB")
    assert fingerprint(locate(str(copy))) == fingerprint(locate(tiny_encoder))


def test_weights_are_hashed_again_only_when_they_change(copy, monkeypatch):
    state = Encoder.named(str(copy), [1]).to_state()
    restart()
    with monkeypatch.context() as patch:
        patch.delattr(identity, "tensors")
        assert Encoder.from_state(state).texts(["a"]).any()
    change_one_weight(copy)
    with pytest.raises(InputError, match="not the encoder that the model was trained with"):
        Encoder.from_state(state).texts(["a"])


def test_format_1_checks_the_files(copy):
    # A file this small was hashed whole.
    digest = hashlib.sha256((copy / "model.safetensors").read_bytes()).hexdigest()[:32]
    old = Encoder.from_state({"name": str(copy), "layers": [3], "width": 32, "fingerprint": digest})
    assert (old.texts(TEXTS) == Encoder.named(str(copy), [1]).texts(TEXTS)).all()
    change_one_weight(copy)
    with pytest.raises(InputError, match="not the encoder that the model was trained with"):
        old.texts(TEXTS)


def test_a_model_keeps_its_commit_when_the_hub_moves_on(tiny_encoder, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    repository, first, second = tmp_path / "models--some--bert", "a" * 40, "b" * 40
    for commit in first, second:
        shutil.copytree(tiny_encoder, repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(first)
    encoder = Encoder.named("some/bert", [1])
    assert encoder.name == f"some/bert@{first}"

    (repository / "refs/main").write_text(second)
    change_one_weight(repository / "snapshots" / second)
    assert Encoder.named("some/bert", [1]).fingerprint != encoder.fingerprint
    assert encoder.texts(["a"]).any()


def test_each_refusal_of_the_hub_has_its_own_message(tmp_path, monkeypatch):
    errors = pytest.importorskip("huggingface_hub.errors", reason="needs the encoder extra")
    http = sys.modules[errors.HfHubHTTPError.__bases__[0].__module__]
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    response = http.Response(401, request=http.Request("GET", "https://example.org"))
    for error, message in [
        (http.ProxyError("403 Forbidden"), "did not give it: 403 Forbidden"),
        (errors.GatedRepoError("401", response=response), "is gated: accept its terms"),
    ]:
        monkeypatch.setattr("huggingface_hub.snapshot_download", Mock(side_effect=error))
        with pytest.raises(InputError, match=message):
            locate("some/refused")


def test_a_snapshot_without_the_tokenizers_settings_is_completed(
    tiny_encoder, tmp_path, monkeypatch
):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    snapshot = tmp_path / "models--some--partial" / "snapshots" / ("a" * 40)
    shutil.copytree(tiny_encoder, snapshot, ignore=shutil.ignore_patterns("tokenizer_config.json"))

    def download(*_, **__):
        return shutil.copytree(tiny_encoder, snapshot, dirs_exist_ok=True)

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    assert (locate(f"some/partial@{'a' * 40}").folder / "tokenizer_config.json").is_file()


def test_predict_names_another_copy(tiny_encoder, copy, tmp_path, run):
    model, rows = tmp_path / "model", tmp_path / "rows.txt"
    crfrank.CRFRanker(encoder=str(copy)).fit(TEXTS, LABELS).save(model)
    rows.write_text("das ist gut\ndas ist schlecht\n")
    before = run("predict", model, rows)
    moved = copy.rename(tmp_path / "moved")
    restart()
    assert "--encoder names another copy" in run("predict", model, rows).err
    assert run("predict", model, rows, "--encoder", moved)[:2] == (0, before.out)
    change_one_weight(moved)
    with pytest.raises(InputError, match=r"not the encoder .* which is .*copy"):
        crfrank.load(model, encoder=moved)


def test_a_model_without_an_encoder_takes_no_copy(tiny_encoder, tmp_path):
    crfrank.CRFRanker().fit(TEXTS, LABELS).save(tmp_path / "model")
    with pytest.raises(InputError, match="trained without an encoder"):
        crfrank.load(tmp_path / "model", encoder=tiny_encoder)
