"""Parsing XML from anywhere: no DTD is loaded, no entity resolved and no network touched."""

from pathlib import Path
from typing import Any

from lxml import etree

from crfrank.errors import InputError
from crfrank.files import PathName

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
