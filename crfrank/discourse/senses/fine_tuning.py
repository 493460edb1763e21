"""Fine-tuning the encoder of a sense model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from crfrank.discourse.encoder_features import EncoderFeatures, Mention, Recipe
from crfrank.discourse.senses.prior import WeightedRows
from crfrank.errors import InputError
from crfrank.models.base import Ranker
from crfrank.models.crf import CRFRanker
from crfrank.models.parameters import check_fine_tuning


def ready_for_fine_tuning(ranker: Ranker, encoder: str | None, recipe: Recipe) -> CRFRanker:
    """The ranker, if its scores will be linear in one vector for each row."""
    if not isinstance(ranker, CRFRanker) or ranker.scale or ranker.degree != 1:
        raise InputError("`fine_tune=True` needs a CRFRanker with `scale=False` and `degree=1`")
    if len(recipe.pools) != 1:
        raise InputError("`fine_tune=True` needs a recipe with one pool")
    check_fine_tuning(encoder, ranker.kernel, ranker.precision)
    return ranker.set_params(kernel="linear")


def fine_tuned(
    vectors: EncoderFeatures,
    ranker: CRFRanker,
    rows: WeightedRows,
    groups: Sequence[str],
    mentions: Sequence[Mention],
) -> EncoderFeatures:
    """The features with the changed encoder. `mentions` are those of the first rows."""
    from crfrank.models.fine_tuning import Rows, VectorColumns, fine_tune  # late: it loads torch

    gold, vectoriser = ranker.taxonomy_.reduce_each(rows.gold), ranker.scorer_.vectoriser
    kept = [n for n, senses in enumerate(gold) if rows.weights[n] and ranker.forest_.allows(senses)]
    mentions = [mentions[row] for row in kept if row < len(mentions)]
    forms, kinds = np.unique([m.document.form(m.tokens) for m in mentions], return_inverse=True)
    column_of = {name: column for column, name in enumerate(vectoriser.feature_names())}
    [names], [components] = vectors.feature_names(), vectors.components
    shared = np.array([column_of.get(name, -1) for name in names], int)
    # As `per_connective` names them.
    copied = [[name.replace(":", f":{form}&", 1) for name in names] for form in forms]
    copies = np.array([[column_of.get(name, -1) for name in own] for own in copied], int)
    spans = vectors.spans(mentions)
    columns = VectorColumns(vectors.encoder, spans, components, shared, copies, kinds)
    matrix = vectoriser.transform(rows.instances[kept])
    own = Rows(matrix, [gold[n] for n in kept], rows.weights[kept], [groups[n] for n in kept])
    return replace(vectors, encoder=fine_tune(ranker, own, columns, rescale=not vectors.forms))
