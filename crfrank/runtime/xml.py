"""Parsing untrusted XML: no DTD is loaded, no entity resolved and no network touched."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lxml import etree

from crfrank.errors import InputError
from crfrank.runtime.files import PathName

Element = Any  # lxml has no annotations

_SAFE_PARSING: dict[str, Any] = {"resolve_entities": False, "load_dtd": False, "no_network": True}
_CHUNK_BYTES = 1 << 16


class _EmptyDTD(etree.Resolver):
    """With `collect_ids=False`, libxml2 asks for the DTD in spite of `load_dtd=False`."""

    def resolve(self, _url: str, _public_id: str, context: Any) -> Any:
        return self.resolve_string("", context)


def parse_xml(path: PathName) -> Element:
    """The root element, without comments and processing instructions."""
    parser = etree.XMLParser(remove_comments=True, remove_pis=True, **_SAFE_PARSING)
    with _as_input_errors(path):
        return etree.fromstring(Path(path).read_bytes(), parser)


def stream_elements(path: PathName, *tags: str) -> Iterator[Element]:
    """Each complete element with one of these tags. It is emptied when the next is asked for."""
    opener: Any = gzip.open if Path(path).suffix == ".gz" else open
    # Some releases of TüBa-D/Z repeat an id, which `iterparse` rejects whatever `collect_ids` says.
    parser = etree.XMLPullParser(tag=tags, collect_ids=False, **_SAFE_PARSING)
    parser.resolvers.add(_EmptyDTD())
    with _as_input_errors(path), opener(path, "rb") as stream:
        while chunk := stream.read(_CHUNK_BYTES):
            parser.feed(chunk)
            for _, element in parser.read_events():
                yield element
                element.clear()
        parser.close()


def attribute(element: Element, name: str, path: PathName) -> str:
    """An attribute that the format requires."""
    value = element.get(name)
    if value is None:
        missing = name.rpartition("}")[2]
        raise InputError(f"<{element.tag}> has no {missing!r} attribute", path, element.sourceline)
    return value


@contextmanager
def _as_input_errors(path: PathName) -> Iterator[None]:
    try:
        yield
    except etree.XMLSyntaxError as error:
        cause = f"this is not well-formed XML: {error.msg}"
        raise InputError(cause, path, error.lineno or None) from error
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(getattr(error, "strerror", None) or str(error), path) from error
