"""Whatever is in a model file, loading gives a working model or the product's own error."""

import io
import json
import os
import pickle
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from crfrank import CRFRanker, GreedyRanker, InputError, Instances, OneVsAll, RandomSet, load
from crfrank.models.saving.archive import FORMAT_VERSION, write_model

X = Instances(
    np.array([[1, 0, 0.5], [0, 1, 2], [1, 1, 3]] * 12), ["f", "g", "h"], ["a b", "b", "c a"] * 12
)
Y = [["A.x", "B"], ["A.y"], ["A"]] * 12
MODELS = {
    "crf": CRFRanker(degree=2, tune="dice"),
    "open crf": CRFRanker(combinations=2, inner_labels="below", taxonomy=["A.x", "A.y", "B"]),
    "greedy": GreedyRanker(),
    "one-vs-all": OneVsAll(),
    "random": RandomSet(),
}
ODD_VALUES = [None, True, -1, 0, 3, 10**12, 10**400, 0.5, np.nan, np.inf, "", "B", [], [[]], {}]


@pytest.fixture
def saved(tmp_path):
    GreedyRanker().fit(X, Y).save(tmp_path / "model")
    return tmp_path / "model"


def variations(value):
    """Copies of a state, each with one thing changed."""
    yield from ODD_VALUES
    if isinstance(value, dict):
        for key, item in value.items():
            yield {other: value[other] for other in value.keys() - {key}}
            yield from (value | {key: changed} for changed in variations(item))
    elif isinstance(value, list | tuple) and value:
        yield from (value[1:], value * 2, value[::-1])
        yield from ([*value[:-1], changed] for changed in variations(value[-1]))
    elif isinstance(value, np.ndarray):
        yield from (value[1:], value[None], value[::-1], value.astype(np.int8), -value, value * 0)
        yield np.asfortranarray(value)
        whole = value.dtype.kind in "iu"
        for odd in (-1, 2**31 - 1) if whole else (np.nan, np.inf, np.finfo(value.dtype).max):
            yield np.full(value.shape, odd).astype(value.dtype)


def use(model):
    for labels, probability, marginals, ranked in model.predict_rows(X[:3], top=2):
        assert set(labels) <= set(model.label_names_)
        chances = [probability or 0, *marginals.values(), *(chance for _, chance in ranked)]
        assert all(0 <= chance <= 1 for chance in chances)
    model.predict(X[:3])
    if hasattr(model, "weight_table"):
        table = model.weight_table()
        assert table.weights.shape == (len(table.features), len(table.columns))


def works(path):
    try:
        use(load(path))
    except InputError:
        return False
    finally:
        path.unlink()  # writing over a file would wait for the disk
    return True


def rewrite(path, change, compression=zipfile.ZIP_STORED):
    """Change the members, and give them right checksums."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    path.unlink()
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in (members | change(members)).items():
            archive.writestr(name, content)


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_every_part_of_the_state_is_checked(model, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    state = model.fit(X, Y).to_state()
    # What estimators share is varied for one of them.
    parts = state if model is MODELS["crf"] else {"model": state["model"]}
    outcomes = set()
    for changed in variations(parts):
        if isinstance(changed, dict):
            write_model(tmp_path / "model", model.kind, state | changed)
            outcomes.add(works(tmp_path / "model"))
    assert outcomes == {True, False}


def test_a_changed_byte_is_noticed_or_harmless(saved):
    content, expected = saved.read_bytes(), load(saved).to_state()
    random = np.random.default_rng(0)
    for place in random.integers(len(content), size=600):
        changed = bytearray(content)
        changed[place] ^= random.integers(1, 256)
        saved.write_bytes(changed)
        with suppress(InputError):
            np.testing.assert_equal(load(saved).to_state(), expected)
        saved.unlink()


def test_a_damaged_array_header_with_a_right_checksum(saved):
    content, random = saved.read_bytes(), np.random.default_rng(0)

    def change(members):
        array = bytearray(members["0.npy"])
        array[random.integers(70)] = random.choice(list(b"(){}'\",:9-\n\\\0OUV"))
        return {"0.npy": array}

    outcomes = []
    for _ in range(300):
        saved.write_bytes(content)
        rewrite(saved, change)
        outcomes.append(works(saved))
    assert np.mean(outcomes) < 0.2


def test_a_cut_or_foreign_file_is_named(saved):
    content, other = saved.read_bytes(), io.BytesIO()
    np.savez(other, weights=np.ones(3))
    cuts = [content[:length] for length in range(0, len(content), 97)]
    for bad in [*cuts, content[:-1], b"hello", other.getvalue(), pickle.dumps(CRFRanker())]:
        saved.write_bytes(bad)
        with pytest.raises(InputError, match="damaged, or not a crfrank model") as error:
            load(saved)
        assert str(error.value).startswith(str(saved))


def test_a_newer_format_asks_for_an_upgrade(saved):
    rewrite(saved, lambda _: {"model.json": json.dumps({"format": FORMAT_VERSION + 1})})
    with pytest.raises(InputError, match=f"format {FORMAT_VERSION + 1}.*upgrade"):
        load(saved)


def test_a_pickled_array_is_never_unpickled(saved):
    class Witness:
        def __reduce__(self):
            return Path.touch, (saved.with_name("unpickled"),)

    array = io.BytesIO()
    np.save(array, np.array([Witness()]))
    rewrite(saved, lambda _: {"0.npy": array.getvalue()})
    assert not works(saved) and not saved.with_name("unpickled").exists()


@pytest.mark.parametrize(
    ("manifest", "compression"),
    [
        (None, zipfile.ZIP_DEFLATED),
        ("[" * 100_000, zipfile.ZIP_STORED),
        (json.dumps({"format": 2, "state": [{"$array": 0}] * 2}), zipfile.ZIP_STORED),
    ],
    ids=["compressed", "deep", "one array twice"],
)
def test_a_small_file_cannot_take_much_memory(saved, manifest, compression):
    rewrite(saved, lambda _: {"model.json": manifest} if manifest else {}, compression)
    with pytest.raises(InputError, match="damaged"):
        load(saved)


@pytest.mark.parametrize("trouble", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_an_interrupted_save_leaves_the_earlier_model(saved, trouble, monkeypatch):
    def save_half(member, array, **_):
        member.write(array.tobytes()[::2])
        raise trouble

    earlier = saved.read_bytes()
    monkeypatch.setattr(np, "save", save_half)
    with pytest.raises(type(trouble)):
        OneVsAll().fit(X, Y).save(saved)
    assert saved.read_bytes() == earlier and list(saved.parent.iterdir()) == [saved]


def test_saving_what_was_loaded_gives_the_same_file(ranker, tmp_path):
    first, second = tmp_path / "größe" / "modell", tmp_path / "again"
    rows, labels = [["während"], ["daß"]], [["Zeit→"], ["Begründung"]]
    model = ranker().fit(rows, labels)
    model.save(first)
    loaded = load(first)
    loaded.save(second)
    assert first.read_bytes() == second.read_bytes()
    assert loaded.get_params() == model.get_params()
    assert loaded.predict_rows(rows, top=2) == model.predict_rows(rows, top=2)
