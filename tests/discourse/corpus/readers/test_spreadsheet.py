from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from crfrank.discourse.corpus import load_corpus
from crfrank.discourse.corpus.readers.options import CorpusOptions
from crfrank.discourse.corpus.readers.spreadsheet import HEADER, spreadsheet_rows
from crfrank.discourse.text.document import Relation
from crfrank.discourse.text.tokenising import tokenise
from crfrank.discourse.validation import _plan
from crfrank.errors import InputError, Notice
from crfrank.formats.tables.writing import write_rows
from crfrank.runtime.files import replacing

TOKENS_ONLY = CorpusOptions(parser="none")
CLEAN = """sentence,connective,senses
"Während er schlief, las sie, um wach zu bleiben.",während,Zeit; Kontrast
"Während er schlief, las sie, um wach zu bleiben.",um … zu,Grund.Zweck
Es schneite während der Nacht.,während,none
"Er ging, während sie blieb.",während,Zeit
"""
EXPECTED = [
    ([((0,), ("Zeit", "Kontrast")), ((7, 9), ("Grund.Zweck",))], []),
    ([], [(2,)]),
    ([((3,), ("Zeit",))], []),
]


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("sheet") / "sheet.csv"


def read(file, text=None):
    if text is not None:
        file.write_text(text, encoding="utf-8")
    documents = load_corpus(file, TOKENS_ONLY)
    assert not any(document.exhaustive for document in documents)
    return [([(r.connective, r.senses) for r in d.relations], d.rejected) for d in documents]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", ""),
        ("sentence,connective,senses", "\ufeffSatz, Konnektor ,Sense(s)"),
        ("Zeit; Kontrast", "Zeit + Kontrast"),
        ("Zeit; Kontrast", "Zeit+Kontrast"),
        ("Zeit; Kontrast", "Zeit; Kontrast.; -"),
        ("Grund.Zweck", "Grund > Zweck"),
        ("Zeit; Kontrast", '"Zeit, Kontrast,"'),
        ("während,Zeit\n", "Während ,zeit\n"),
        ("um … zu", "um...zu"),
        ("um … zu", "um zu"),
        ("Grund.Zweck", "Grund . Zweck"),
        ("none", "None"),
        ("ä", "a\u0308"),
    ],
)
def test_a_sheet_as_people_type_it(file, old, new):
    assert read(file, CLEAN.replace(old, new)) == EXPECTED


def test_a_workbook_with_a_column_for_each_sense(tmp_path):
    workbook = Workbook()
    workbook.active.append(["Sentence", "Connective", "Occurrence", "Sense 1", "Sense 2"])
    workbook.active.append(["As he left as planned", "as", 2, "temporal", "Cause+Belief"])
    workbook.save(tmp_path / "sheet.xlsx")
    assert read(tmp_path / "sheet.xlsx") == [([((3,), ("Temporal", "Cause+Belief"))], [])]


def test_every_row_that_cannot_be_placed_is_named(file):
    rows = "Er kam und sah und siegte.,und,A\n" + "Er wundert sich.,und,A\n" * 11
    with pytest.warns(Notice) as notices:
        assert read(file, CLEAN + rows)[:3] == EXPECTED
    messages = [str(notice.message) for notice in notices]
    assert "sheet.csv:6: 'und' is in the sentence more than once" in messages[0]
    assert "sheet.csv:17: 'und' is not in the sentence" in messages[11]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("senses", "meaning"), "no column is named 'senses'"),
        (CLEAN + "Es schneite während der Nacht.,während,Zeit", "csv:6: this row and line 4"),
        ("sentence,connective,senses\n", "no rows"),
    ],
)
def test_what_cannot_be_read_is_refused(file, text, message):
    with pytest.raises(InputError, match=message):
        read(file, text)


@given(st.data())
def test_what_tag_writes_is_read_back(file, data):
    words = data.draw(
        st.lists(st.sampled_from(["so", "So", "um", "zu", "=", ",", '"']), min_size=1)
    )
    document = tokenise("text", "Davor.\n\n" + " ".join(words))
    tokens = tuple(sorted(data.draw(st.sets(st.integers(2, len(words) + 1), min_size=1))))
    tagged = replace(document, relations=[Relation(tokens, ("Zeit", "A.b"), (0,), probability=0.5)])
    with replacing(file) as stream:
        write_rows(stream, [HEADER, *spreadsheet_rows(tagged)])
    assert read(file) == [([(tokens, ("Zeit", "A.b"))], [])]


@pytest.mark.filterwarnings("ignore::crfrank.errors.Notice")
@given(st.integers(0, len(CLEAN)), st.integers(0, 12), st.text(',;"\n… .a1', max_size=4))
def test_a_damaged_sheet_gives_documents_or_an_input_error(file, start, length, new):
    with suppress(InputError):
        assert read(file, CLEAN[:start] + new + CLEAN[start + length :])


@pytest.mark.parametrize("column", ["file", "Document", "group"])
def test_the_sentences_of_one_text_stay_in_one_fold(file, column):
    rows = [f"text {n % 4},Es taute als Nummer {n} kam.,als,Zeit" for n in range(24)]
    file.write_text("\n".join([f"{column},sentence,connective,senses", *rows]))
    documents = load_corpus(file, TOKENS_ONLY)
    folds = sorted(test.tolist() for _, test in _plan(documents, 10, (), 0).splits)
    assert folds == [list(range(first, 24, 4)) for first in range(4)]
    with pytest.warns(Notice, match="all sentences are from 'text 0'"):
        assert len(_plan(documents[::4], 3, (), 0).splits) == 3


@pytest.mark.parametrize("typed", "'’")
@pytest.mark.parametrize("written", "'’")
@pytest.mark.parametrize(
    ("sentence", "connective", "tokens"),
    [
        ("Il part parce qu'il pleut.", "parce qu'", (2, 3)),
        ("Il part parce qu'il pleut.", "parce que", (2, 3)),
        ("Lorsqu'elle chante il part.", "lorsqu'", (0,)),
        ("Lorsqu'elle chante il part.", "lorsqu", (0,)),
        ("Il reste jusqu'à ce qu'on parte.", "jusqu'à ce qu'", (2, 3, 4, 5)),
        ("Il s'en va si on chante.", "si", (4,)),
        ("Il court afin d'être là.", "afin de", (2, 3)),
        ("Piove e anch'io parto.", "anch'", (2,)),
        ("It's late and we don't go although it's dry.", "although", (6,)),
    ],
)
def test_elided_connectives(file, sentence, connective, tokens, typed, written):
    row = f"{sentence.replace(chr(39), written)},{connective.replace(chr(39), typed)},Cause"
    assert read(file, f"sentence,connective,senses\n{row}\n") == [([(tokens, ("Cause",))], [])]
