"""Checks of estimators' parameters, with messages that name the parameter."""

import math
from collections.abc import Collection, Hashable
from numbers import Integral, Real
from typing import Any

from crfrank.errors import InputError


def check_number(
    name: str, value: Any, least: float = -math.inf, *, above: bool = False, below: float = math.inf
) -> None:
    """Require a finite number of at least, or `above`, `least`, and less than `below`."""
    if isinstance(value, Real) and math.isfinite(value):
        number = float(value)
        if least < number < below or (number == least and not above):
            return
    bound = "" if least == -math.inf else f" {'above' if above else 'of at least'} {least:g}"
    bound += "" if below == math.inf else f" and below {below:g}"
    raise InputError(f"{name} must be a number{bound}, not {value!r}")


def check_count(name: str, value: Any, least: int = 0) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")


def check_seed(value: Any) -> None:
    if not (value is None or (isinstance(value, Integral) and 0 <= int(value) < 2**32)):
        raise InputError(f"random_state must be a whole number from 0 to 2**32 - 1, not {value!r}")


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if not isinstance(value, Hashable) or value not in choices:
        raise InputError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")


def check_fine_tuning(encoder: str | None, kernel: str, precision: float | None) -> None:
    if not encoder:
        raise InputError("`fine_tune=True` needs an `encoder=`")
    # The kernel's centres and the cuts for a precision would be those of the frozen encoder.
    if kernel == "rbf" or precision:
        other = "`precision=`" if precision else '`kernel="rbf"`'
        raise InputError(f"`fine_tune=True` and {other} exclude each other")
