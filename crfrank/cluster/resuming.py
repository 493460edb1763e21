"""Running a job over many files so that it can resume after an interruption."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from crfrank.cluster.tasks import Cluster, for_workers
from crfrank.errors import Notice
from crfrank.runtime import cache
from crfrank.runtime.files import PathName
from crfrank.runtime.progress import track

_STARTED_PER_THREAD = 4  # enough to keep workers busy, and few enough to bound their memory


@contextmanager
def results_by_file(
    cluster: Cluster,
    function: Callable[[PathName, PathName], str],
    files: Sequence[PathName],
    settings: Any,
) -> Iterator[Iterator[str]]:
    """The text that `function(path for workers, name as given)` makes of each file, in order.

    Finished results stay in the cache until the block ends without an error. A later run reuses
    one only if its file is unchanged and `repr(settings)` is the same. So `settings` must hold all
    else that the result depends on, with `stamp(path)` for any other file.
    """
    job = cache.key_for(version("crfrank"), settings)
    keys = [cache.key_for(job, str(file), stamp(file)) for file in files]
    # The cache may drop entries or be read-only, so this run reads its results from its own file.
    with TemporaryFile() as results:
        places: dict[bytes, tuple[int, int]] = {}  # each result's offset and length in that file

        def keep(key: bytes, result: bytes) -> None:
            places[key] = results.tell(), results.write(result)

        def read(key: bytes) -> str:
            offset, length = places[key]
            results.seek(offset)
            return results.read(length).decode()

        for key in set(keys):
            for result in cache.fetch([key]).values():
                keep(key, result)
        if places:
            done = f"{len(places):,} of {len(files):,} files"
            warnings.warn(f"resuming: {done} were done by an earlier run", Notice, stacklevel=3)
        left = {key: file for key, file in zip(keys, files, strict=True) if key not in places}
        for key, text in track(_as_finished(cluster, function, left), "files", len(left)):
            keep(key, result := text.encode())
            cache.store({key: result})
        yield map(read, keys)
    cache.discard(keys)


def stamp(path: PathName) -> list[tuple[Path, int, int]]:
    """The path, size and modification time of a file, or of each file in a folder."""
    place = Path(for_workers(path)).resolve()
    files = sorted(filter(Path.is_file, place.rglob("*"))) if place.is_dir() else [place]
    return [(file, file.stat().st_size, file.stat().st_mtime_ns) for file in files]


def _as_finished(
    cluster: Cluster, function: Callable[[PathName, PathName], str], files: dict[bytes, PathName]
) -> Iterator[tuple[bytes, str]]:
    from distributed import as_completed

    waiting, key_of = iter(files.items()), {}
    shared = cluster.share(function)
    running = as_completed(loop=cluster.client.loop)

    def start(count: int) -> None:
        for key, file in islice(waiting, count):
            (future,) = cluster.start(shared, [(for_workers(file), file)])
            key_of[future] = key
            running.add(future)

    start(_STARTED_PER_THREAD * max(sum(cluster.workers.values()), 1))
    for future in running:
        yield key_of.pop(future), cluster.result(future)
        start(1)
