import gzip

import pytest
from openpyxl import Workbook

from crfrank.errors import Notice
from crfrank.formats.read import read_dataset

TICKETS = (
    "ticket_id,message,amount,plan,tags\n"
    "t1,Bitte Geld zurück für März,1250.5,Pro,Billing > Refund; Login\n"
    't2,"I cannot log in, again",,Free,Login\n'
    "t3,Where is my last invoice,3,Pro,Billing > Invoice\n"
    "t4,Just saying thank you all,0.25,Pro,\n"
)
LABELS = [("Billing > Refund", "Login"), ("Login",), ("Billing > Invoice",), ()]
GERMAN = (
    "ticket_id;message;amount;plan;tags\n"
    't1;Bitte Geld zurück für März;1.250,50 €;Pro;"Billing > Refund; Login"\n'
    "t2;I cannot log in, again;n/a;Free;Login\n"
    "t3;Where is my last invoice;3;Pro;Billing > Invoice\n"
    "t4;Just saying thank you all;0,25;Pro;\n"
)
AS_SAVED = {
    "byte order mark": "\ufeff" + TICKETS,
    "an empty file joined on": TICKETS + "\ufeff",
    "CRLF": TICKETS.replace("\n", "\r\n"),
    "CR": TICKETS.replace("\n", "\r"),
    "no last line end": TICKETS.rstrip(),
    "gzip": gzip.compress(TICKETS.encode(), mtime=0),
    "semicolons and decimal commas": GERMAN,
    "Excel's hint": "sep=;\n" + GERMAN,
    "title": "Tickets, March,,,,\n\n" + TICKETS,
    "empty rows": TICKETS.replace("\nt3", "\n\n,,,,\nt3") + ",,,,\n",
    "units": TICKETS.replace("\nt1", "\n,,[€],-,\nt1"),
    "wide digits": TICKETS.replace("0.25", "０．２５"),
    "totals": TICKETS + "Total,,1253.75,,\n\n",
    "Markdown fence": f"```csv\n{TICKETS}```\n",
    "empty columns": TICKETS.replace("\n", ",,\n"),
    "repeated header": TICKETS.replace("t4", TICKETS.splitlines()[0] + "\nt4"),
    "spaces": TICKETS.replace(",Pro,", " , Pro , ").replace("tags", " Tags "),
    "case": TICKETS.replace("Free,Login", "Free,login ").replace("3,Pro", "3,PRO"),
    "full stop and wide letters": TICKETS.replace("3,Pro", "3,Pro.").replace("25,Pro", "25,Ｐｒｏ"),
    "tight paths": TICKETS.replace("Billing > Invoice", "Billing>Invoice"),
    "decomposed umlauts": TICKETS.replace("ü", "u\u0308").replace("ä", "a\u0308"),
    "a list as pandas writes it": TICKETS.replace("Free,Login", "Free,['Login']"),
}


def test_columns_get_their_roles(dataset, content):
    data = dataset("t.csv", TICKETS)
    assert list(data.schema.roles.values()) == [
        "id",
        "text",
        "numeric",
        "categorical",
        "labels",
    ]
    rows = content(data)
    assert (rows.ids, rows.labels, data.separator) == (["t1", "t2", "t3", "t4"], LABELS, " > ")
    assert rows.features[:2] == [
        {"amount": 1250.5, "plan=Pro": 1},
        {"amount": None, "plan=Free": 1},
    ]
    assert rows.texts[1] == "I cannot log in, again"


@pytest.mark.filterwarnings("ignore::crfrank.errors.Notice")
@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize("how", AS_SAVED)
def test_a_file_as_people_save_it_gives_the_clean_result(read, how, large, request):
    clean = read("t.csv", TICKETS)
    if large:
        request.getfixturevalue("small_blocks")
    assert read("t.csv", AS_SAVED[how]) == clean


def test_blocks_give_what_single_rows_give(read, request):
    rows = [
        f'r{n},"some ""quoted""\nwords {n}",{n * n / 4},{"ab"[n % 2]},{n % 2},1\n'
        for n in range(40)
    ]
    text = "id,text,x,kind,label_a,label_b\n" + "".join(rows)
    expected = read("t.csv", text)
    request.getfixturevalue("small_blocks")
    assert read("t.csv", text) == expected
    assert expected.labels[:2] == [("label_b",), ("label_a", "label_b")]


def test_a_header_that_is_repeated_far_down_is_no_row(read, small_blocks):
    half = "\ufefftext,labels\n" + "some words in a row,a\n" * 20
    assert read("t.csv", half * 2).labels == [("a",)] * 40


def test_stray_quotes_in_tab_separated_text_swallow_no_row(read, small_blocks):
    texts = ['"so he said', "plain", 'a 5"'] * 9
    assert read("t.tsv", "text\tlabels\n" + "".join(f"{t}\ta\n" for t in texts)).texts == texts


def test_a_workbook(tmp_path, content):
    book = Workbook()
    book.active.append(["Exported in March"])
    sheet = book.create_sheet("Data")
    for row in [["id", "size", "labels"], ["a", 1.234, "x;y"], ["b", None, "y"], ["Total", 1.234]]:
        sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    with pytest.warns(Notice, match="'Data' only|row of totals"):
        rows = content(read_dataset(tmp_path / "t.xlsx"))
    assert (rows.labels, rows.features) == ([("x", "y"), ("y",)], [{"size": 1.234}, {"size": None}])


@pytest.mark.parametrize(
    "date",
    [
        "2024-03-14",
        "14.03.2024",
        "3/14/24",
        "14.03.24 09:30",
        "45365",
        "14 Mar 2024",
        "2024-03-14T09:30:00+01:00",
    ],
)
@pytest.mark.parametrize("name", ["created", "Opened at"])
def test_a_date_is_no_feature(read, date, name):
    assert read("t.csv", f"{name},x,labels\n{date},2,a\n")[1:3] == ([{"x": 2}], None)


def test_only_the_last_row_can_be_one_of_totals(read):
    assert read("t.csv", "labels,x\nTotal,2\nPartial,1\n").labels == [("Total",), ("Partial",)]


@pytest.mark.parametrize("choice", ["toxic..hate", "toxic,threat,hate", "t?[xr]*,hate"])
def test_labels_in_columns_of_their_own(read, choice):
    rows = read("t.csv", "paid,toxic,threat,hate\n1,1,0,yes\n0,0,,x\n", labels=choice)
    assert (rows.labels, rows.features) == ([("toxic", "hate"), ("hate",)], [{"paid": 1}, {}])


def test_options_choose_columns_and_separators(read):
    text = "key,who,words,zip,note,kind\n7,ann,hi,1010,x,a/b+c\n3,bob,yo,2020,y,c\n"
    options = {"id": "key", "group": "who", "text": "words", "categorical": "zip", "ignore": "note"}
    rows = read("t.csv", text, labels="Kind", tag_separator="+", path_separator="/", **options)
    features = [{"zip=1010": 1}, {"zip=2020": 1}]
    assert rows == ([("a/b", "c"), ("c",)], features, ["hi", "yo"], ["7", "3"], ["ann", "bob"])


@pytest.mark.parametrize("name", ["id", "ID", "customer_id", "docId", "", "Unnamed: 0", "Nr."])
def test_an_id_never_becomes_a_feature(read, name):
    rows = read("t.csv", f"{name},x,labels\n17,0.5,a\n4,1.5,b\n99,2,a\n")
    assert (rows.ids, rows.features[0]) == (["17", "4", "99"], {"x": 0.5})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("text,topic,category\nhi,a,b\n", "t.csv: the label column is ambiguous"),
        ("x,colour,shape\n1,red,round\n", "t.csv: the label column is ambiguous"),
        ("x,labels\n1,a\n2,b\nmany,a\n", "t.csv:4: 'many' in the column 'x' is not a number"),
        ("x;labels\n1.250;a\n", "t.csv:2: '1.250' could be a fraction or thousands"),
        ("x;labels\n1,5;a\n2.5;b\n", "t.csv:3: '2.5' in the column 'x' does not have ','"),
        ("text,labels\nhi,a\nho,b\nso, what,b\n", "t.csv:4: this row has 3 cells"),
        ('text,labels\nhi,a\n"open,b\nmore,a\n', "t.csv:3: a quote in this row is not closed"),
        ("x,x,labels\n1,2,a\n", "t.csv:2: '1\\n2' in the column 'x' is several numbers"),
        ("text,labels\n", "t.csv: there are no instances"),
        ("text,labels\nhi there,\n", "t.csv: no row has a label"),
        ("", "t.csv: the file is empty"),
    ],
)
def test_what_is_unclear_is_refused_with_its_line(refusal, text, message):
    assert refusal("t.csv", text).startswith(message)


def test_a_known_header_settles_the_delimiter(read):
    assert read("t.tsv", 'labels\ttext\na\t"x|\n|y"\n').texts == ["x|\n|y"]


def test_a_misspelt_column_gets_a_suggestion(refusal):
    assert "did you mean 'tags'?" in refusal("t.csv", TICKETS, labels="tagz")


def test_later_files_are_matched_by_name(dataset, read):
    trained = dataset("t.csv", TICKETS)
    rows = read(
        "new.csv", "PLAN,extra,Amount ,message\npro,7,2,hello\n", like=trained, keep_case=True
    )
    assert rows == (None, [{"amount": 2, "plan=pro": 1}], ["hello"], [1], None)


def test_a_column_that_a_later_file_lacks_is_missing_and_not_zero(dataset, read):
    trained = dataset("t.csv", TICKETS)
    with pytest.warns(Notice, match="lacks 'amount', 'plan'"):
        rows = read("new.csv", 'message\nhello, you\n""\nbye\n', like=trained)
    assert (rows.texts, rows.features) == (["hello, you", "", "bye"], [{"amount": None}] * 3)
