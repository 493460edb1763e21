"""Writing files so that a failure never damages what was there."""

import errno
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from uuid import uuid4

from crfrank.errors import InputError

PathName = str | os.PathLike[str]


def path_list(paths: PathName | Iterable[PathName]) -> list[PathName]:
    """One path or several, as a list."""
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


@contextmanager
def naming_if_full(name: PathName) -> Iterator[None]:
    """Add the file's name to the error of a full disk, which has none."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            error.filename = os.fspath(name)
        raise


@contextmanager
def replacing(path: PathName, *, binary: bool = False) -> Iterator[IO[Any]]:
    """A stream whose content takes the place of `path` only once all of it is on disk."""
    mode, text_options = ("wb", {}) if binary else ("w", {"encoding": "utf-8", "newline": ""})
    options: dict[str, Any] = text_options
    if Path(path).exists() and not Path(path).is_file():
        # A pipe or a device such as /dev/stdout cannot be swapped for another file.
        with naming_if_full(path), Path(path).open(mode, **options) as stream:
            yield stream
        return
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".crfrank-{uuid4().hex}.part")
    try:
        with naming_if_full(path), draft.open(mode, **options) as stream:
            if target.exists():
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def refuse_overwriting(output: PathName | None, inputs: Iterable[PathName | None]) -> None:
    """Stop a command whose output is one of its own input files, under whatever name."""
    # Resolved as `replacing` does it: `new/../data` names a file although `new` does not exist.
    if output is None or not (target := Path(output).resolve()).is_file():
        return
    for source in inputs:
        if source is not None and Path(source).exists() and target.samefile(source):
            raise InputError("this is also an input; choose another output file", output)
