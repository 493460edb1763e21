"""From corpus names and the options of `crfrank connectives` to taggers and data."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal, get_args

from crfrank.discourse.corpus import Corpora, load_corpora, pop_reading_keywords
from crfrank.discourse.identify.base import Identifier
from crfrank.discourse.identify.bio import BioIdentifier
from crfrank.discourse.identify.identifier import LEARNERS, CandidateIdentifier, CandidateLearner
from crfrank.discourse.identify.runs import RunIdentifier
from crfrank.discourse.joint import JointIdentifier
from crfrank.discourse.lexicon import Lexicon, choose_lexicon
from crfrank.discourse.senses.inventory import check_senses, sense_listing
from crfrank.discourse.senses.options import new_sense_model
from crfrank.discourse.senses.undecided import dataset_with_undecided
from crfrank.discourse.tagger.tagger import ConnectiveTagger
from crfrank.discourse.text.document import Document
from crfrank.errors import InputError
from crfrank.models.parameters import check_choice
from crfrank.rows.dataset import Dataset
from crfrank.runtime.files import PathName

Learner = Literal[CandidateLearner, "bio", "joint", "runs"]


def train_tagger(
    corpora: Corpora, *, taxonomy: PathName | None = None, **options: Any
) -> ConnectiveTagger:
    """A tagger trained on one corpus or a list of them, as by `crfrank connectives train`.

    The keywords are the command's options. For reading the corpora: `parser`, `gold_trees`,
    `raw_text`, `language`, `encoding`. For identification: `lexicon`, `learner`, `features`, `l2`,
    `threshold`, `per_group`, `prepositions`, `seed`. For senses: `senses`, `sense_features`,
    `connective`, `wordnet`, `noun_levels`, `associations`, `gold_arguments`. For both: `encoder`,
    `fine_tune`.
    A sense outside `taxonomy`, which is "pdtb3", "pdtb2", "versley" or a file, is an error.
    """
    documents = load_corpora(corpora, **pop_reading_keywords(options))
    tagger = new_tagger(documents, **options)
    if tagger.senses:
        check_senses(documents, taxonomy)
        if log := options.get("log"):
            for line in sense_listing(documents):
                log(line)
    return tagger.fit(documents)


def extract_senses(
    corpora: Corpora, *, lexicon: PathName | None = None, min_count: int = 1, **options: Any
) -> Dataset:
    """A row for each connective with senses, as by `crfrank connectives extract`.

    A spreadsheet's undecided rows come too, unlabelled. Features in fewer than `min_count` rows are
    left out. The other keywords are those of `load_corpora` and `new_sense_model`.
    """
    documents = load_corpora(corpora, undecided=True, **pop_reading_keywords(options))
    model = new_sense_model(**options).with_default_lexicon(choose_lexicon(lexicon, documents))
    data = dataset_with_undecided(model, documents)
    (frequent,) = ((data.instances.values != 0).sum(axis=0) >= min_count).nonzero()
    return replace(data, instances=data.instances.with_columns(frequent))


def new_tagger(
    documents: Sequence[Document],
    *,
    lexicon: PathName | None = None,
    learner: Learner = "crf",
    features: str | Sequence[str] | None = None,
    l2: float | None = None,
    threshold: float | None = None,
    encoder: str | None = None,
    fine_tune: bool = False,
    per_group: bool = False,
    prepositions: bool = True,
    senses: bool = True,
    seed: int = 0,
    log: Callable[[str], None] | None = None,
    **sense_options: Any,
) -> ConnectiveTagger:
    """An untrained tagger. The documents' language decides its default lexicon.

    `log` gets a line that sums up the documents. Other keywords go to `new_sense_model`.
    """
    with_lexicon = (*LEARNERS, "bio", "joint")
    check_choice("learner", learner, get_args(Learner))
    for keyword, is_given, learners in [
        ("`features=`", features is not None, ("crf", "random-forest", "joint")),
        ("`encoder=`", encoder is not None, ("crf", "random-forest", "joint", "runs")),
        ("`fine_tune=True`", fine_tune, ("crf", "random-forest", "runs")),
        ("`l2=`", l2 is not None, ("crf", "bio", "joint", "runs")),
        ("`lexicon=`", lexicon is not None, with_lexicon),
        ("`prepositions=False`", not prepositions, with_lexicon),
        ("`per_group=True`", per_group, tuple(LEARNERS)),
    ]:
        if is_given and learner not in learners:
            raise InputError(f'{keyword} does not apply to `learner="{learner}"`')
    if fine_tune and not senses and learner == "random-forest":
        raise InputError("with a random forest, `fine_tune=True` serves only the senses")
    if fine_tune and not encoder and learner != "runs":
        raise InputError("`fine_tune=True` needs an `encoder=`")
    optional = {"groups": features, "l2": l2, "threshold": threshold, "encoder": encoder}
    settings: dict[str, Any] = {name: v for name, v in optional.items() if v is not None}
    if learner in with_lexicon:
        settings |= {"lexicon": choose_lexicon(lexicon, documents), "prepositions": prepositions}
    sense_model = replace(new_sense_model(**sense_options), encoder=encoder, fine_tune=fine_tune)
    identifier: Identifier
    if learner == "runs":
        identifier = RunIdentifier(seed=seed, fine_tune=fine_tune, **settings)
        sense_model = identifier.sense_model()
    elif learner == "bio":
        identifier = BioIdentifier(**settings)
    elif learner == "joint":
        identifier = JointIdentifier(**settings)
    else:
        settings |= {"learner": learner, "per_group": per_group, "seed": seed}
        identifier = CandidateIdentifier(**settings, fine_tune=fine_tune and learner == "crf")
    if log:
        log(_summary(documents, identifier.lexicon))
    return ConnectiveTagger(identifier, sense_model if senses else None)


def _summary(documents: Sequence[Document], lexicon: Lexicon) -> str:
    connectives = sum(bool(r.connective) for d in documents for r in d.relations)
    connectives += sum(len(document.unaligned) for document in documents)
    syntax = {d.parser or ("the corpus's own" if d.tags or d.upos else "none") for d in documents}
    return (
        f"{len(documents):,} documents, {connectives:,} connectives; "
        f"syntax: {', '.join(sorted(syntax))}; lexicon: {lexicon.name}"
    )
