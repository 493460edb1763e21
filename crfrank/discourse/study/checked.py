"""A decided concordance, which corrects counts if it is a random sample, new to the model."""

import warnings
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from crfrank.discourse.corpus.readers.spreadsheet import COLUMNS
from crfrank.discourse.lexicon.spelling import normalise_sense
from crfrank.discourse.lexicon.taxonomies import prefixes
from crfrank.discourse.study.listings import own_encoding
from crfrank.errors import InputError, Notice
from crfrank.formats.tables.concordance import DRAW, SAMPLE, ConcordanceColumns, read_verdict
from crfrank.formats.tables.samples import Sample, read_sample
from crfrank.formats.tables.sheets import read_table
from crfrank.runtime.files import PathName
from crfrank.runtime.strings import folded, listing, quoted

_BY_CHANCE = 0.001
_DRAW_ANEW = "draw another with `crfrank connectives concordance FORM FILE... --sample N`"


class Checked(NamedTuple):
    file: PathName
    sample: Sample
    senses: Mapping[int, tuple[str, ...]]  # by the use's number; empty for no connective


def read_checked(file: PathName, encoding: str = "utf-8") -> Checked:
    table = read_table(file, own_encoding(file, encoding), [*COLUMNS, SAMPLE, DRAW])
    sample_column, draw_column = table.column(SAMPLE), table.column(DRAW)
    if sample_column is None or draw_column is None:
        cause = f"this lacks the columns {SAMPLE} and {DRAW}, which say how its rows were drawn"
        raise InputError(f"{cause}: {_DRAW_ANEW}", file)
    columns = ConcordanceColumns(table.header).senses or [table.required_column("senses")]
    sample, senses, draws = None, {}, set()
    for line, cells in table:
        record, draw = read_sample(cells[sample_column]), cells[draw_column].removesuffix(".0")
        if not record or not draw.isdecimal():
            raise InputError("this row was not drawn with the others, or has changed", file, line)
        if (sample := sample or record[0]).id != record[0].id:
            raise InputError("this row is from another sample: give each its own file", file, line)
        if (labels := read_verdict(cells[at] for at in columns).labels) is None:
            continue
        if record[1] in senses:
            raise InputError("this use has an earlier row too: keep one answer", file, line)
        senses[record[1]] = tuple(dict.fromkeys(map(normalise_sense, labels)))
        draws.add(int(draw))
    if not sample or not senses:
        raise InputError("no row is decided: replace ? by senses, or by none", file)
    if sample.is_selected:
        cause = "these rows were selected by what was tagged, so they cannot show what was missed"
        raise InputError(f"{cause}: {_DRAW_ANEW}", file)
    if gaps := sorted(set(range(1, len(draws) + 1)) - draws):
        raise InputError(
            f"{len(draws):,} of {sample.rows:,} rows are decided, and they are no random part: "
            f"decide all, or go by the column {DRAW}, where the first one open is {gaps[0]:,}",
            file,
        )
    return Checked(file, sample, senses)


def with_whole_senses(checked: Checked, known: Collection[str], depth: int | None) -> Checked:
    """The decisions spelt like the tags' `known` senses, though typed as `cause` or `Reason`."""
    nodes = sorted({node for sense in known for node in prefixes(sense)})
    meant = {}
    for typed in sorted(set().union(*checked.senses.values())):
        paths = [node for node in nodes if folded(node) == folded(typed)]
        paths = paths or [node for node in nodes if folded(node).endswith(f".{folded(typed)}")]
        if paths[1:]:
            cause = f"{quoted(typed)} may be {' or '.join(paths)}: write its whole path"
            raise InputError(cause, checked.file)
        meant[typed] = paths[0] if paths else typed
        steps = len(prefixes(meant[typed]))
        # Such a row would count against each of the finer senses.
        if paths and paths[0] not in known and (not depth or steps < depth):
            cause = f"this has {quoted(typed)} where the tags have more steps"
            raise InputError(f"{cause}: add those, or count with `depth={steps}`", checked.file)
    if new := sorted(set(meant.values()).difference(nodes)):
        message = f"{checked.file} has {listing(new)}, which no tag has: counted as typed"
        warnings.warn(message, Notice, stacklevel=2)
    senses = {
        use: tuple(dict.fromkeys(map(meant.__getitem__, own)))
        for use, own in checked.senses.items()
    }
    return checked._replace(senses=senses)


def check_population(checked: Checked, size: int, fingerprint: str) -> None:
    sample = checked.sample
    if (size, fingerprint) != (sample.population, sample.fingerprint):
        found = "as many, but in other places" if size == sample.population else f"{size:,}"
        raise InputError(
            f"this was drawn from {sample.population:,} uses, and these texts have {found}: count "
            "the texts that it was drawn from, in the same order and with the same metadata",
            checked.file,
        )


def check_untrained(checked: Checked, trained: Collection[int], made_by: Sequence[str]) -> None:
    """`trained` has the numbers of the uses whose sentences the model was trained on.

    Two samples that were drawn apart may share rows by chance, which does no harm.
    """
    from scipy.stats import hypergeom  # slow to import, and most counts have no sample

    rows, shared = len(checked.senses), len(checked.senses.keys() & trained)
    is_chance = shared < rows / 2 and (
        not shared
        or hypergeom.sf(shared - 1, checked.sample.population, len(trained), rows) > _BY_CHANCE
    )
    if not is_chance or any(f"(sample {checked.sample.id})" in own for own in made_by):
        cause = "the model was trained on these rows, so they hide its mistakes"
        raise InputError(f"{cause}: draw a sample to check with another `seed=`", checked.file)
