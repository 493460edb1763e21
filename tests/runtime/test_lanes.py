import numpy as np
from numba import njit

from crfrank.runtime.lanes import add_lanes, aligned_zeros, clamped_exp, filled, load, store


@njit
def exp_in_place(powers):
    total = 0.0
    for start in range(0, len(powers), 8):
        lanes = load(powers, start, filled(8, 0))
        total += add_lanes(lanes)
        store(powers, start, clamped_exp(lanes))
    return total


def test_exp_is_accurate_over_its_whole_range():
    powers = np.linspace(-83, 80, 80_000, dtype=np.float32)
    result = powers.copy()
    np.testing.assert_allclose(exp_in_place(result), powers.sum(dtype=float), rtol=1e-6)
    np.testing.assert_allclose(result, np.exp(powers.astype(float)), rtol=3e-7)


def test_exp_clamps_what_is_out_of_range():
    powers = np.array([-np.inf, -1e30, -84, 0, 84, 1e30, np.inf, np.nan], np.float32)
    exp_in_place(powers)
    np.testing.assert_allclose(powers, np.exp([-83, -83, -83, 0, 83, 83, 83, 83]), rtol=3e-7)


def test_aligned_arrays_start_on_a_cache_line():
    assert all(aligned_zeros(rows, 3).ctypes.data % 64 == 0 for rows in range(1, 40))
