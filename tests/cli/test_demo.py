import sys


def test_the_demo_needs_no_extra_and_no_corpus(run, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "spacy", None)
    monkeypatch.delenv("CRFRANK_CORPORA", raising=False)
    status, out, err = run("demo", "--plot", tmp_path / "sweep.svg")
    assert (status, err) == (0, "")
    for part in ("arg2=", "most frequent set", "best (CRF+bias)", "best (greedy)"):
        assert part in out
    for word in ("nachdem", "während"):
        assert out.index(f"'{word}' with one sense") < out.index(f"'{word}' with two senses")
    assert "Bias sweep" in (tmp_path / "sweep.svg").read_text(encoding="utf-8")
