import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from vidtell.metrics.arrays import Multimap

keys = st.lists(st.sampled_from([0, 1, 2, 7, -1, 2**59, 2**61, 2**63 - 1, -(2**63)]), max_size=20)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(keys, keys)
def test_a_multimap_finds_every_value_in_its_first_order(stored, asked):
    query, value = Multimap.of(np.array(stored, np.int64)).lookup(np.array(asked, np.int64))
    assert list(zip(query, value, strict=True)) == [
        (i, j) for i, wanted in enumerate(asked) for j, key in enumerate(stored) if key == wanted
    ]
