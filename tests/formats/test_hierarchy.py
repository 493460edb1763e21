import pandas as pd
import pytest

from crfrank.errors import Notice
from crfrank.forest.taxonomy import Taxonomy
from crfrank.formats.hierarchy import read_hierarchy

ROWS = "text,labels\nmy money back,Refund; Billing\nlet me in,login\n"
TREES = {
    "dots.txt": "# comment\nBilling.Refund\nLogin\n",
    "arrows.txt": "Billing > Refund\nLogin\n",
    "levels.csv": "Billing,Refund\nLogin,\n",
    "outline.txt": "- Billing\n    - Refund\n- Login\n",
    "edges.csv": "Child;Parent\nRefund;Billing\nLogin;\n",
    "labels.csv": "label,description\nBilling.Refund,\nLogin,cannot get in\n",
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


@pytest.mark.parametrize("ending", ["csv", "tsv", "xlsx"])
@pytest.mark.parametrize("first", ["Billing > Refund", "Billing.Refund", "node.js"])
def test_a_table_describes_its_labels(dataset, tmp_path, ending, first):
    described = {first: 'wants "money" back; at once,\nor a.s.a.p. > 0', "Login": None}
    frame = pd.DataFrame({"Description": described.values(), "rows": 3, "Label": list(described)})
    path = tmp_path / f"labels.{ending}"
    if ending == "xlsx":
        frame.to_excel(path, index=False)
    else:
        frame.to_csv(path, index=False, sep="," if ending == "csv" else "\t")
    assert read_hierarchy(path, None).to_dict() == described
    data = dataset("t.csv", f"text,labels\nmy money back,{first}\n", taxonomy=path)
    assert (data.taxonomy, data.descriptions) == (tuple(described), {first: described[first]})


def test_descriptions_follow_their_labels_into_the_tree(dataset, saved):
    table = saved("labels.csv", "parent;label;description\n;Billing;money\nBilling;Refund;back\n")
    data = dataset("t.csv", "text,labels\nmy money back,Billing > Refund\n", taxonomy=table)
    assert data.descriptions == {"Billing": "money", "Billing > Refund": "back"}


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
        ("label,description\nx,one\nx,two\n", "tree.txt:3: 'x' has another description"),
        ("label,description\nx,one\n,two\n", "tree.txt:3: this description has no label"),
        ("A.x\nB.x\n", "could be A.x or B.x"),
    ],
)
def test_a_hierarchy_that_cannot_be_meant(refusal, saved, tree, cause):
    assert cause in refusal("t.txt", "__label__x hi", taxonomy=saved("tree.txt", tree))
