"""Train small models on data/, and keep them with their answers: python tests/kept/make.py

Run it when a new format version begins. The files of a released version must never be remade.
"""

import json
from pathlib import Path

from crfrank import (
    ConnectiveTagger,
    CRFRanker,
    GreedyRanker,
    Instances,
    MostFrequentSet,
    OneVsAll,
    load_corpus,
)
from crfrank.discourse.identify.identifier import CandidateIdentifier
from crfrank.discourse.senses.features.catalogue import BASE, SenseFeatures
from crfrank.discourse.senses.model import SenseModel
from crfrank.formats.examples import example_file
from crfrank.models.saving.archive import FORMAT_VERSION
from crfrank.rows.named_features import from_named_features

FOLDER = Path(__file__).parent


def instances(rows):
    named = from_named_features(
        [{"word": row["connective"], "length": len(row["text"])} for row in rows]
    )
    return Instances(named.values, named.names, [row["text"] for row in rows])


def answers(model, rows):
    predictions = model.predict_rows(instances(rows))
    return [[list(labels), probability] for labels, probability, *_ in predictions]


def tagger_answers(tagger):
    tagged = tagger.tag(load_corpus("examples")[3::50])
    return [[*r.connective, *r.senses, r.probability] for d in tagged for r in d.relations]


def keep_taggers(folder):
    documents, expected = load_corpus("examples"), {}
    training = documents[:320:40] + [d for d in documents if d.rejected][:4]
    senses = SenseModel(SenseFeatures(BASE))
    for name, tagger in [
        ("tagger", ConnectiveTagger(CandidateIdentifier(groups=["extended", "crosses"]), senses)),
        (
            "forest",
            ConnectiveTagger(CandidateIdentifier(learner="random-forest", groups=["tags"]), None),
        ),
    ]:
        tagger.lexicon = "none"  # nothing from a lexicon may be kept in the repository
        tagger.fit(training).save(folder / f"{name}.model")
        expected[name] = tagger_answers(tagger)
    return expected


def main():
    rows = list(map(json.loads, example_file("sentences.jsonl").read_text("utf-8").splitlines()))
    training, asked = rows[::16], rows[3::50]
    folder = FOLDER / f"format-{FORMAT_VERSION}"
    expected = {}
    for name, model, used in [
        ("crf", CRFRanker(tune="dice"), training),
        ("pairs", CRFRanker(degree=2, combinations=2), training[:4]),
        ("greedy", GreedyRanker(), training),
        ("one-vs-all", OneVsAll(), training),
        ("most-frequent", MostFrequentSet(), training),
    ]:
        model.fit(instances(used), [row["labels"] for row in used]).save(folder / f"{name}.model")
        expected[name] = answers(model, asked)
    document = json.dumps(
        {"rows": asked, "answers": expected, "taggers": keep_taggers(folder)}, ensure_ascii=False
    )
    (folder / "answers.json").write_text(document + "\n", "utf-8")


if __name__ == "__main__":
    main()
