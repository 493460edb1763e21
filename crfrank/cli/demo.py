"""`crfrank demo`: the main job, on the example sentences."""

import tempfile
import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from crfrank.cli.output import PlotFile, check_outputs, print_tables
from crfrank.cli.registry import command
from crfrank.errors import Notice
from crfrank.reports.tables import Table, set_name

if TYPE_CHECKING:
    from crfrank.discourse.text.document import Document

_HELD_OUT = 4  # one sentence in this many
_FEATURES_SHOWN = 3


@command("crfrank demo --plot sweep.svg", main=["plot"])
def demo(plot: PlotFile = None) -> None:
    """Run Versley's experiment on example sentences, and tag a few."""
    from crfrank.discourse.corpus.readers.examples import examples_folder, read_examples
    from crfrank.discourse.senses.features.catalogue import SenseFeatures
    from crfrank.discourse.senses.paper import Study
    from crfrank.reports.experiments import chosen_bias_table, sweep_chart

    check_outputs([plot], [])
    # The examples come without a word net or lexicon, and nobody asked for one.
    warnings.filterwarnings("ignore", "sense features that are off", Notice)
    documents = read_examples(examples_folder())
    print(
        f"Which relations does German 'nachdem' (after, since) signal? It often has two at once.\n"
        f"The {len(documents)} example sentences are model-written and model-labelled, so the "
        f"scores only illustrate.\n"
    )
    _show_features(next(d for d in documents if any(len(r.senses) > 1 for r in d.relations)))

    study = Study.of("nachdem", documents, SenseFeatures(), n_jobs=-1)
    _show(study.tables(study.systems(baselines=False), leaves_only=True)[0])

    sweep = study.sweep()
    _show(chosen_bias_table(sweep))
    plot = plot or Path(tempfile.mkdtemp(prefix="crfrank-demo-")) / "sweep.svg"
    sweep_chart(sweep).save(plot)
    print(f"The whole curve is drawn in {plot}\n")

    _show_tagged([d for n, d in enumerate(documents) if n % _HELD_OUT], documents[::_HELD_OUT])
    print("\nNext: `crfrank connectives tag de text.txt` for your own text,")
    print("or `crfrank train --help` for your own labels.")


def _show(table: Table) -> None:
    print_tables([table])
    print(flush=True)


def _show_features(document: "Document") -> None:
    from crfrank.discourse.senses.features.catalogue import PAPER, SenseFeatures
    from crfrank.discourse.senses.occurrence import Occurrence

    relation = document.relations[0]
    occurrence = Occurrence.of(document, relation)
    rows = [
        ["relations", set_name(relation.senses)],
        *([name, document.quote(clause.tokens)] for name, clause in occurrence.arguments),
        *_by_group(SenseFeatures(PAPER, plain=True).of(occurrence)),
    ]
    _show(Table("One instance and its features", ["sentence", document.text], rows))


def _by_group(features: Mapping[str, float]) -> list[list[str]]:
    groups = defaultdict(list)
    for feature in features:
        group, _, name = feature.partition(":")
        groups[group].append(name)
    return [
        [group, ", ".join(names[:_FEATURES_SHOWN]) + ", …" * (len(names) > _FEATURES_SHOWN)]
        for group, names in groups.items()
    ]


def _show_tagged(training: Sequence["Document"], unseen: Sequence["Document"]) -> None:
    from crfrank.discourse.tagger.tagger import ConnectiveTagger

    tagged = ConnectiveTagger(lexicon="none").fit(training).tag(unseen, top=2)
    found = [(gold, r) for gold, own in zip(unseen, tagged, strict=True) for r in own.relations]
    surest = {
        (gold.form(relation.connective), len(relation.senses)): (gold, relation)
        for gold, relation in sorted(found, key=lambda pair: pair[1].sense_probability or 0)
    }
    print(f"One word, one sense or two. A tagger is trained on {len(training)} of the sentences.")
    print(f"Of the other {len(unseen)}, these are the ones that it is surest of for each reading.")
    for (form, size), (gold, relation) in sorted(surest.items()):
        print(f"\n'{form}' with {'one sense' if size == 1 else 'two senses'}: {gold.text}")
        for senses, probability in relation.ranked:
            print(f"  {probability:.2f}  {set_name(senses)}")
        labelled = [set_name(own.senses) for own in gold.relations]
        print(f"  labelled: {', '.join(labelled) or 'no connective'}")
