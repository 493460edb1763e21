"""The commands that list and fetch public corpora."""

from typing import Annotated

from typer import Argument

from crfrank.cli.output import Printing, tell
from crfrank.cli.registry import add_commands, command, new_app
from crfrank.reports.tables import Table

app = new_app("List and fetch public corpora.")


@command("crfrank corpus list")
def list_(printing: Printing) -> None:
    """Show the corpora that can be named in place of a path."""
    from crfrank.corpora.catalogue import CORPORA, INSTANCE_SETS
    from crfrank.corpora.locate import find, homes

    folders = {name: find(name) for name in CORPORA}
    rows = [
        [name, "yes" if folders[name] else "no", corpus.what, corpus.licence]
        for name, corpus in CORPORA.items()
    ]
    sets = [[name, found.corpus, ", ".join(found.splits)] for name, found in INSTANCE_SETS.items()]
    document = {
        name: {
            "what": corpus.what,
            "licence": corpus.licence,
            "folder": folders[name] and str(folders[name]),
            "sets": {n: list(s.splits) for n, s in INSTANCE_SETS.items() if s.corpus == name},
        }
        for name, corpus in CORPORA.items()
    }
    places = f"Looked for in {' and '.join(map(str, homes()))}."
    tables = [
        Table("Corpora", ["Name", "Here", "What", "Licence"], rows, places),
        Table("Instance sets", ["Name", "Corpus", "Splits"], sets, "Name one as in enron:train."),
    ]
    printing.show(document, tables)


@command("crfrank corpus get pcc dimlex")
def get(
    names: Annotated[list[str], Argument(metavar="NAME...", help="See `crfrank corpus list`.")],
) -> None:
    """Fetch corpora with git, and print their folders."""
    from crfrank.corpora.catalogue import CORPORA
    from crfrank.corpora.fetch import fetch
    from crfrank.corpora.locate import corpus_of, find

    for name in dict.fromkeys(map(corpus_of, names)):
        corpus, folder = CORPORA[name], find(name)
        tell(f"{name}: {corpus.what}. Licence: {corpus.licence}.")
        for origin in () if folder else corpus.origins:
            tell(f"fetching {origin.repository} at {origin.commit[:7]}")
        print(folder or fetch(name))


add_commands(app, list_, get)
