import json
import os
import pickle
import re
import signal
from pathlib import Path

import numpy as np
import pytest

from crfrank import CRFRanker, InputError, Notice
from crfrank.cluster import shards as shards_module
from crfrank.cluster import training
from crfrank.cluster.shards import read_shards
from crfrank.cluster.training import fit_on_shards
from crfrank.formats.read import read_dataset

SETS = [["A.x"], ["A.y", "B"], ["B"], [], ["A.x", "B"]]


def rows(count, seed):
    """Text, cues, and a measurement that differs from file to file and is sometimes missing."""
    random = np.random.default_rng(seed)
    for _ in range(count):
        kind, *noise = random.integers(len(SETS), size=4).tolist()
        size = random.normal(10 * seed + kind, 3) if random.random() < 0.9 else None
        yield {
            "labels": SETS[kind if random.random() < 0.8 else noise[0]],
            "features": {f"cue={kind // 2}": 1, f"only{seed}={noise[1]}": 1, "size": size},
            "text": f"w{kind} w{noise[2]} rare{random.integers(40)} end",
        }


def write(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


@pytest.fixture
def files(tmp_path):
    return [write(tmp_path / f"{seed}.jsonl", rows(n, seed)) for seed, n in enumerate([90, 7, 150])]


@pytest.fixture
def whole(files, tmp_path):
    path = tmp_path / "whole.jsonl"
    path.write_text("".join(file.read_text() for file in files))
    return read_dataset(path)


def assert_same(model, whole, **settings):
    alone = CRFRanker(**settings).fit(whole.instances, whole.gold)
    assert model.weight_table().features == alone.weight_table().features
    assert model.objective_ == pytest.approx(alone.objective_, rel=1e-4)
    ours, theirs = (each.predict_proba(whole.instances) for each in (model, alone))
    assert np.abs(ours - theirs).max() < 0.01
    ours, theirs = (
        [row.familiarity for row in each.predict_rows(whole)] for each in (model, alone)
    )
    assert ours == pytest.approx(theirs, abs=0.02)


@pytest.mark.parametrize("settings", [{}, {"degree": 2}, {"l1": 0.1}, {"select": {"only0": 2}}])
def test_shards_give_the_model_of_one_machine(cluster, files, whole, settings):
    settings = {"tol": 1e-7, **settings}
    model = fit_on_shards(CRFRanker(**settings), read_shards(cluster, files))
    assert type(model) is CRFRanker
    assert_same(model, whole, **settings)


def test_tuning_on_workers_chooses_what_one_machine_does(cluster, whole):
    model = fit_on_shards(CRFRanker(tune="dice"), read_shards(cluster, [whole.source]))
    alone = CRFRanker(tune="dice").fit(whole.instances, whole.gold)
    assert (model.l1_, model.decode_) == (alone.l1_, alone.decode_)
    # A task starts its fit afresh, and so stops at a slightly different point. Where two
    # penalties are a row apart in their scores, that can decide between them.
    assert model.l2_ / alone.l2_ in (pytest.approx(0.4), 1, pytest.approx(2.5))
    ours, theirs = (each.predict_proba(whole) for each in (model, alone))
    assert np.abs(ours - theirs).mean() < 0.02
    assert model.score(whole) == pytest.approx(alone.score(whole), abs=0.02)


@pytest.mark.parametrize("settings", [{"kernel": "rbf"}, {"risk": 0.05}])
def test_a_kernel_and_a_risk_are_refused(cluster, files, settings):
    with pytest.raises(InputError, match="on one machine, so it cannot train on shards"):
        fit_on_shards(CRFRanker(**settings), read_shards(cluster, files))


def test_each_penalty_is_a_task_and_cuts_come_back(cluster, whole, monkeypatch):
    spread, sizes = cluster.spread, []

    def counting(held, function, tasks):
        sizes.append(len(tasks))
        return spread(held, function, tasks)

    monkeypatch.setattr(cluster, "spread", counting)
    model = fit_on_shards(CRFRanker(tune="macro_f1"), read_shards(cluster, [whole.source]))
    assert sizes[1] == 2
    assert all(0 < cut < 1 for cut in model.cuts_.values())


def test_one_file_is_cut_into_a_shard_for_each_worker(cluster, whole):
    shards = read_shards(cluster, [whole.source])
    assert (
        len({worker for at in cluster.client.who_has(shards.held).values() for worker in at}) == 2
    )
    assert_same(fit_on_shards(CRFRanker(tol=1e-7), shards), whole, tol=1e-7)


def test_a_worker_killed_mid_fit_changes_nothing(cluster, files, monkeypatch):
    undisturbed = fit_on_shards(CRFRanker(), read_shards(cluster, files))
    ask_each, calls = cluster.ask_each, []

    def kill_at_the_fifth_step(held, function, *arguments):
        if function is training._Shard.evaluate:
            calls.append(None)
            if len(calls) == 5:
                holder = cluster.client.who_has(held)[held[0].key][0]
                os.kill(cluster.client.run(os.getpid)[holder], signal.SIGKILL)
        return ask_each(held, function, *arguments)

    monkeypatch.setattr(cluster, "ask_each", kill_at_the_fifth_step)
    model = fit_on_shards(CRFRanker(), read_shards(cluster, files))
    assert len(calls) > 5
    assert np.array_equal(model.weight_table().weights, undisturbed.weight_table().weights)


def test_what_the_client_receives_does_not_grow_with_the_rows(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(shards_module, "whole_table", None)  # here, not on the workers
    gather, sizes = cluster.client.gather, []

    def measured(futures, **options):
        results = gather(futures, **options)
        sizes.append(len(pickle.dumps(results)))
        return results

    monkeypatch.setattr(cluster.client, "gather", measured)
    largest = []
    for count in (6000, 18000):
        sizes.clear()
        file = write(tmp_path / f"{count}.jsonl", rows(count, 0))
        fit_on_shards(CRFRanker(tol=1e-2), read_shards(cluster, [file]))
        largest.append(max(sizes))
    assert largest[1] < 1.1 * largest[0] < file.stat().st_size / 10


def test_files_agree_on_spellings_and_on_what_columns_hold(cluster, tmp_path):
    first, second = tmp_path / "a.csv", tmp_path / "b.csv"
    first.write_text("room,labels\n" + "2b,Login\n1,Billing\n" * 10)
    second.write_text("room,labels\n" + "1,billing\n3,login\n" * 2)
    with pytest.warns(Notice, match="reading '[a-z]+' as"):
        model = fit_on_shards(CRFRanker(), read_shards(cluster, [first, second]))
    assert list(model.classes_) == ["Billing", "Login"]
    assert sorted(model.weight_table().features) == ["room=1", "room=2b", "room=3"]


def test_shards_split_tags_as_the_joined_files_do(cluster, tmp_path):
    files = [Path(__file__).parents[1] / "formats" / "cases" / f"shard-{n}.csv" for n in "ab"]
    (tmp_path / "joined.csv").write_text("".join(file.read_text() for file in files))
    outline, joined = read_shards(cluster, files).outline, read_dataset(tmp_path / "joined.csv")
    assert set(outline.gold) == set(joined.gold) and outline.schema == joined.schema
    assert joined.schema.labels == ["Billing", "Clothing, Shoes", "Login"]


def test_the_manuals_example_runs(local, files, monkeypatch):
    page = Path(__file__).parents[2] / "docs" / "scaling.md"
    monkeypatch.chdir(files[0].parent)
    files[0].rename("a.jsonl"), files[1].rename("b.jsonl")
    variables = {"__name__": "__main__"}
    exec(re.search(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)[1], variables)
    assert list(variables["model"].classes_) == ["A.x", "A.y", "B"]


def test_bad_files_are_named(cluster, files):
    with pytest.raises(InputError, match="pipe"):
        read_shards(cluster, ["-"])
    write(files[1], [{"labels": ["B"], "features": ["cue=1"]}])
    with pytest.raises(InputError, match=r"1\.jsonl: only one .* has text"):
        read_shards(cluster, files)
    files[1].write_text(files[0].read_text() + "{broken\n")
    with pytest.raises(InputError, match=r"1\.jsonl:91"):
        read_shards(cluster, files)


def test_files_that_contradict_each_other_are_reported(cluster, tmp_path):
    def file(name, *labels):
        records = ({"id": n, "text": f"text {n}", "labels": own} for n, own in enumerate(labels))
        return write(tmp_path / name, records)

    first = file("a.jsonl", ["A", "B"], ["A"], ["B"])
    with pytest.warns(Notice, match=r"contradict each other on 1 of their rows, as .*a.jsonl and"):
        read_shards(cluster, [first, file("b.jsonl", ["B", "A"], ["B"])])
