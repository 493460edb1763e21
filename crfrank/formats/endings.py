"""The endings of each format, and which formats each kind of output may have.

The command line imports this for `--help`, so it needs no numeric library.
"""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, Literal, TypeVar, get_args

from crfrank.errors import InputError
from crfrank.runtime.files import PathName

# The usual ending comes first. A format that is not listed here has none, or is a folder.
_ENDINGS = {
    "jsonl": (".jsonl", ".ndjson", ".json"),
    "svmlight": (".svm", ".svmlight", ".libsvm"),
    "fasttext": (".fasttext", ".ft"),
    "crfsuite": (".crfsuite", ".crf"),
    "conllu": (".conllu", ".conll"),
    "html": (".html", ".htm"),
    "markdown": (".md",),
    "latex": (".tex",),
    **{name: (f".{name}",) for name in ("csv", "tsv", "xlsx", "parquet", "arff", "rels", "tok")},
    **{name: (f".{name}",) for name in ("svg", "png", "pdf")},
}
_FORMAT_OF = {ending: name for name, endings in _ENDINGS.items() for ending in endings}

Name = TypeVar("Name", bound=str)


def ending_of(path: PathName) -> str:
    """In lower case, after any .gz is taken off."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def format_by_ending(path: PathName) -> str | None:
    return _FORMAT_OF.get(ending_of(path))


@dataclass(frozen=True)
class OutputFormats(Generic[Name]):
    """The formats of one kind of output. The first is the default, which standard output gets."""

    names: tuple[Name, ...]
    default_endings: str | None = None  # a pattern for the other endings that get the default
    file_only: tuple[Name, ...] = ()  # these can be neither printed nor gzipped

    def choose(self, output: PathName | None, to: str | None) -> Name:
        """The format `to`, or else the one that the output's ending implies."""
        if to and to not in self.names:
            raise InputError(f"`to=` is one of {', '.join(self.names)}, not {to!r}")
        return self._checked(to or self._implied(output), output, "; or name a format with `to=`")

    def by_ending(self, output: PathName | None) -> Name:
        """As `choose`, for an output that has no option to name its format."""
        return self._checked(self._implied(output), output, "")

    def _implied(self, output: PathName | None) -> str | None:
        if output is None or str(output) == "-":
            return self.names[0]
        pattern = self.default_endings
        gets_default = pattern is not None and re.fullmatch(pattern, ending_of(output))
        return format_by_ending(output) or (self.names[0] if gets_default else None)

    def _checked(self, name: str | None, output: PathName | None, advice: str) -> Name:
        chosen = next((own for own in self.names if own == name), None)
        if chosen is None:
            *others, last = (_ENDINGS[own][0] for own in self.names if own in _ENDINGS)
            endings = f"{', '.join(others)} or {last}" if others else last
            given = f", not {ending}" if (ending := ending_of(output or "")) else ""
            raise InputError(f"this file's name must end in {endings}{given}{advice}", output)
        if chosen in self.file_only and (output is None or str(output) == "-"):
            option = "" if output else " with `output=`"
            raise InputError(f"this output cannot be printed: name a .{chosen} file{option}")
        if chosen in self.file_only and str(output).lower().endswith(".gz"):
            raise InputError("this output cannot be gzipped: leave out the .gz", output)
        return chosen


DatasetFormat = Literal[
    "jsonl", "csv", "tsv", "parquet", "arff", "svmlight", "fasttext", "crfsuite"
]
PredictionFormat = Literal["jsonl", "csv", "tsv"]
AuditFormat = Literal["jsonl", "csv", "tsv", "html"]
TaggedFormat = Literal[
    "jsonl", "conllu", "csv", "xlsx", "html", "pdtb", "conll2016", "rels", "tok", "brat"
]
CountFormat = Literal["text", "csv", "tsv", "xlsx", "markdown", "latex"]

DATASETS = OutputFormats[DatasetFormat](get_args(DatasetFormat), file_only=("parquet",))
PREDICTIONS = OutputFormats[PredictionFormat](get_args(PredictionFormat), ".*")
AUDITS = OutputFormats[AuditFormat](get_args(AuditFormat), ".*", file_only=("html",))
TAGGED_TEXTS = OutputFormats[TaggedFormat](
    get_args(TaggedFormat), r"|\.(txt|out|log|\d+)", file_only=("xlsx",)
)
COUNTS = OutputFormats[CountFormat](get_args(CountFormat), r"|\.txt", file_only=("xlsx",))
CONCORDANCES = OutputFormats(("csv", "tsv", "xlsx"), "", file_only=("xlsx",))
PROJECTED_CORPORA = OutputFormats(("csv",))
DECISIONS = OutputFormats(("csv", "tsv"), file_only=("csv", "tsv"))  # `annotate` rewrites them
PAGES = OutputFormats(("html",), "")
PLOTS = OutputFormats(("svg", "png", "pdf"), file_only=("svg", "png", "pdf"))
