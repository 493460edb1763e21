"""Published tables whose columns cannot be told from a header.

Each has a module with `matches(lines)` and `read(lines, options)`.
"""

from types import ModuleType

from crfrank.formats.published import discogem, goemotions, headless
from crfrank.formats.text import LineReader

SIDE_FILES = (goemotions.LABEL_NAMES,)  # what their readers may open beside a file


def reader_for(lines: LineReader) -> ModuleType | None:
    return next((known for known in (goemotions, discogem, headless) if known.matches(lines)), None)
