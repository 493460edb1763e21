"""Parsing XML from anywhere: no DTD is loaded, no entity resolved and no network touched."""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lxml import etree

from crfrank.errors import InputError
from crfrank.runtime.files import PathName

SAFE_PARSING: dict[str, Any] = {"resolve_entities": False, "load_dtd": False, "no_network": True}


def parse_xml(path: PathName) -> Any:
    """The root element, without comments and processing instructions."""
    parser = etree.XMLParser(remove_comments=True, remove_pis=True, **SAFE_PARSING)
    try:
        return etree.fromstring(Path(path).read_bytes(), parser)
    except etree.XMLSyntaxError as error:
        raise InputError(f"this is not well-formed XML: {error.msg}", path, error.lineno) from error
    except OSError as error:
        raise InputError(error.strerror or str(error), path) from error


Element = Any  # lxml has no annotations
_CHUNK = 1 << 16


def stream_elements(path: PathName, *tags: str) -> Iterator[Element]:
    """Each element with one of these tags, once it is complete. The next step empties it."""
    opener: Any = gzip.open if Path(path).suffix == ".gz" else open
    # Some releases of TüBa-D/Z repeat an id, which `iterparse` rejects whatever `collect_ids` says.
    parser = etree.XMLPullParser(
        tag=tags, load_dtd=False, no_network=True, resolve_entities=False, collect_ids=False
    )
    try:
        with opener(path, "rb") as stream:
            while chunk := stream.read(_CHUNK):
                parser.feed(chunk)
                for _, element in parser.read_events():
                    yield element
                    element.clear()
        parser.close()
    except etree.XMLSyntaxError as error:
        raise InputError(f"not well-formed XML: {error.msg}", path, error.lineno or None) from error
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(getattr(error, "strerror", None) or str(error), path) from error


def attribute(element: Element, name: str, path: PathName) -> str:
    """An attribute that the format requires."""
    value = element.get(name)
    if value is None:
        missing = name.rpartition("}")[2]
        raise InputError(f"<{element.tag}> has no {missing!r} attribute", path, element.sourceline)
    return value
