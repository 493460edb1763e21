import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from crfrank import Instances
from crfrank.discourse.features.groups import per_connective

VALUES = st.lists(st.sampled_from([0.0, 0.5, -2.0]), min_size=2, max_size=2)


@given(st.lists(st.tuples(st.sampled_from(["so", "as", ""]), VALUES), min_size=1, max_size=6))
def test_copies_per_connective_are_those_of_joining_the_names(rows):
    forms, values = zip(*rows, strict=True)
    instances = Instances(np.array(values), ["a:x", "b:y:z"])
    for group, patterns in [(None, ["a:{}&x", "b:{}&y:z"]), ("c", ["c:{}&a:x", "c:{}&b:y:z"])]:
        copies = per_connective(instances, forms, group)
        for (form, own), copied in zip(rows, copies.values.toarray(), strict=True):
            expected = {p.format(form): v for p, v in zip(patterns, own, strict=True) if v and form}
            assert {n: v for n, v in zip(copies.names, copied, strict=True) if v} == expected
