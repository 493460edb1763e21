"""Compiled kernels on disk: a file for each source, signature and processor.

Numba's own cache cannot read a folder that it may not write to, serves only the very processor
that filled it, overlooks edits to a kernel's pieces in other files, and keeps an index that
concurrent processes can mix up.
"""

import os
import pickle
import sys
import warnings
import zlib
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import numba
from llvmlite.binding import get_process_triple
from numba.core import caching, compiler, config, dispatcher, extending, registry, serialize
from numba.core.runtime import rtsys

from crfrank.errors import Notice
from crfrank.runtime.files import replacing


class Processor(NamedTuple):
    """As `NUMBA_CPU_NAME` and `NUMBA_CPU_FEATURES` give it."""

    name: str
    features: str

    def runs(self, portable: "Processor") -> bool:
        return set(portable.features.split(",")) <= {"", *self.features.split(",")}


ANY = Processor("generic", "")
WITH_AVX2 = Processor("generic", "+avx2,+bmi,+bmi2,+fma,+lzcnt,+popcnt")
# Their code stands in where a processor has none of its own. The fastest comes first.
stand_ins = [WITH_AVX2, ANY]


def own_processor() -> Processor:
    return Processor(*registry.cpu_target.target_context.codegen().magic_tuple()[1:])


def folders() -> list[Path]:
    """Kernels are read from all of these, and written to the first that allows it."""
    if config.CACHE_DIR:
        return [Path(config.CACHE_DIR, "crfrank")]
    from platformdirs import user_cache_path

    return [
        Path(__file__).parents[1] / "__pycache__/kernels",
        user_cache_path("crfrank") / "kernels",
    ]


def writable_folder() -> Path | None:
    for folder in folders():
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError:
            continue
        if os.access(folder, os.W_OK):
            return folder
    return None


class KernelCache(caching.NullCache):
    def __init__(self, function: Callable[..., Any], options: Any) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"
        # Read now: the files may change while the process runs.
        self._origin = _source_stamp(function.__module__), options

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        own = own_processor()
        for each in (own, *filter(own.runs, stand_ins)):
            for folder in folders():
                if body := _read(folder / self._file_name(sig, each)):
                    # Enough to run code. Numba would also import all that it needs to compile.
                    rtsys.initialize(target_context)
                    return compiler.CompileResult._rebuild(target_context, *pickle.loads(body))
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        assert not cres.library.has_dynamic_globals, "addresses are valid in one process only"
        if not (folder := writable_folder()):
            _warn_of_no_cache()
            return
        body = serialize.dumps(cres._reduce())
        with replacing(folder / self._file_name(sig, own_processor()), binary=True) as stream:
            stream.write(_checksum(body) + body)

    def _file_name(self, sig: Any, processor: Processor) -> str:
        versions = get_process_triple(), sys.implementation.cache_tag, numba.__version__
        settings = config.BOUNDSCHECK, int(config.OPT)
        key = self._origin, list(map(str, sig)), processor, versions, settings
        return f"{self._name}-{sha256(repr(key).encode()).hexdigest()[:32]}"


def _read(path: Path) -> bytes | None:
    """Unless it is absent, or damaged: that would crash the process."""
    try:
        content = path.read_bytes()
    except OSError:
        return None
    return content[4:] if content[:4] == _checksum(content[4:]) else None


def _checksum(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(4)


@cache
def _source_stamp(name: str) -> str:
    """A hash of the module, and of those from which it takes compiled pieces or named tuples."""
    module: Any = sys.modules[name]
    used = {
        value.__module__
        for value in vars(module).values()
        if isinstance(value, dispatcher.Dispatcher | extending._Intrinsic)
        or (isinstance(value, type) and issubclass(value, tuple))
    }
    others = " ".join(map(_source_stamp, sorted(used - {name})))
    return sha256(module.__loader__.get_data(module.__file__) + others.encode()).hexdigest()


@cache
def _warn_of_no_cache() -> None:
    warnings.warn(
        "no folder is writable for compiled kernels, so each run compiles them anew: "
        "set NUMBA_CACHE_DIR to keep them",
        Notice,
        stacklevel=2,
    )
