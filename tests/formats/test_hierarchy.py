import pytest

from crfrank.errors import Notice
from crfrank.forest.taxonomy import Taxonomy

ROWS = "text,labels\nmy money back,Refund; Billing\nlet me in,login\n"
TREES = {
    "dots.txt": "# comment\nBilling.Refund\nLogin\n",
    "arrows.txt": "Billing > Refund\nLogin\n",
    "levels.csv": "Billing,Refund\nLogin,\n",
    "outline.txt": "- Billing\n    - Refund\n- Login\n",
    "edges.csv": "Child;Parent\nRefund;Billing\nLogin;\n",
    "nested.json": '{"Billing": ["Refund"], "Login": []}',
    "mulan.xml": '<l><label name="Billing"><label name="Refund"/></label><label name="Login"/></l>',
}


@pytest.mark.parametrize("name", TREES)
def test_a_taxonomy_places_flat_names(dataset, saved, name):
    with pytest.warns(Notice, match="reading 'login' as 'Login'"):
        data = dataset("t.csv", ROWS, taxonomy=saved(name, TREES[name]))
    assert data.labels == [("Refund",), ("Login",)]
    assert Taxonomy(data.separator, data.taxonomy).path("Refund") == ("Billing", "Refund")


@pytest.mark.parametrize("graph", ["parent,child\nA,x\nB,x\n", "A\n  x\nB\n  x\n"])
def test_a_hierarchy_that_is_no_tree_is_read_flat(dataset, saved, graph):
    with pytest.warns(Notice, match="not a tree"):
        data = dataset("t.txt", "__label__x hi", taxonomy=saved("graph.txt", graph))
    assert (data.labels, data.separator) == ([("x", "A", "B")], None)


@pytest.mark.parametrize("name", TREES)
def test_a_taxonomy_adopts_the_separator_of_the_labels(dataset, saved, name):
    rows = "text,labels\nmy money back,Billing > Refund; Billing\n"
    data = dataset("t.csv", rows, taxonomy=saved(name, TREES[name]))
    assert (data.labels, data.separator) == ([("Billing > Refund",)], " > ")


def test_whole_paths_tell_leaves_of_one_name_apart(dataset, saved):
    tree = "A.other\nB.other\n"
    data = dataset("t.txt", "__label__A.other hi\n__label__B.other ho", taxonomy=saved("t", tree))
    assert (data.labels, data.separator) == ([("A.other",), ("B.other",)], ".")


def test_a_label_without_a_place_is_mentioned(dataset, saved):
    with pytest.warns(Notice, match="no place for 'z'"):
        dataset("t.txt", "__label__x __label__z hi", taxonomy=saved("tree.txt", "A.x\n"))


@pytest.mark.parametrize(
    ("tree", "cause"),
    [
        ("parent,child\nx,y\ny,x\n", "is its own ancestor"),
        ("A.b\n", "none of the labels"),
        ("A.x\nB.x\n", "could be A.x or B.x"),
    ],
)
def test_a_hierarchy_that_cannot_be_meant(refusal, saved, tree, cause):
    assert cause in refusal("t.txt", "__label__x hi", taxonomy=saved("tree.txt", tree))
