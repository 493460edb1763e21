import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from zipfile import ZipFile

import numpy as np
import pytest
from scipy import sparse

from crfrank import CRFRanker, Notice, load
from crfrank.discourse.features.vectors import Pool, Recipe
from crfrank.discourse.senses.features.catalogue import SenseFeatures
from crfrank.discourse.senses.model import SenseModel
from crfrank.discourse.text.document import Relation
from crfrank.discourse.training import new_tagger
from crfrank.encoder.network import Network
from crfrank.encoder.vectors import Spans
from crfrank.errors import InputError
from crfrank.runtime.cache import cache_file
from tests.discourse.samples import plain

torch = pytest.importorskip("torch", reason="needs the encoder extra")

from crfrank.encoder import training  # noqa: E402
from crfrank.models.fine_tuning import heads  # noqa: E402
from crfrank.models.fine_tuning import training as fine_tuning  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:sense features that are off")


@pytest.fixture(autouse=True)
def _quick(monkeypatch, no_ngrams):
    """An untrained encoder needs larger steps. It is too small to gain from threads."""
    schedule = training.Schedule(rate=5e-3, head_rate=2e-2, epochs=1, fewest_steps=24)
    monkeypatch.setattr(training, "SCHEDULE", schedule)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def needles(count, seed):
    """One letter in a word that never recurs decides. The mean of all letters blurs it."""
    random, texts, labels = np.random.default_rng(seed), [], []
    for letter, own in [("x", ["A"]), ("y", ["A", "B"]), ("z", ["C"])] * (count // 3):
        letters = random.choice(list("abcdefghijklmnopqrstuvw"), 9).tolist()
        letters.insert(random.integers(6, 9), letter)
        texts.append("".join(letters))
        labels.append(own)
    return texts, labels


def documents(count, seed):
    """The same words, after two connectives."""
    forms = ["as", "so"] * count
    return [
        replace(plain(f"{form} {text} ."), relations=[Relation((0,), tuple(senses))])
        for form, text, senses in zip(forms, *needles(count, seed), strict=False)
    ]


def log_loss(rankings, gold):
    chances = [{frozenset(s): p for s, p in ranking} for ranking in rankings]
    return -np.mean([np.log(own[frozenset(s)]) for own, s in zip(chances, gold, strict=True)])


@pytest.fixture
def held_out(monkeypatch):
    """Makes every fit one on all rows, so that the checks see the very model that is saved."""
    rows, choose, fitted = [], fine_tuning._held_out, heads._TaskHead._fitted

    def on_all_rows(head, matrix, _):
        return fitted(head, matrix, np.arange(matrix.shape[0]))

    monkeypatch.setattr(heads._TaskHead, "_fitted", on_all_rows)
    monkeypatch.setattr(fine_tuning, "_held_out", lambda *a: rows.extend(choose(*a)) or choose(*a))
    return rows


def test_it_learns_what_frozen_vectors_blur(tiny_encoder, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "SCHEDULE", training.SCHEDULE._replace(epochs=3))
    rows, test = needles(600, 0), needles(150, 1)
    frozen = CRFRanker(encoder=tiny_encoder).fit(*rows)
    before, seed = frozen.predict_proba(test[0]), torch.get_rng_state()
    model = CRFRanker(encoder=tiny_encoder, fine_tune=True).fit(*rows)
    assert 1 - model.score(*test) < (1 - frozen.score(*test)) / 2
    assert torch.equal(torch.get_rng_state(), seed)
    uncached = [f"{text} \u200b" for text in test[0]]  # the tokenizer drops that character
    np.testing.assert_allclose(frozen.predict_proba(uncached), before, atol=1e-3)

    model.save(tmp_path / "model")
    copy = shutil.copytree(tiny_encoder, tmp_path / "copy")
    loaded = load(tmp_path / "model", encoder=str(copy))
    np.testing.assert_array_equal(loaded.predict_proba(test[0]), model.predict_proba(test[0]))


@pytest.mark.filterwarnings("ignore:fine-tuning did not help")
@pytest.mark.parametrize("helps", [True, False])
def test_the_text_model_predicts_as_it_was_trained(tiny_encoder, held_out, monkeypatch, helps):
    schedule = training.SCHEDULE._replace(**{"epochs": 3} if helps else {"rate": 0})
    monkeypatch.setattr(training, "SCHEDULE", schedule)
    texts, labels = needles(600, 0)
    texts = [f"{text} {'ab'[n % 7 > 2]}" for n, text in enumerate(texts)]
    model = CRFRanker(encoder=tiny_encoder, fine_tune=True, tol=1e-8).fit(texts, labels)
    found = log_loss(model.rank([texts[n] for n in held_out], 8), [labels[n] for n in held_out])
    assert found == pytest.approx(min(model.held_out_losses_), rel=0.05, abs=1e-6)
    assert (found < model.held_out_losses_[0] / 2) == helps


@pytest.mark.parametrize("forms", [(), ("as",)])
def test_the_sense_model_predicts_as_it_was_trained(tiny_encoder, held_out, forms):
    corpus = documents(240, 0)
    recipe = Recipe((1,), (Pool("connective", 0.3, 16, 4),), forms=forms, tuned=2 / 3)
    model = SenseModel(SenseFeatures(["connective"]), None, (), tiny_encoder, recipe)
    frozen, tuned = replace(model).fit(corpus), replace(model, fine_tune=True).fit(corpus)
    losses, tuned = tuned.ranker.held_out_losses_, SenseModel.from_state(tuned.to_state())

    def rankings(model, rows):
        return [d.relations[0].ranked for d in model.predict([corpus[n] for n in rows], top=8)]

    gold = [corpus[row].relations[0].senses for row in held_out]
    assert log_loss(rankings(frozen, held_out), gold) == pytest.approx(losses[0], abs=5e-3)
    assert log_loss(rankings(tuned, held_out), gold) == pytest.approx(min(losses), abs=5e-3)
    assert min(losses) < losses[0] - 0.05
    if forms:  # the other connective has no vector
        alone = replace(model, encoder=None).fit(corpus)
        assert dict(*rankings(tuned, [1])) == pytest.approx(dict(*rankings(alone, [1])), abs=0.01)


def test_an_interrupted_fit_resumes_to_the_same_model(tiny_encoder, monkeypatch):
    rows, model = needles(300, 0), CRFRanker(encoder=tiny_encoder, fine_tune=True)
    whole = model.fit(*rows).held_out_losses_, model.predict_proba(rows[0])
    taken, step = [], training.Training._step

    def interrupted_once(self):
        taken.append(self.done)
        if len(taken) == 7:
            raise KeyboardInterrupt
        step(self)

    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(training.Training, "_step", interrupted_once)
    entries = cache_entries()
    with pytest.raises(KeyboardInterrupt):
        model.fit(*rows)
    with pytest.warns(Notice, match="resumes at step 6"):
        model.fit(*rows)
    assert taken[:9] == [0, 1, 2, 3, 4, 5, 6, 6, 7]
    assert model.held_out_losses_ == whole[0]
    np.testing.assert_array_equal(model.predict_proba(rows[0]), whole[1])
    assert cache_entries() == entries


def cache_entries():
    with closing(sqlite3.connect(cache_file())) as database:
        return database.execute("SELECT count(*) FROM entries").fetchone()


def test_training_that_harms_changes_nothing(tiny_encoder, monkeypatch):
    monkeypatch.setattr(training, "SCHEDULE", training.SCHEDULE._replace(rate=10, head_rate=100))
    with pytest.warns(Notice, match="did not help"):
        model = CRFRanker(encoder=tiny_encoder, fine_tune=True).fit(*needles(60, 0))
    assert model.scorer_.vectoriser.vectors.encoder.changes is None


def test_training_stops_when_the_checks_get_worse(tiny_encoder, monkeypatch):
    losses = iter([0.5, 0.1, 0.2, np.nan, 0.0])
    monkeypatch.setattr(heads.Heads, "held_out_loss", lambda _, __, rows: next(losses) * len(rows))
    model = CRFRanker(encoder=tiny_encoder, fine_tune=True).fit(*needles(60, 0))
    assert model.held_out_losses_[1:] == pytest.approx([0.1, 0.2, np.inf])


@pytest.mark.filterwarnings("ignore:fine-tuning did not help")
def test_awkward_rows_and_other_settings(tiny_encoder):
    texts, labels = needles(45, 0)
    texts[:2], labels[2], labels[3] = ["", "long " * 200], {"A": True}, ["rare"]
    model = CRFRanker(encoder=tiny_encoder, fine_tune=True, tune="equal")
    model.fit(texts, labels, sample_weight=np.arange(45) % 9 != 8, groups=np.arange(45) // 4)
    assert np.isfinite(model.held_out_losses_).all()
    assert np.isfinite(model.predict_proba(texts)).all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"encoder": None}, "needs an `encoder=`"),
        ({"kernel": "rbf"}, "exclude each other"),
        ({"precision": 0.9}, "exclude each other"),
        ({}, "at least 20 rows with words, but there are 9"),
    ],
)
def test_what_cannot_be_fine_tuned_is_refused(tiny_encoder, settings, message):
    with pytest.raises(InputError, match=message):
        CRFRanker(encoder=tiny_encoder, fine_tune=True).set_params(**settings).fit(*needles(9, 0))


def uses(count, seed):
    """Parsed documents in which "as" is no connective before a word with a z."""
    parse = {"upos": ["X"] * 3, "heads": [-1, 0, 0], "deprels": ["root", "dep", "dep"]}
    return [
        replace(d, name=str(n), relations=[] if "z" in d.text else d.relations, **parse)
        for n, d in enumerate(documents(count, seed))
    ]


@pytest.mark.parametrize("per_group", [False, True])
def test_a_tagger_s_rankers_share_one_encoder(
    tiny_encoder, held_out, per_group, tmp_path, monkeypatch
):
    monkeypatch.setattr(training, "SCHEDULE", training.SCHEDULE._replace(epochs=4))
    corpus = uses(300, 0)
    options = {"lexicon": "none", "encoder": tiny_encoder, "per_group": per_group}
    tagger = replace(new_tagger(corpus, **options, fine_tune=True), parser="none").fit(corpus)
    losses = tagger.pipelines[0].senses.ranker.held_out_losses_
    assert min(losses) < losses[0] - 0.02

    # The saved model has the loss of the best check, over both tasks of both pipelines.
    tagger.save(tmp_path / "model")
    tagger, rows = load(tmp_path / "model"), []
    for pipeline in tagger.pipelines:
        read = list(map(pipeline.syntax.restricted, corpus))
        for document, [candidate] in zip(read, pipeline.identifier.score(read), strict=True):
            rows.append(candidate.probability if document.relations else 1 - candidate.probability)
        for gold, found in zip(read, pipeline.senses.predict(read, top=8), strict=True):
            rows += [dict(r.ranked)[gold.relations[0].senses] for r in found.relations]
    assert len(tagger.pipelines) == 2
    assert -np.log(np.take(rows, held_out)).mean() == pytest.approx(min(losses), abs=5e-3)

    # One pass serves both tasks, and the file holds the changes once, also when saved again.
    passes, run = [], Network._run
    monkeypatch.setattr(Network, "_run", lambda *given: passes.append(1) or run(*given))
    assert tagger.tag_text(f"as abcdefgx{'hi'[per_group]}i .").relations[0].senses == ("A",)
    assert len(passes) == 1
    tagger.save(tmp_path / "again")
    with ZipFile(tmp_path / "again") as file:
        assert file.read("model.json").count(b'"1.query.weight"') == 1


def test_a_passage_that_two_tasks_read_is_kept_once():
    first = Spans([["a", "b"], ["c"]], sparse.csr_array([[0.0, 1, 0], [0, 0, 1]]))
    second = Spans([["d"], ("a", "b")], sparse.csr_array([[1.0, 1, 0]]))
    passages, members = Spans.stacked([first, second])
    assert passages == [("a", "b"), ("c",), ("d",)]
    assert members.toarray().tolist() == [[0, 1, 0, 0], [0, 0, 1, 0], [1, 0, 0, 1]]


def test_what_a_tagger_cannot_fine_tune_is_refused(tiny_encoder):
    options = {"lexicon": "none", "encoder": tiny_encoder, "fine_tune": True}
    forest = {"learner": "random-forest"}
    assert new_tagger(documents(3, 0), **options | forest).senses.fine_tune
    for refused in [{"encoder": None}, forest | {"senses": False}, {"learner": "joint"}]:
        with pytest.raises(InputError, match="fine_tune=True"):
            new_tagger(documents(3, 0), **options | refused)
    with pytest.raises(InputError, match="scale=False"):
        SenseModel(ranker=CRFRanker(), encoder=tiny_encoder, fine_tune=True).fit(documents(3, 0))


def test_the_command_fine_tunes(tiny_encoder, tmp_path, run):
    rows = (json.dumps({"text": t, "labels": y}) for t, y in zip(*needles(150, 0), strict=True))
    (data := tmp_path / "data.jsonl").write_text("\n".join(rows))
    train = "train", data, "--fine-tune", "-o", tmp_path / "model"
    assert "--fine-tune needs an --encoder" in run(*train).err
    assert not run(*train, "--encoder", tiny_encoder).status
    assert load(tmp_path / "model").scorer_.vectoriser.vectors.encoder.changes


def test_the_tagger_s_command_fine_tunes(tiny_encoder, tmp_path, run, monkeypatch):
    monkeypatch.setattr(training, "SCHEDULE", training.SCHEDULE._replace(epochs=6))
    rows = (f"as,{'; '.join(y)},it is as {t} ." for t, y in zip(*needles(240, 0), strict=True))
    (data := tmp_path / "uses.csv").write_text("\n".join(["connective,senses,sentence", *rows]))
    options = "--parser", "none", "--lexicon", "none", "--encoder", tiny_encoder, "--fine-tune"
    assert not run("connectives", "train", data, *options, "-o", tmp_path / "model").status
    tagger = load(tmp_path / "model")
    assert tagger.senses.vectors.encoder.changes
    assert tagger.identifier.vectors.encoder.changes is None
    [relation] = tagger.tag_text("it is as abcdefgzhi .").relations
    assert relation.senses == ("C",)
