import json

import numpy as np
import pytest

from crfrank import CRFRanker, GreedyRanker, OneVsAll, load
from crfrank.cli import main
from crfrank.errors import InputError


def spelled(count, seed):
    """Words that never recur, so that only their letters show the label."""
    random = np.random.default_rng(seed)
    labels = ["early", "late"] * (count // 2)
    letters = {"early": list("abcdef"), "late": list("uvwxyz")}
    return ["".join(random.choice(letters[label], 12)) for label in labels], labels


@pytest.mark.parametrize("learner", [CRFRanker, GreedyRanker, OneVsAll])
def test_an_encoder_reads_unknown_words(learner, tiny_encoder, tmp_path, no_ngrams):
    training, test = spelled(60, 0), spelled(20, 1)
    learner(encoder=tiny_encoder).fit(*training).save(tmp_path / "model")
    model = load(tmp_path / "model")
    assert model.score(*test) == 1
    assert model.known_share(test[0]) == 1
    assert model.weight_table().features[-1].startswith("encoder:")
    assert learner().fit(*training).score(*test) == 0.5


def test_a_row_does_not_depend_on_its_batch(tiny_encoder):
    model = CRFRanker(encoder=tiny_encoder).fit(*spelled(20, 0))
    texts = ["abc", "", "a long text of x y z"]
    alone = np.vstack([model.predict_proba([text]) for text in texts])
    np.testing.assert_allclose(model.predict_proba(texts), alone, atol=1e-5)


def test_what_an_encoder_cannot_do_is_refused(tiny_encoder):
    with pytest.raises(InputError, match="reads texts"):
        CRFRanker(encoder=tiny_encoder).fit([[1.0], [2.0]], ["a", "b"])
    with pytest.raises(InputError, match="degree 2"):
        CRFRanker(encoder=tiny_encoder, degree=2).fit(*spelled(4, 0))


def test_the_commands_take_an_encoder(tiny_encoder, tmp_path, capsys):
    rows = (json.dumps({"text": t, "labels": [y]}) for t, y in zip(*spelled(60, 0), strict=True))
    (tmp_path / "data.jsonl").write_text("\n".join(rows))
    with pytest.raises(SystemExit):
        main(["cv", str(tmp_path / "data.jsonl"), "--encoder", tiny_encoder, "--json"])
    assert json.loads(capsys.readouterr().out)["equal"] == [1]
