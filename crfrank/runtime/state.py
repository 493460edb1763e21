"""What a model saves of each of its parts, and the checks that a loaded part must pass."""

from collections.abc import Mapping
from typing import Any

import numpy as np

# JSON values, with numeric arrays allowed at any depth.
State = Mapping[str, Any]


def expect(condition: Any, what: str) -> None:
    """Reject a loaded state in which `what` is not as it was saved."""
    if not condition:
        raise ValueError(f"bad {what}")


def checked_array(
    state: State, key: str, dtype: Any, shape: tuple[int | None, ...], below: int | None = None
) -> np.ndarray:
    """`state[key]`, fit for a kernel: finite, of this type and shape, and in `range(below)`."""
    array = state[key]
    expect(isinstance(array, np.ndarray) and array.dtype == dtype, f"type of {key}")
    expect(
        array.ndim == len(shape)
        and all(wanted in (None, size) for wanted, size in zip(shape, array.shape, strict=True)),
        f"shape of {key}",
    )
    expect(np.isfinite(array).all(), f"numbers in {key}")
    expect(below is None or ((array >= 0) & (array < below)).all(), f"indexes in {key}")
    return np.ascontiguousarray(array)


def checked_strings(state: State, key: str, length: int | None = None) -> list[str]:
    """`state[key]`, if it is a list of strings of this length."""
    strings = state[key]
    expect(isinstance(strings, list) and set(map(type, strings)) <= {str}, f"type of {key}")
    expect(length in (None, len(strings)), f"length of {key}")
    return strings
