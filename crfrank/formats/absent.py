"""Columns that a model was trained on, and that a later file with columns lacks."""

import warnings
from dataclasses import replace

import numpy as np
from scipy import sparse

from crfrank.errors import InputError, Notice
from crfrank.formats import roles as role
from crfrank.formats.options import WITH_COLUMNS, ReadOptions
from crfrank.formats.parts import Part
from crfrank.formats.roles import feature_name, listing

_USED = (role.NUMERIC, role.CATEGORICAL, role.TEXT)


def with_absent_columns(part: Part, options: ReadOptions, source: str) -> Part:
    """Numbers that are absent are missing, and not zero. Sparse ARFF leaves zeros out anyway."""
    if options.training.format not in WITH_COLUMNS:
        return part
    present = {feature_name(name) for name, given in part.roles.items() if given in _USED}
    trained = {
        feature_name(n): given for n, given in options.training.roles.items() if given in _USED
    }
    has_other_text = part.instances.texts is not None and (options.text or "text" in present)
    absent = [
        name
        for name, given in trained.items()
        if name not in present and not (given == role.TEXT and has_other_text)
    ]
    if not absent:
        return part
    if len(absent) == len(trained):
        hint = ": name the text's column with --text" if role.TEXT in trained.values() else ""
        raise InputError(
            f"this file shares no feature with the model, which needs {listing(absent, 5)}; "
            f"it has {listing(list(part.roles), 5)}{hint}",
            source,
        )
    taken = "zero" if part.omits_zeros else "missing"
    warnings.warn(
        f"{source} lacks {listing(absent)}, which training had: taken as {taken}", Notice, 2
    )
    numeric = [name for name in absent if trained[name] == role.NUMERIC]
    if part.omits_zeros or not numeric:
        return part
    instances = part.instances
    blocks = [instances.values, np.full((len(instances), len(numeric)), np.nan, np.float32)]
    values = sparse.hstack(list(map(sparse.csr_array, blocks)), "csr")
    names = [*(instances.names or ()), *numeric]
    return replace(part, instances=replace(instances, values=values, names=names))
