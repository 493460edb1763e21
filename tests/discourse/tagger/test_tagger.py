import copy
import random
from dataclasses import replace

import numpy as np
import pytest

import crfrank
from crfrank import ConnectiveTagger, InputError, Notice, load_corpus
from crfrank.discourse.identify.bio import BioIdentifier
from crfrank.discourse.identify.identifier import CandidateIdentifier
from crfrank.discourse.joint import JointIdentifier
from crfrank.discourse.lexicon import Entry, Lexicon
from crfrank.discourse.senses.features.catalogue import SenseFeatures
from crfrank.discourse.senses.model import SenseModel
from crfrank.discourse.text.document import Relation, bare
from crfrank.models.saving.archive import reading_model, write_model
from tests.discourse.samples import CAUSE, CONDITION, LAYOUTS, LEXICON, write_files

pytestmark = pytest.mark.filterwarnings("ignore::crfrank.Notice")
IDENTIFIERS = {
    "crf": CandidateIdentifier(),
    "random-forest": CandidateIdentifier(learner="random-forest", groups=["extended"]),
    "majority": CandidateIdentifier(learner="majority", per_group=True),
    "bio": BioIdentifier(),
}


def readings(document):
    return [(relation.connective, relation.senses) for relation in document.relations]


def test_new_documents_get_their_connectives_and_senses(tagger, invented):
    tagged = tagger.tag([replace(document, relations=()) for document in invented[1]])
    assert list(map(readings, tagged)) == list(map(readings, invented[1]))


def test_raw_text_without_a_parser(tagger):
    tagged = tagger.tag_text("If owls rang then bells left. Cafés closed so that owls slept.")
    assert [(tagged.quote(tokens), senses) for tokens, senses in readings(tagged)] == [
        ("If … then", (CONDITION,)),
        ("so that", (CAUSE,)),
    ]


def test_training_says_when_raw_text_will_have_no_parser(invented):
    with pytest.warns(Notice, match="xx_missing is not installed"):
        ConnectiveTagger(senses=None, parser="xx_missing").fit(invented[0])


def test_another_tag_set_is_refused_with_the_reason(tagger, invented):
    document = invented[1][0]
    foreign = replace(document, deprels=["sb"] * len(document))
    with pytest.raises(InputError, match=r"100% of its dependency labels \(sb\) are unknown"):
        tagger.tag([foreign])
    (reparsed,) = tagger.tag([foreign], reparse=True)
    assert reparsed.relations == tagger.tag([bare(foreign)])[0].relations != []


def test_a_layer_that_training_lacked_changes_nothing(invented):
    training, (test, _) = [[replace(d, tags=(), language="xx") for d in part] for part in invented]
    tagger = ConnectiveTagger(senses=None).fit(training, for_text=False)
    with_tags, without = tagger.tag([replace(test, tags=invented[1][0].tags), test])
    assert with_tags.relations == without.relations


def test_no_feature_reads_the_answers_in_misc_or_comments(tmp_path):
    clean = LAYOUTS["gum"]["dep/a.conllu"]
    leaky = "# s_type = decl\n# meta::summary = because\n" + "".join(
        line.removesuffix("_") + f"PDTB=Explicit:{n}|Discourse=dm-{n}|Cxn={n}\n" if line else "\n"
        for n, line in enumerate(clean.splitlines())
    )
    documents = []
    for content in (clean, leaky):
        folder = write_files(tmp_path, LAYOUTS["gum"] | {"dep/a.conllu": content})
        documents += load_corpus(folder)
    # Features see nothing but the document.
    assert "Discourse" in leaky
    assert vars(documents[0]) | {"attributes": {}} == vars(documents[1]) | {"attributes": {}}


def test_tagging_ignores_the_annotated_relations(tagger, invented):
    document = invented[1][0]
    annotated, blank = tagger.tag([document, replace(document, relations=())])
    assert annotated.relations == blank.relations


@pytest.fixture(scope="module", params=IDENTIFIERS)
def saved(request, invented, tmp_path_factory):
    tagger = ConnectiveTagger(IDENTIFIERS[request.param], None).fit(invented[0], for_text=False)
    file = tmp_path_factory.mktemp("model") / "model"
    tagger.save(file)
    return tagger, file


def test_each_learner_is_saved_whole(saved, invented):
    tagger, file = saved
    before, after = (model.tag(invented[1]) for model in (tagger, crfrank.load(file)))
    assert [d.relations for d in before] == [d.relations for d in after]
    assert "so that" in [before[0].form(r.connective) for r in before[0].relations]


def damage(state, chance):
    """Change one value, at any depth."""
    key = chance.choice(list(state) if isinstance(state, dict) else range(len(state)))
    value = state[key]
    if isinstance(value, dict | list) and value and chance.random() < 0.9:
        damage(value, chance)
    elif isinstance(value, np.ndarray) and value.size and chance.random() < 0.7:
        value.flat[chance.randrange(value.size)] = chance.choice([0, 1, 7, 2**30])
    else:
        state[key] = chance.choice([None, -1, 2.5, "x", [], {}, [[1]], np.zeros(2)])


def test_an_altered_model_tags_or_is_refused(saved, invented, tmp_path):
    with reading_model(saved[1]) as (kind, state):
        pass
    chance, refused = random.Random(0), 0
    for _ in range(60):
        altered = copy.deepcopy(state)
        damage(altered, chance)
        write_model(tmp_path / "model", kind, altered)
        try:
            (tagged,) = crfrank.load(tmp_path / "model").tag(invented[1][:1])
            assert all(0 <= relation.probability <= 1 for relation in tagged.relations)
        except InputError:
            refused += 1
    assert refused > 20


def test_senses_take_the_lexicon_of_the_identifier_unless_they_have_their_own(invented):
    identifier = CandidateIdentifier(lexicon=Lexicon("small", {"as": Entry(senses=(CAUSE,))}))
    own = {"as": (CONDITION,)}
    for senses, expected in [
        (SenseModel(), {"as": (CAUSE,)}),
        (SenseModel(SenseFeatures(lexicon=own)), own),
    ]:
        tagger = ConnectiveTagger(identifier, senses, parser="none").fit(invented[0])
        assert [p.senses.features.lexicon for p in tagger.pipelines] == [expected, expected]


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ({}, "en.xml"),
        ({"identifier": BioIdentifier()}, "en.xml"),
        ({"lexicon": "none"}, "none"),
        ({"identifier": CandidateIdentifier(lexicon=Lexicon())}, "none"),
    ],
)
def test_the_lexicon_is_the_languages_unless_chosen(
    invented, tmp_path, monkeypatch, settings, name
):
    write_files(tmp_path, {"en-dimlex/en.xml": LEXICON})
    monkeypatch.setattr("crfrank.corpora.locate.homes", lambda: [tmp_path])
    (pipeline,) = ConnectiveTagger(**settings).fit(invented[0], for_text=False).pipelines
    assert pipeline.identifier.lexicon.name == name
    assert ("weil" in pipeline.senses.features.lexicon) == (name != "none")


def test_a_corpus_of_implicit_relations_is_refused_with_what_to_run_instead(invented):
    implicit = [replace(d, relations=[Relation((), (CAUSE,), (0,), (1,))]) for d in invented[0]]
    with pytest.raises(InputError, match=r"connectives extract.*crfrank cv.*crfrank benchmark"):
        ConnectiveTagger().fit(implicit)


def test_strings_in_place_of_documents_are_pointed_to_the_right_call(tagger):
    with pytest.raises(TypeError, match="tag_text takes a string"):
        tagger.tag(["Owls slept."])
    with pytest.raises(TypeError, match="load_corpus reads a corpus"):
        ConnectiveTagger().fit("pcc")


@pytest.mark.parametrize("identifier", [CandidateIdentifier(), JointIdentifier()])
def test_marginals_are_sums_over_the_ranked_sets(invented, identifier):
    def with_second_sense(relation):
        return replace(relation, senses=(*relation.senses, "Temporal"))

    first, *others = invented[0]
    first = replace(first, relations=list(map(with_second_sense, first.relations)))
    tagger = ConnectiveTagger(identifier, lexicon="none").fit([first, *others], for_text=False)
    (tagged,) = tagger.tag(invented[1][:1], top=100)
    assert len(tagged.relations) == 4
    for relation in tagged.relations:
        assert relation.ranked[0] == (relation.senses, pytest.approx(relation.sense_probability))
        assert sum(p for _, p in relation.ranked) == pytest.approx(1, abs=1e-4)
        sums = {s: sum(p for own, p in relation.ranked if s in own) for s in tagger.sense_names}
        assert relation.marginals == pytest.approx(sums, abs=1e-4)


def test_kept_connectives_get_new_senses(tagger, invented):
    document = invented[1][0]
    marked = replace(document.relations[0], senses=("Old",))
    (tagged,) = tagger.tag([replace(document, relations=[marked])], keep_connectives=True)
    assert readings(tagged) == readings(document)[:1]
