"""The one decorator that compiles kernels."""

import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

from numba import njit
from numba.core import event

from crfrank.errors import Notice
from crfrank.runtime import progress

# Only fused multiply-add: the other fast-math flags break tests for infinity and NaN.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first call, without the GIL, and keep the machine code on disk if possible."""
    try:
        return njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:
        _warn_of_no_cache()
        return njit(**_OPTIONS)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """A piece of a kernel. The disk cache does not notice edits to one in another file."""
    return njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(
        function
    )


class _Announcer(event.Listener):
    """Numba calls this for kernels that it did not find on disk, one at a time."""

    announced = False

    def on_start(self, _: event.Event) -> None:
        if not self.announced:
            self.announced = True
            for tell in progress.listeners:
                tell("compiling kernels for this machine, which later runs reuse")

    def on_end(self, _: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())


@cache
def _warn_of_no_cache() -> None:
    warnings.warn(
        "no folder is writable for compiled kernels, so each run compiles them anew: "
        "set NUMBA_CACHE_DIR to keep them",
        Notice,
        stacklevel=2,
    )
