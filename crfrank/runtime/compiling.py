"""The one decorator that compiles kernels."""

import pickle
import warnings
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from numba import njit
from numba.core import caching, event

from crfrank.errors import Notice
from crfrank.runtime import progress

# Only fused multiply-add: the other fast-math flags break tests for infinity and NaN.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}
_BEFORE_CHECKSUM = b"\ncrfrank checksum "


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first call, without the GIL, and keep the machine code on disk if possible."""
    compiled: Any = njit(**_OPTIONS)(function)
    try:
        compiled._cache = _RecoveringCache(function)  # in place of `cache=True`
    except RuntimeError:
        _warn_of_no_cache()
    return compiled


def inlined(function: Callable[..., Any]) -> Any:
    """A piece of a kernel, which may not allocate or return arrays.

    In exchange it counts no references, which would cost more than its work in an inner loop.
    The disk cache does not notice edits to a piece in another file.
    """
    wrappers = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return njit(forceinline=True, _nrt=False, **wrappers, **_OPTIONS)(function)


class _CheckedFiles(caching.IndexDataCacheFile):
    """Damaged machine code would crash the process, so a checksum follows the pickle."""

    def _dump(self, obj: Any) -> bytes:
        body = super()._dump(obj)
        return body + _BEFORE_CHECKSUM + b"%d" % zlib.crc32(body)

    def _load_data(self, name: str) -> Any:
        body, _, checksum = Path(self._data_path(name)).read_bytes().partition(_BEFORE_CHECKSUM)
        if checksum and int(checksum) != zlib.crc32(body):
            raise ValueError(f"{name} is damaged")
        return pickle.loads(body)


class _RecoveringCache(caching.FunctionCache):
    """Numba's own cache fails on a damaged file in every later run. This one compiles again."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling damaged bytes can raise anything
            self.flush()
            return None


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
