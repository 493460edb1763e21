from dataclasses import replace

import pytest

from crfrank.discourse.corpus.readers.conllu import read_conllu
from crfrank.discourse.evaluation import evaluate_tagger
from crfrank.discourse.joint import JointIdentifier
from crfrank.discourse.tagger.tagger import ConnectiveTagger
from crfrank.discourse.text.document import Relation
from crfrank.errors import InputError
from tests.discourse.samples import invented_conllu, plain

pytestmark = pytest.mark.filterwarnings("ignore:sense features that are off")


def read_as(*senses):
    document = plain("It rang as we left .")
    return replace(document, relations=[Relation((2,), senses)] if senses else [])


@pytest.mark.parametrize("with_encoder", [False, True])
def test_it_tags_new_documents_after_loading(with_encoder, request, tmp_path):
    for seed, name in enumerate(["train", "test"]):
        (tmp_path / name).write_text(invented_conllu(seed=seed), "utf-8")
    encoder = request.getfixturevalue("tiny_encoder") if with_encoder else None
    tagger = ConnectiveTagger(JointIdentifier(encoder=encoder))
    tagger.fit(read_conllu(tmp_path / "train"), for_text=False).save(tmp_path / "model")
    loaded = ConnectiveTagger.load(tmp_path / "model")
    assert evaluate_tagger(loaded, read_conllu(tmp_path / "test")).end_to_end.f1 == 1


def test_one_distribution_covers_both_questions():
    documents = [read_as()] * 40 + [read_as("Cause", "Time")] * 35 + [read_as("Time")] * 25
    tagger = ConnectiveTagger(JointIdentifier()).fit(documents)
    [found] = tagger.tag([read_as()])[0].relations
    # "No connective" is the most probable answer, yet less so than the others together.
    assert found.senses == ("Cause", "Time")
    assert found.probability == pytest.approx(0.6, abs=0.02)
    assert found.probability * found.sense_probability == pytest.approx(0.35, abs=0.02)


def test_a_connective_without_senses_is_no_counter_example():
    documents = [read_as(), read_as("Time")] * 10 + [plain("It rang as we left .", (2,))] * 30
    [found] = ConnectiveTagger(JointIdentifier()).fit(documents).tag([read_as()])[0].relations
    assert found.probability == pytest.approx(0.5, abs=0.02)


def test_it_needs_senses():
    documents = [plain("It rang as we left .", (2,)), read_as()]
    with pytest.raises(InputError, match="needs connectives with senses"):
        ConnectiveTagger(JointIdentifier()).fit(documents)
    with pytest.raises(InputError, match="without senses"):
        ConnectiveTagger(JointIdentifier(), senses=None).fit(documents)
