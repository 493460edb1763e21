import pytest

from crfrank.errors import Notice

ATTRIBUTES = "@attribute a {0,1}\n@attribute x numeric\n@attribute b {0,1}\n@data\n"
XML = '<labels xmlns="http://mulan.sourceforge.net/labels">{}</labels>'


def test_an_omitted_nominal_value_is_the_first_declared(read, saved):
    saved("t.xml", XML.format('<label name="L"/>'))
    header = "@relation r\n@attribute w {none,'so, that'}\n@attribute L {0,1}\n@data\n"
    rows = read("t.arff", header + "{0 'so, that',1 1}\n{1 1}\n")
    assert (rows.features, rows.labels) == ([{"w=so, that": 1}, {"w=none": 1}], [("L",), ("L",)])


@pytest.mark.parametrize(
    ("count", "labels", "features"),
    [(1, ("a",), {"x": 2.5, "b": 1}), (-1, ("b",), {"a": 1, "x": 2.5})],
)
@pytest.mark.parametrize(
    "row", ["1,2.5,1", "1, 2.5, '1' % note", "{0 1,1 2.5,2 1}", "{2 1, 0 1, 1 2.5}"]
)
def test_meka_counts_labels_from_either_end(read, count, labels, features, row):
    rows = read("t.arff", f"% about\n@RELATION 'r: -C {count}'\n{ATTRIBUTES}{row}\n")
    assert (rows.labels, rows.features) == ([labels], [features])


def test_mulan_xml_wins_over_a_stale_count(read, saved):
    saved("t.xml", XML.format('<label name="b"/>'))
    assert read("t-train.arff", f"@relation 'r: -C 1'\n{ATTRIBUTES}1,0,1\n").labels == [("b",)]


def test_nested_mulan_labels_are_a_hierarchy(dataset, saved):
    saved("t.xml", XML.format('<label name="a"><label name="b"/></label>'))
    data = dataset("t.arff", f"@relation r\n{ATTRIBUTES}1,0,1\n1,0,0\n")
    assert (data.labels, data.taxonomy) == ([("b",), ("a",)], ("a", "a.b"))


def test_a_label_list_loads_no_external_entity(read, saved):
    other = saved("other.txt", '<label name="a"/>')
    doctype = f'<!DOCTYPE labels [<!ENTITY more SYSTEM "{other.as_uri()}">]>'
    saved("t.xml", doctype + XML.format('&more;<label name="b"/>'))
    assert read("t.arff", f"@relation r\n{ATTRIBUTES}1,0,1\n").labels == [("b",)]


def test_strings_missing_values_and_ids(read):
    header = "@relation r\n@attribute id string\n@attribute 'the text' string\n@attribute x real\n"
    rows = read("t.arff", header + "@attribute class {p,q}\n@data\nr1,'it\\'s, 5%',?,q\n")
    assert rows == ([("q",)], [{"x": None}], ["it's, 5%"], ["r1"], None)


def test_clus_tree_drops_ancestors_that_are_spelt_out(dataset):
    header = "@relation r\n@attribute x numeric\n@attribute class hierarchical 01/02,01,03\n@data\n"
    data = dataset("t.arff", header + "1,01@01/02@03\n2,01\n")
    assert (data.labels, data.separator) == ([("01/02", "03"), ("01",)], "/")


def test_clus_graph_is_read_flat_with_ancestors(dataset):
    header = "@relation r\n@attribute x numeric\n@attribute c hierarchical root/a,root/b,a/c,b/c\n"
    with pytest.warns(Notice, match="not a tree"):
        data = dataset("t.arff", header + "@data\n1,c\n")
    assert (data.labels, data.separator) == ([("c", "a", "b")], None)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,2", "this row has 2 values but there are 3 attributes"),
        ("2,2,1", "'2' is not among the declared values (attribute 'a')"),
        ("1,inf,1", "'inf' is not a number (attribute 'x')"),
        ("{7 1}", "'7 1' is not a new attribute index"),
        ("{0 1,0 1}", "'0 1' is not a new attribute index"),
        ("{0 1", "a sparse row ends with `}`"),
    ],
)
def test_a_bad_row_is_named(refusal, row, message):
    text = f"@relation 'r: -C 1'\n{ATTRIBUTES}1,0,1\n{row}\n"
    assert refusal("t.arff", text).startswith(f"t.arff:7: {message}")


def test_labels_are_not_guessed_among_switches(refusal):
    text = "@relation r\n@attribute a {0,1}\n@attribute b {0,1}\n@data\n1,1\n"
    assert "put Mulan's XML file beside this one" in refusal("t.arff", text)


def test_a_row_without_a_class_is_not_labelled_yet(read):
    text = "@relation r\n@attribute x real\n@attribute class {p,q}\n@data\n1,p\n2,?\n3,q\n"
    with pytest.warns(Notice, match="1 of 3 rows are not labelled"):
        rows = read("t.arff", text)
    assert (rows.ids, rows.labels) == ([1, 3], [("p",), ("q",)])
