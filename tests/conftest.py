import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import settings

from crfrank.cli import main
from crfrank.features.text.terms import TextSettings
from crfrank.features.vectoriser import Vectoriser

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


class Run(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def run(capsys):
    """Run a command in this process."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Run(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def corpora():
    if not os.environ.get("CRFRANK_CORPORA"):
        pytest.skip("set CRFRANK_CORPORA to the folder of public corpora")
    return Path(os.environ["CRFRANK_CORPORA"])


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """The folder of an untrained BERT that reads letters, 40 at a time. Its cache is temporary."""
    reason = "needs the encoder extra"
    torch = pytest.importorskip("torch", reason=reason)
    transformers = pytest.importorskip("transformers", reason=reason)
    folder = tmp_path_factory.mktemp("encoder")
    letters = "abcdefghijklmnopqrstuvwxyzäöüß.,[]"
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{c}" for c in letters)]
    vocabulary = {piece: number for number, piece in enumerate(pieces)}
    transformers.BertTokenizer(vocab=vocabulary, strip_accents=False).save_pretrained(folder)
    torch.manual_seed(0)
    config = transformers.BertConfig(
        vocab_size=len(pieces),
        hidden_size=32,
        num_hidden_layers=3,
        num_attention_heads=2,
        intermediate_size=32,
        max_position_embeddings=44,
        initializer_range=0.1,
    )
    transformers.BertModel(config).save_pretrained(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CRFRANK_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield str(folder)


@pytest.fixture
def no_ngrams(monkeypatch):
    """Leaves the letters of a word to the encoder."""
    monkeypatch.setattr(Vectoriser, "_text_settings", TextSettings(ngram_lengths=()))


@pytest.fixture(scope="session")
def noisy():
    """Rows of flags, and sets of one to three labels that follow them loosely."""
    random = np.random.default_rng(0)
    X = (random.random((240, 30)) < 0.2).astype(float)
    scores = X @ random.normal(size=(30, 3, 2)).reshape(30, 6) + random.normal(size=(240, 6)) / 2
    return X, [
        [
            f"{'ABC'[coarse]}.{'xy'[pair.argmax()]}"
            for coarse, pair in enumerate(row.reshape(3, 2))
            if pair.max() >= min(row.max(), 1.5)
        ]
        for row in scores
    ]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """With CRFRANK_NO_SKIPS set, as in CI, a test that skips has failed."""
    report = yield
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CRFRANK_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"{item.nodeid} skipped: {report.longrepr[2]}"
    return report
