"""Filling the cache of kernels, for this processor and for others of its architecture."""

import os
import subprocess
import sys
from pathlib import Path

from crfrank.errors import InputError
from crfrank.loading import load_for_prediction
from crfrank.runtime import kernel_cache
from crfrank.runtime.files import PathName
from crfrank.runtime.kernel_cache import Processor
from crfrank.runtime.workers import Workers


def compile_kernels(
    model: PathName | None = None,
    *,
    portable: bool = True,
    encoder: str | None = None,
    n_jobs: int | None = -1,
) -> Path:
    """Compile what a model file needs to answer, or else every kernel. Returns their folder.

    If `portable`, the kernels also serve other processors of this architecture.
    """
    if not (folder := kernel_cache.writable_folder()):
        raise InputError("no folder is writable for compiled kernels: set NUMBA_CACHE_DIR")
    if model is not None:
        load_for_prediction(model, encoder=encoder)  # reports a bad file, and trains a ready tagger
    own = kernel_cache.own_processor()
    # A rehearsal runs the code that it compiles, so this processor must be able to.
    others = filter(own.runs, kernel_cache.stand_ins) if portable else ()
    arguments = [] if model is None else [os.fspath(model), encoder or ""]
    with Workers(n_jobs) as workers:
        workers.run(lambda each: _rehearse(each, arguments), list(dict.fromkeys([own, *others])))
    return folder


def _rehearse(processor: Processor, arguments: list[str]) -> None:
    """Numba chooses its processor on import, so each takes a process."""
    environment = os.environ | {
        "NUMBA_CPU_NAME": processor.name,
        "NUMBA_CPU_FEATURES": processor.features,
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    command = [sys.executable, "-P", "-m", "crfrank.deployment.rehearsal", *arguments]
    done = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8")
    if done.returncode:
        cause = done.stderr.strip() or f"status {done.returncode}"
        raise ChildProcessError(f"compiling for the processor {processor.name!r} failed: {cause}")
