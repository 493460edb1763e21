"""A damaged file gives rows or an InputError. Set CRFRANK_MUTATIONS for a longer run."""

import gzip
import io
import os
import random
import re
import traceback

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook
from scipy import sparse

from crfrank.errors import InputError
from crfrank.formats.read import read_batches, read_dataset
from crfrank.formats.write import write_dataset

pytestmark = [
    pytest.mark.filterwarnings("error"),
    pytest.mark.filterwarnings("ignore::crfrank.errors.Notice"),
]

MUTATIONS = int(os.environ.get("CRFRANK_MUTATIONS", 50))
TABLE = (
    'id,text,size,colour,labels\n1,"Hi, you ""two""",1.5,red,A.x; B\n2,"two\nlines",2,blue,B\n'
    "3,später dann mal,,red,\"['A.y', 'B']\"\n4,just some more words,-3e2,,\n" * 2
)
SAMPLES = {
    "native.jsonl": '{"id": 1, "group": 2, "labels": ["A.x"], "features": {"f": 1.5, "c": "v"}}\n'
    '{"id": "b", "labels": [], "features": ["f", "g"], "text": "sp\\u00e4ter"}\n'
    '{"labels": "B", "features": [0.5, null]}\n',
    "array.json": '[{"a": 1, "b": {"c": [1, 2]}, "tags": ["x"]},\n{"a": "v", "tags": [2]}]',
    "tags.csv": TABLE,
    "objects.csv": "text,country,cats\n"
    + """a b c,"UK, US","{'x': 1, 'y': 0.5}"\nd e f,UK,"{'x': None, 'y': 1}"\ng,US,[x]\n""" * 2,
    "headless.tsv": "d1\ta b\tsome words in a row\nd2\tb\tmore words than that\n",
    "prodigy.jsonl": '{"text": "a b", "label": "x", "answer": "accept", "_input_hash": 1}\n'
    '{"text": "c", "accept": ["y"], "answer": "ignore", "meta": {"a": 1}}\n',
    "studio.json": '[{"id": 1, "data": {"text": "a b"}, "annotations": [{"result": '
    '[{"value": {"choices": ["x"]}}, {"value": {"taxonomy": [["y", "z"]]}}]}]}]',
    "studio.csv": "annotation_id,annotator,created_at,id,lead_time,q,r,text,updated_at\n"
    '1,1,,1,2.5,"{""choices"":[""x"",""y""]}",a,some words here,\n2,2,,1,3,x,b,some words here,\n',
    "doccano.jsonl": '{"id": 1, "text": "a", "label": ["x", "y"], "Comments": []}\n'
    '{"id": 1, "text": "a", "label": [], "Comments": ["b"]}\n',
    "doccano.txt": '"__label__a one, ""two""\nthree __comment__so"\n__label__b four \n',
    "levels.csv": "text,cat1,cat2,keep_case (option)\na b c,x,{y},true\nd e f,z,<v><w>,true\n",
    "vector.jsonl": '{"text": "a", "x": 1, "y": 0, "labels": [1, 0]}\n'
    '{"text": "b", "x": 1, "y": 1, "labels": [1, 1]}\n',
    "answers.csv": "id,labels,probability,P(a)\n1,a; b,0.5,0.6\n2,,0.1,0.2\n",
    "argilla.jsonl": '{"fields": {"text": "a"}, "responses": {"q": [{"value": ["x"]}]}}\n'
    '{"text": "b", "label.responses": ["y"], "label.responses.status": ["submitted"]}\n',
    "marks.tsv": "x\ty\tlabel_a\tlabel_b\n" + "1,5\t7 %\t1\t0\n2,25\t3\t0\t1\n0\t?\t1\t1\n" * 3,
    "meka.arff": "% note\n@relation 'r: -C 2'\n@attribute A {0,1}\n@attribute B {1,0}\n"
    "@attribute 'n m' real\n@attribute w {none,'so, that'}\n@attribute s string\n@data\n"
    "1,0,1.5,none,'a \\'b\\''\n{0 1,2 ?,3 'so, that'}\n0,1,2,none,c\n",
    "sparse.arff": "@relation 'r: -C -1'\n@attribute f numeric\n@attribute g {0,1}\n"
    "@attribute L {0,1}\n@data\n{0 2.5,2 1}\n{1 1}\n{}\n",
    "clus.arff": "@RELATION r\n@ATTRIBUTE f numeric\n@ATTRIBUTE class hierarchical 1,1/2,3\n"
    "@DATA\n0.5,1/2@3\n?,1\n",
    "graph.arff": "@relation r\n@attribute f numeric\n"
    "@attribute class hierarchical root/a,root/b,a/c,b/c\n@data\n1,c\n2,a@b\n",
    "rows.svm": '# label 0 "a"\n4 9 3\n0,1 qid:1 1:1 7:0.5 # note\n 2:1\n1\n2 3:-1e3\n',
    "rows.fasttext": "__label__a __label__b%20c some words\nmore __label__a später\n",
    "rows.crfsuite": "A|B\tw=a\tn:2.5\tc\\:d\nB\tw=b\n\nA\tw=a:0.5\n",
    "taxonomy.txt": "A.x\nA.y\nB\n",
    "taxonomy.md": "- A\n  - x\n  - y\n- B\n",
    "taxonomy.csv": "parent,child\nA,x\nB,x\n,A\n",
    "taxonomy.tsv": "label\tdescription\nA > x\tone\nA > y\t\nB\ttwo\n",
    "taxonomy.json": '{"A": ["x", {"y": []}], "B": null}',
    "taxonomy.xml": '<labels><label name="A"><label name="x"/></label><label name="B"/></labels>',
}
PIECES = [
    *(bytes([byte]) for byte in b"\n\r\t ,;:|\"'\\{}[]?%@#=./-01\0\xff"),
    *(
        word.encode()
        for word in ["nan", "inf", "1e999", "9" * 30, "null", "true", "\\ud800", "²", "٣"]
    ),
    *(
        word.encode()
        for word in ["\ufeff", "\u2028", "\x0c", "id", "labels", "text", "__label__", "qid:"]
    ),
]


def workbook():
    book, stream = Workbook(), io.BytesIO()
    for row in [["text", "size", "labels"], ["a few words", 1.5, "a;b"], ["more words", None, "b"]]:
        book.active.append(row)
    book.save(stream)
    return stream.getvalue()


def mutated(data, rng):
    for _ in range(rng.choice([1, 1, 2, 4])):
        units = rng.choice([rb"(?s).", rb"\w+|\W", rb".*\n|.+"])
        parts = re.findall(units, data) or [b""]
        at, other = rng.randrange(len(parts)), rng.choice(parts)
        piece = rng.choice(PIECES)
        parts[at] = rng.choice(
            [b"", piece, piece + parts[at], other, parts[at] * rng.choice([2, 50])]
        )
        data = b"".join(parts[: at + 1] if rng.random() < 0.05 else parts)
    return data


@pytest.mark.parametrize("name", [*SAMPLES, "tags.csv.gz", "tags.xlsx", "tags.parquet"])
def test_a_mutation_gives_rows_or_an_input_error(name, saved, tmp_path, request):
    packed = {"tags.csv.gz": gzip.compress(TABLE.encode(), mtime=0), "tags.xlsx": workbook()}
    packed["tags.parquet"] = pd.read_csv(io.StringIO(TABLE), nrows=4).to_parquet()
    sample, rng = packed.get(name) or SAMPLES[name].encode(), random.Random(name)

    def read(data, file_name, like=None):
        path, options = saved(file_name, data), {}
        if name.startswith("taxonomy"):
            path, options = saved("rows", "__label__x __label__B hi"), {"taxonomy": path}
        return (
            list(read_batches(path, like=like, **options))
            if like
            else [read_dataset(path, **options)]
        )

    (original,), refused, crashes = read(sample, name), 0, {}
    for number in range(MUTATIONS):
        if number == MUTATIONS // 2:
            request.getfixturevalue("small_blocks")
        data = mutated(sample, rng)
        try:
            like = rng.choice([None, None, original])
            for batch in read(data, rng.choice([name, name, "unnamed"]), like):
                assert_sound(batch)
            formats = ["jsonl", "csv", "arff", "svmlight", "fasttext", "crfsuite"]
            if not like:
                write_dataset(batch, "-", rng.choice(formats))
        except InputError:
            refused += 1
        except Exception:
            crashes[traceback.format_exc(limit=-2)] = data
    assert not crashes, "\n".join(f"{data!r}\n{trace}" for trace, data in crashes.items())
    assert refused < MUTATIONS or name in packed


def assert_sound(data):
    values = sparse.csr_array(data.instances.values)
    values.check_format(full_check=True)
    assert not np.isinf(values.data).any()
    assert len(set(data.instances.names)) == values.shape[1]
    for column in (data.ids, data.labels, data.groups, data.instances.texts):
        assert column is None or len(column) == len(data)
    assert all(tag and isinstance(tag, str) for tags in data.labels or () for tag in tags)
