"""Invented English documents, and two sentences written out in every corpus layout."""

import json
import random

from crfrank.discourse.text.document import Document, Relation, join_words

GERMAN, ENGLISH = "de_core_news_md", "en_core_web_sm"
CAUSE, CONDITION, CONJUNCTION = (
    "Contingency.Cause.Reason",
    "Contingency.Condition.Arg2-as-cond",
    "Expansion.Conjunction",
)
_UPOS = {"NNS": "NOUN", "VBD": "VERB", "IN": "ADP", "CC": "CCONJ", "RB": "ADV", ".": "PUNCT"}
# Each word is form/tag/head/label. N and V stand for any noun and verb; * marks the connective.
_PATTERNS = [
    ("N/NNS/2/nsubj V/VBD/0/root *since/IN/5/mark N/NNS/5/nsubj V/VBD/2/advcl", CAUSE),
    ("N/NNS/2/nsubj V/VBD/0/root since/IN/4/case N/NNS/2/obl", None),
    ("N/NNS/2/nsubj V/VBD/0/root *and/CC/5/cc N/NNS/5/nsubj V/VBD/2/conj", CONJUNCTION),
    ("N/NNS/4/nsubj and/CC/3/cc N/NNS/1/conj V/VBD/0/root", None),
    (
        "*If/IN/3/mark N/NNS/3/nsubj V/VBD/6/advcl *then/RB/6/advmod N/NNS/6/nsubj V/VBD/0/root",
        CONDITION,
    ),
    (
        "N/NNS/2/nsubj V/VBD/0/root *so/IN/6/mark *that/IN/3/fixed N/NNS/6/nsubj V/VBD/2/advcl",
        CAUSE,
    ),
]
_WORDS = {"N": ["owls", "cafés", "trains", "bells"], "V": ["left", "rang", "closed", "slept"]}


def invented_conllu(documents=8, seed=0, marked=True):
    """CoNLL-U in which each document has every pattern once."""
    chance, lines = random.Random(seed), []
    for number in range(documents):
        lines.append(f"# newdoc id = d{number}")
        for pattern, sense in chance.sample(_PATTERNS, len(_PATTERNS)):
            words = [word.split("/") for word in pattern.split()]
            root = next(n for n, word in enumerate(words, 1) if word[2] == "0")
            stars = [n for n, word in enumerate(words, 1) if word[0][0] == "*" and marked]
            for n, (form, tag, head, label) in enumerate([*words, [".", ".", root, "punct"]], 1):
                form = chance.choice(_WORDS.get(form, [form.lstrip("*")]))
                misc = "_"
                if n in stars:
                    misc = "Conn=I-conn" if n - 1 in stars else "Conn=B-conn"
                    if n - 1 not in stars:
                        back = n - stars[0]
                        misc += f"|ConnContinues={back}" if back else f"|ConnSenses={sense}"
                morph = "Tense=Past|VerbForm=Fin" if tag == "VBD" else "_"
                row = [n, form, form.lower(), _UPOS[tag], tag, morph, head, label, "_", misc]
                lines.append("\t".join(map(str, row)))
            lines.append("")
    return "\n".join(lines) + "\n"


def plain(text, *connectives, **fields):
    """A document of bare tokens. A sentence ends at each full stop."""
    words = text.split()
    starts = [n for n in range(len(words)) if not n or words[n - 1] == "."]
    relations = [Relation(tokens) for tokens in connectives]
    text, spans = join_words(words)
    return Document("plain", text, words, spans, starts, relations=relations, **fields)


TEXT = "Cafés closed because it rained . If so then go ."
WORDS = TEXT.split()
TAGS = ["NNS", "VBD", "IN", "PRP", "VBD", ".", "IN", "RB", "RB", "VB", "."]
HEADS = [1, -1, 4, 4, 1, 1, 7, 9, 9, -1, 9]
RELATIONS = [
    Relation((2,), (CAUSE,), (0, 1), (3, 4)),
    Relation((6, 8), (CONDITION,), (9,), (7,)),
]
TREES = [
    "(S (NP-SBJ (NNS Cafés)) (VP (VBD closed) (SBAR (IN because) (S (NP (PRP it)) "
    "(VP (VBD rained) (NP (-NONE- *)))))) (. .))",
    "(S (SBAR (IN If) (RB so)) (RB then) (VP (VB go)) (. .))",
]
_SENTENCES = [range(6), range(6, 11)]
_SPANS = join_words(WORDS)[1]


def _conllu(misc=lambda token: "_"):
    lines = []
    for sentence in _SENTENCES:
        for token in sentence:
            head = HEADS[token] - sentence.start + 1 if HEADS[token] >= 0 else 0
            row = [token - sentence.start + 1, WORDS[token], "_", "_", TAGS[token], "_", head]
            lines.append("\t".join(map(str, [*row, "dep", "_", misc(token)])))
        lines.append("")
    return "\n".join(lines) + "\n"


def _pipes(width, *columns):
    lines = []
    for relation in RELATIONS:
        spans = [
            ";".join("{}..{}".format(*_SPANS[token]) for token in tokens)
            for tokens in (relation.connective, relation.arg1, relation.arg2)
        ]
        cells = {0: "Explicit", **dict(zip(columns, [*spans, *relation.senses], strict=True))}
        lines.append("|".join(cells.get(column, "") for column in range(width)))
    return "\n".join([*lines, "EntRel" + "|" * (width - 1), ""])


def _pcc():
    def items(kind, tokens):
        listed = "".join(f'<{kind}_token id="{t + 1}" token="{WORDS[t]}"/>' for t in tokens)
        return f"<{kind}_tokens>{listed}</{kind}_tokens>\n"

    tokens = "".join(f'<token id="{n}">{word}</token>\n' for n, word in enumerate(WORDS, 1))
    relations = "".join(
        f'<relation type="explicit" pdtb3_sense="{r.senses[0]}">\n'
        f"{items('connective', r.connective)}{items('ext_arg', r.arg1)}"
        f"{items('int_arg', r.arg2)}</relation>\n"
        for r in RELATIONS
    )
    return f"<discourse><tokens>\n{tokens}</tokens><relations>\n{relations}</relations></discourse>"


def _tiger():
    sentences = ""
    for sentence in _SENTENCES:
        terminals = "".join(f'<t id="t{t}" word="{WORDS[t]}" pos="{TAGS[t]}"/>\n' for t in sentence)
        edges = "".join(f'<edge label="MO" idref="t{t}"/>\n' for t in sentence[:-1])
        sentences += (
            f'<s><graph root="n"><terminals>\n{terminals}</terminals><nonterminals>'
            f'<nt id="n" cat="S">\n{edges}</nt></nonterminals></graph></s>\n'
        )
    return f"<corpus><body>\n{sentences}</body></corpus>"


def _conll2016():
    def word(t):
        start, end = _SPANS[t]
        details = {"CharacterOffsetBegin": start, "CharacterOffsetEnd": end}
        return [WORDS[t], details | {"PartOfSpeech": TAGS[t]}]

    def name(t, sentence):
        return "ROOT-0" if t < 0 else f"{WORDS[t]}-{t - sentence.start + 1}"

    sentences = [
        {
            "words": list(map(word, sentence)),
            "parsetree": f"( {tree} )",
            "dependencies": [
                ["dep", name(HEADS[t], sentence), name(t, sentence)] for t in sentence
            ],
        }
        for sentence, tree in zip(_SENTENCES, TREES, strict=True)
    ]
    relations = [
        {"DocID": "a", "Type": "Explicit", "Sense": r.senses}
        | {
            part: {"TokenList": [[*_SPANS[t], t, 0, 0] for t in tokens]}
            for part, tokens in [("Connective", r.connective), ("Arg1", r.arg1), ("Arg2", r.arg2)]
        }
        for r in RELATIONS
    ]
    return {
        "parses.json": json.dumps({"a": {"sentences": sentences}}),
        "relations.json": "".join(json.dumps(relation) + "\n" for relation in relations),
    }


_MARKS = {
    2: f"Conn=B-conn|ConnSenses={CAUSE}",
    6: f"Conn=B-conn|ConnSenses={CONDITION}",
    8: "Conn=B-conn|ConnContinues=2",
}
_PDTB3 = _pipes(34, 1, 14, 20, 8)
LAYOUTS = {
    "pcc": {"connectives/a.xml": _pcc(), "syntax/a.xml": _tiger()},
    "pdtb3": {"gold/00/a": _PDTB3, "raw/00/a": TEXT, "trees/a.mrg": "\n".join(TREES)},
    "pdtb2": {
        "gold/00/a.pipe": _pipes(48, 3, 22, 32, 11),
        "raw/00/a": TEXT,
        "trees/a.mrg": "\n".join(TREES),
    },
    "gum": {
        "rst/gdtb/pdtb/gold/00/a": _PDTB3,
        "dep/a.conllu": _conllu(),
        "const/a.ptb": "\n".join(f"(ROOT {tree})" for tree in TREES),
    },
    "conll2016": _conll2016(),
    "conllu": {"a.conllu": "# newdoc id = a\n" + _conllu(lambda t: _MARKS.get(t, "Conn=O"))},
}

LEXICON = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE dimlex SYSTEM "missing.dtd">
<dimlex>
<entry word="weil"><orths>
  <orth type="cont"><part type="single">weil</part></orth>
  <orth type="cont"><part type="single">Weil</part></orth></orths>
  <ambiguity><non_conn>0</non_conn></ambiguity>
  <syn><cat>subj </cat><sem><pdtb3_relation sense="Contingency.Cause.Reason"/></sem></syn></entry>
<entry word="um zu"><orths>
  <orth type="discont"><part type="single">um</part><part type="single">zu</part></orth>
  <orth type="discont"><part type="phrasal">so ... dass</part></orth></orths></entry>
<entry word="mal"><orths><orth type="cont "><part>mal</part><part>ein mal</part><part/></orth>
</orths></entry>
</dimlex>
"""


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder
