"""Train small models on data/, and keep them with their answers: python tests/kept/make.py

Run it when a format version is released. The files of a released version must never be remade.
"""

import json
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from crfrank import (
    ConnectiveTagger,
    CRFRanker,
    GreedyRanker,
    Instances,
    MostFrequentSet,
    OneVsAll,
    RandomSet,
    load_corpus,
)
from crfrank.discourse.identify.bio import BioIdentifier
from crfrank.discourse.identify.identifier import CandidateIdentifier
from crfrank.discourse.identify.runs import RunIdentifier
from crfrank.discourse.joint import JointIdentifier
from crfrank.discourse.lexicon import Lexicon
from crfrank.discourse.senses.features.catalogue import BASE, SenseFeatures
from crfrank.discourse.senses.model import SenseModel
from crfrank.formats.examples import example_file
from crfrank.models.saving.archive import FORMAT_VERSION
from crfrank.rows.named_features import from_named_features

FOLDER = Path(__file__).parent
ENCODER = FOLDER / "encoder"  # an untrained BERT that reads letters
WITH_ENCODER = ("vectors", "fine-tuned", "runs", "tagger-vectors")
# Scripts with marks, unknown words and no words at all: each format cuts and weighs them its way.
ODD_TEXTS = ["ฉันต้องการเงินคืน", "שָׁלוֹם עוֹלָם", "我要退款 nachdem", "Während qwxz zzzyx", ""]


def instances(rows):
    named = from_named_features(
        [{"word": row["connective"], "length": len(row["text"])} for row in rows]
    )
    return Instances(named.values, named.names, [row["text"] for row in rows])


def answers(model, rows):
    predictions = model.predict_rows(instances(rows))
    return [[list(labels), probability] for labels, probability, *_ in predictions]


def distributions(model, rows):
    """Each row's marginals, then the probabilities of its best sets."""
    predictions = model.predict_rows(instances(rows), top=3)
    return [[*row.marginals.values(), *(p for _, p in row.ranked)] for row in predictions]


def tagger_answers(tagger):
    tagged = tagger.tag(load_corpus("examples")[3::50])
    return [[*r.connective, *r.senses, r.probability] for d in tagged for r in d.relations]


def rankers(encoder):
    return {
        "crf": CRFRanker(tune="dice"),
        "default": CRFRanker(),
        "pairs": CRFRanker(degree=2, combinations=2),
        "cuts": CRFRanker(tune="macro_f1", l1=0.01, combinations="open"),
        "rules": CRFRanker(combinations=2, never=[("Result", "Comparison")], decode="dice"),
        "kernel": CRFRanker(kernel="rbf", l1=0.001),
        "vectors": CRFRanker(encoder=encoder, l1=0.01),
        "fine-tuned": CRFRanker(encoder=encoder, fine_tune=True, l1=0.01),
        "greedy": GreedyRanker(),
        "one-vs-all": OneVsAll(),
        "one-vs-all-cuts": OneVsAll(tune="micro_f1"),
        "most-frequent": MostFrequentSet(),
        "random": RandomSet(),
    }


def taggers(encoder):
    def senses(**settings):
        return SenseModel(SenseFeatures(BASE), **settings)

    runs = RunIdentifier(encoder=encoder, lexicon=Lexicon(), l2=0.01)
    return {
        "tagger": (CandidateIdentifier(groups=["extended", "crosses"]), senses()),
        "tagger-default": (CandidateIdentifier(), SenseModel()),
        "forest": (CandidateIdentifier(learner="random-forest", groups=["tags"]), None),
        "majority": (CandidateIdentifier(learner="majority"), None),
        "joint": (JointIdentifier(groups=["tags"]), senses()),
        "bio": (BioIdentifier(), senses()),
        "runs": (runs, runs.sense_model()),
        "tagger-vectors": (
            CandidateIdentifier(groups=["tags"], encoder=encoder),
            senses(encoder=encoder),
        ),
    }


def keep_taggers(folder, encoder):
    documents, expected = load_corpus("examples"), {}
    rejecting = [d for d in documents if d.rejected][:4]
    for name, parts in taggers(encoder).items():
        training = documents[: 320 : 3 if name in WITH_ENCODER else 40] + rejecting
        if name in ("bio", "runs"):
            training = [replace(document, exhaustive=True) for document in training]
        # Nothing from a lexicon may be kept in the repository.
        tagger = ConnectiveTagger(*parts, lexicon=None if name == "runs" else "none")
        tagger.fit(training).save(folder / f"{name}.model")
        expected[name] = tagger_answers(tagger)
    return expected


def main():
    rows = list(map(json.loads, example_file("sentences.jsonl").read_text("utf-8").splitlines()))
    odd = [rows[0] | {"text": text} for text in ODD_TEXTS]
    training, asked = rows[::16] + odd[:3] * 2, rows[3::50] + odd
    folder = FOLDER / f"format-{FORMAT_VERSION}"
    folder.mkdir()
    # A model names its encoder's folder, which should not be that of someone's checkout.
    encoder = str(shutil.copytree(ENCODER, Path(tempfile.mkdtemp(), "encoder")))
    kept = {"rows": asked, "answers": {}, "distributions": {}}
    for name, model in rankers(encoder).items():
        # Short texts keep the files small.
        used = [
            row | {"text": row["text"][:40]} for row in training[: 4 if name == "pairs" else 99]
        ]
        model.fit(instances(used), [row["labels"] for row in used]).save(folder / f"{name}.model")
        kept["answers"][name] = answers(model, asked)
        kept["distributions"][name] = [np.round(p, 6).tolist() for p in distributions(model, asked)]
    kept["taggers"] = keep_taggers(folder, encoder)
    (folder / "answers.json").write_text(json.dumps(kept, ensure_ascii=False) + "\n", "utf-8")


if __name__ == "__main__":
    main()
