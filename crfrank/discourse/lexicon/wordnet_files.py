"""Reading word nets: GermaNet's XML folder, WN-LMF, or a table of hypernyms."""

from collections import defaultdict
from pathlib import Path

from crfrank.corpora.locate import locate
from crfrank.discourse.lexicon.wordnet import ADJECTIVE, NOUN, VERB, Synset, WordNet
from crfrank.errors import InputError
from crfrank.formats.tables.sheets import read_table
from crfrank.runtime.files import PathName
from crfrank.runtime.xml import attribute, stream_elements

_GERMANET_FILES = {"nomen": NOUN, "verben": VERB, "adj": ADJECTIVE}
_GERMANET_RELATIONS = "gn_relations.xml"
_GERMANET_ROOT = "s51001"  # an artificial root, which would relate any two verbs
_GERMANET_SPELLINGS = ("orthForm", "orthVar", "oldOrthForm", "oldOrthVar")
_LMF_PARTS_OF_SPEECH = {"n": NOUN, "v": VERB, "a": ADJECTIVE, "s": ADJECTIVE}
_TABLE = "hypernyms.tsv"
_TABLE_COLUMNS = ("synset", "hypernyms", "lemmas")


def read_wordnet(source: PathName, noun_levels: int = 3) -> WordNet:
    """The word net in a file or folder, or the one of this name."""
    path = Path(source) if Path(source).exists() else locate(str(source))
    if (path / _GERMANET_RELATIONS).is_file():
        synsets = _germanet(path)
    elif (path / _TABLE).is_file():
        synsets = _table(path / _TABLE)
    elif path.is_dir():
        raise InputError(f"a word net's folder holds {_GERMANET_RELATIONS} or {_TABLE}", path)
    else:
        synsets = _lmf(path) if ".xml" in map(str.lower, path.suffixes) else _table(path)
    if not any(synset.hypernyms for synset in synsets.values()):
        raise InputError("this word net has no hypernyms; for GermaNet, give the folder", path)
    return WordNet(synsets, noun_levels)


def _germanet(folder: Path) -> dict[str, Synset]:
    hypernyms = defaultdict(list)
    relations = folder / _GERMANET_RELATIONS
    for link in stream_elements(relations, "con_rel"):
        if link.get("name") in ("has_hypernym", "hyperonymy"):
            hypernyms[attribute(link, "from", relations)].append(attribute(link, "to", relations))
    synsets = {}
    for prefix, upos in _GERMANET_FILES.items():
        for file in sorted(folder.glob(f"{prefix}*.xml")):
            for element in stream_elements(file, "synset"):
                name = attribute(element, "id", file)
                lemmas = [form.text for form in element.iter(*_GERMANET_SPELLINGS) if form.text]
                synsets[name] = Synset(upos, lemmas, hypernyms[name])
    synsets.pop(_GERMANET_ROOT, None)
    return synsets


def _lmf(path: Path) -> dict[str, Synset]:
    lemmas: dict[str, list[str]] = defaultdict(list)
    hypernyms: dict[str, list[str]] = {}
    upos = {}
    for element in stream_elements(path, "LexicalEntry", "Synset"):
        if element.tag == "Synset":
            hypernyms[attribute(element, "id", path)] = [
                attribute(link, "target", path)
                for link in element.iter("SynsetRelation")
                if link.get("relType") in ("hypernym", "instance_hypernym")
            ]
        elif (lemma := element.find("Lemma")) is not None:
            for sense in element.iter("Sense"):
                name = attribute(sense, "synset", path)
                lemmas[name].append(attribute(lemma, "writtenForm", path))
                upos[name] = _LMF_PARTS_OF_SPEECH.get(lemma.get("partOfSpeech"), "X")
    return {
        name: Synset(upos.get(name, ""), lemmas[name], above) for name, above in hypernyms.items()
    }


def _table(path: Path) -> dict[str, Synset]:
    def items(cell: str, separator: str) -> list[str]:
        return [item.strip() for item in cell.split(separator) if item.strip()]

    table = read_table(path, expected=_TABLE_COLUMNS)
    columns = [table.required_column(name) for name in _TABLE_COLUMNS]
    synsets: dict[str, Synset] = {}
    lines: dict[str, int] = {}
    for line, cells in table:
        name, hypernyms, lemmas = (cells[column] for column in columns)
        if name in synsets:
            raise InputError(f"the synset {name!r} is also on line {lines[name]}", path, line)
        synsets[name], lines[name] = Synset("", items(lemmas, "|"), items(hypernyms, ",")), line
    for name, synset in synsets.items():
        for hypernym in synset.hypernyms:
            if hypernym not in synsets:
                raise InputError(f"the hypernym {hypernym!r} has no row", path, lines[name])
    return synsets
