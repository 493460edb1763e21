"""The one decorator that compiles kernels."""

from collections.abc import Callable
from typing import Any

from numba import njit
from numba.core import event

from crfrank.runtime import progress
from crfrank.runtime.kernel_cache import KernelCache

# Only fused multiply-add: the other fast-math flags break tests for infinity and NaN.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first call, without the GIL, and keep the machine code on disk if possible."""
    compiled: Any = njit(**_OPTIONS)(function)
    compiled._cache = KernelCache(function, _OPTIONS)  # in place of `cache=True`
    # Kernels take no other library's types, so loading one need not search for Numba's plug-ins.
    compiled._compilation_chain_init_hook = lambda: None
    return compiled


def inlined(function: Callable[..., Any]) -> Any:
    """A piece of a kernel, which may not allocate or return arrays.

    In exchange it counts no references, which would cost more than its work in an inner loop.
    """
    wrappers = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return njit(forceinline=True, _nrt=False, **wrappers, **_OPTIONS)(function)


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
