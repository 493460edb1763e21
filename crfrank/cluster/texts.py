"""Tagging and counting on a cluster, with one task for each text file."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from typing import Any

from crfrank.cluster.resuming import results_by_file
from crfrank.cluster.tasks import Cluster
from crfrank.discourse.readers.options import CorpusOptions
from crfrank.discourse.senses.associations import Associations, Key
from crfrank.discourse.senses.counting import associations_from, count_verbs
from crfrank.discourse.streaming import Piece, read_pieces, tag_files
from crfrank.discourse.tagger import ConnectiveTagger
from crfrank.discourse.text.languages import language_of_words
from crfrank.discourse.writers import WRITERS
from crfrank.formats.text import source_name
from crfrank.runtime.files import PathName


def tagged_files(
    cluster: Cluster,
    tagger: ConnectiveTagger,
    files: Sequence[PathName],
    to: str,
    identity: Any,
    **reading: Any,
) -> AbstractContextManager[Iterator[str]]:
    """Each file's output. `identity` identifies the tagger; `reading` goes to `tag_files`."""
    task = partial(_tag, tagger, to, reading)
    return results_by_file(cluster, task, files, ("tag", identity, to, reading))


def count_on_cluster(
    cluster: Cluster, files: Sequence[PathName], conjunctions: Sequence[str], options: CorpusOptions
) -> Associations:
    """The same result as `count_associations`."""
    pieces = (piece for file in files for piece in read_pieces(file, options.encoding))
    texts = filter(None, (piece.document.text.split() for piece in pieces))
    options = replace(options, language=options.language or language_of_words(next(texts, [])))
    counts: Counter[Key] = Counter()
    sought: Sequence[str] = ()
    task, settings = partial(_count, conjunctions, options), ("count", conjunctions, options)
    with results_by_file(cluster, task, files, settings) as results:
        for rows, wanted in map(json.loads, results):
            counts.update({tuple(key): count for key, count in rows})
            sought = sought or wanted
    return associations_from(counts, sought)


def _tag(
    tagger: ConnectiveTagger, to: str, reading: dict[str, Any], path: PathName, given: PathName
) -> str:
    name = source_name(given)

    def render(piece: Piece) -> str:
        document = piece.document
        if document.name == piece.file:
            document = replace(document, name=name)
        return WRITERS[to].render(piece._replace(file=name, document=document))

    return "".join(tag_files(tagger, [path], render, **reading, n_jobs=1))


def _count(conjunctions: Sequence[str], options: CorpusOptions, path: PathName, _: PathName) -> str:
    counts, wanted = count_verbs([path], conjunctions, options)
    return json.dumps([list(counts.items()), wanted])
