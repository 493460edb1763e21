import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from crfrank.rows.instances import Instances
from crfrank.rows.stacking import stack_rows


@st.composite
def parts(draw):
    names = draw(st.lists(st.sampled_from("abcde"), unique=True))
    row = st.lists(st.sampled_from([0, 1, 2.5]), min_size=len(names), max_size=len(names))
    rows = draw(st.lists(row, max_size=3))
    values = np.array(rows, float).reshape(len(rows), len(names))
    return Instances(draw(st.sampled_from([np.array, sparse.csr_array]))(values), names)


def as_dicts(instances):
    rows = sparse.csr_array(instances.values).toarray().tolist()
    return [{n: x for n, x in zip(instances.names, row, strict=True) if x} for row in rows]


@given(st.lists(parts(), min_size=1, max_size=4))
def test_every_value_stays_under_its_name_and_no_part_changes(given_parts):
    rows = [row for part in given_parts for row in as_dicts(part)]
    stacked = stack_rows(given_parts)
    assert as_dicts(stacked) == rows
    assert [row for part in given_parts for row in as_dicts(part)] == rows
    assert stacked.names == list(dict.fromkeys(n for part in given_parts for n in part.names))
    assert sparse.csr_array(stacked.values).has_canonical_format


def test_dense_parts_of_the_same_columns_stay_dense_and_keep_their_texts():
    stacked = stack_rows(Instances(np.full((1, 2), n), ["a", "b"], [str(n)]) for n in (1, 2))
    assert (stacked.values.tolist(), stacked.texts) == ([[1, 1], [2, 2]], ["1", "2"])
