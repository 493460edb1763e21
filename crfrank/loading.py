"""Reading a model file of any kind."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import crfrank
from crfrank.discourse.tagger.migration import MIGRATIONS
from crfrank.errors import InputError
from crfrank.models.fitted_crf import FittedCRF
from crfrank.models.saving.archive import reading_model
from crfrank.runtime.files import PathName
from crfrank.runtime.state import expect

if TYPE_CHECKING:
    from crfrank.discourse.tagger.tagger import ConnectiveTagger
    from crfrank.models.base import Ranker

# Each class has `from_state`. Only the one that a file names is imported.
_CLASSES = {
    "connectives": "ConnectiveTagger",
    "crf": "CRFRanker",
    "greedy": "GreedyRanker",
    "one-vs-all": "OneVsAll",
    "most-frequent": "MostFrequentSet",
    "random": "RandomSet",
}


def load(
    path: PathName, *, encoder: str | None = None, language: str | None = None
) -> "Ranker | ConnectiveTagger":
    """The model that `save` wrote, or a ready tagger such as "de". No code in a file is run.

    `encoder` names another copy of the encoder that the model was trained with. `language` is that
    of the text, for a tagger such as "any".
    """
    model = _load(path, encoder, lambda kind: getattr(crfrank, _CLASSES[kind]))
    if language:
        if not hasattr(model, "choose_language"):
            raise InputError("this model is no connective tagger, so it takes no `language=`", path)
        model.choose_language(language)
    return model


def load_for_prediction(path: PathName, *, encoder: str | None = None) -> Any:
    """As `load`, but a CRF comes as a `FittedCRF`, which spares a new process a second."""
    return _load(
        path, encoder, lambda kind: FittedCRF if kind == "crf" else getattr(crfrank, _CLASSES[kind])
    )


def _load(path: PathName, encoder: str | None, class_of: Callable[[str], Any]) -> Any:
    if not Path(path).is_file():
        from crfrank.discourse.ready import model_file  # a ranker's file needs no tagger code

        path = model_file(path, encoder=encoder)
    with reading_model(path, MIGRATIONS, encoder) as (kind, state):
        expect(kind in _CLASSES, f"kind {kind!r}")
        return class_of(kind).from_state(state)
