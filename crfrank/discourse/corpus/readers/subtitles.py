"""SRT, WebVTT and SBV as running text. A sentence may go on from one cue into the next."""

import re
from html import unescape

import webvtt

from crfrank.discourse.text.document import Document, raw_document
from crfrank.errors import InputError

_STYLE = re.compile(r"\{\\[^}]*\}")  # as in {\an8}
_WORD_TIME = re.compile(r"<\d+:\d\d[:.]")


def read_subtitles(text: str, file: str, format: str) -> Document:
    lines = re.split(r"\r\n?|\n", text.strip())
    if lines == [""]:
        return raw_document(file, "")
    if format != "vtt":  # there, a line of spaces does not end a cue
        lines = [line.strip() for line in lines]
    try:
        cues = webvtt.from_buffer(lines, format=format).captions
    except webvtt.errors.MalformedFileError as error:
        raise InputError(f"this does not start as {format.upper()} subtitles do", file) from error
    spoken = [line for cue in cues for line in cue.text.replace("[br]", "\n").splitlines()]
    spoken = [line for line in (_STYLE.sub("", unescape(s)).strip() for s in spoken) if line]
    if _WORD_TIME.search(text):  # automatic captions scroll, so that each line is shown again
        spoken = [line for line, last in zip(spoken, ["", *spoken], strict=False) if line != last]
    return raw_document(file, "\n".join(spoken))
