"""Tagging and counting on a cluster, with one task for each text file."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

from crfrank.cluster.resuming import results_by_file, stamp
from crfrank.cluster.tasks import Cluster
from crfrank.discourse.corpus.pieces import read_pieces
from crfrank.discourse.corpus.readers.options import CorpusOptions
from crfrank.discourse.corpus.texts import TextKeywords, Texts
from crfrank.discourse.senses.associations import Associations, Key
from crfrank.discourse.senses.counting import associations_from, count_verbs
from crfrank.discourse.tagger.streaming import tag_pieces
from crfrank.discourse.tagger.tagger import ConnectiveTagger
from crfrank.discourse.text.languages import language_of_words
from crfrank.discourse.writers import Writer, writer_for
from crfrank.formats.endings import TAGGED_TEXTS, TaggedFormat
from crfrank.runtime.files import PathName


def tag_on_cluster(
    cluster: Cluster,
    tagger: ConnectiveTagger,
    files: Sequence[PathName],
    output: PathName | None,
    identity: Any,
    *,
    to: TaggedFormat | None = None,
    reparse: bool = False,
    top: int = 0,
    keep_connectives: bool = False,
    **reading: Unpack[TextKeywords],
) -> None:
    """The same result as `write_tagged`. `identity` identifies the tagger, for resuming."""
    to, texts = TAGGED_TEXTS.choose(output, to), Texts(files, **reading)
    writer = writer_for(to, tagger.sense_names, top, str(tagger.provenance), texts.record)
    tagging = {"reparse": reparse, "top": top, "keep_connectives": keep_connectives}
    made_of = texts.record, texts.metadata and stamp(texts.metadata.file)
    settings = "tag", identity, to, tagging, made_of
    task = partial(_tag, tagger, writer, texts, tagging)
    with results_by_file(cluster, task, texts.files, settings) as parts:
        writer.save(parts, output, texts.files)


def count_on_cluster(
    cluster: Cluster, files: Sequence[PathName], conjunctions: Sequence[str], **reading: Any
) -> Associations:
    """The same result as `count_associations`."""
    options = CorpusOptions(**reading)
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
    tagger: ConnectiveTagger,
    writer: Writer,
    texts: Texts,
    tagging: dict[str, Any],
    path: PathName,
    given: PathName,
) -> str:
    return "".join(tag_pieces(tagger, texts.pieces_of(given, path), writer.render, **tagging))


def _count(conjunctions: Sequence[str], options: CorpusOptions, path: PathName, _: PathName) -> str:
    counts, wanted = count_verbs([path], conjunctions, options)
    return json.dumps([list(counts.items()), wanted])
