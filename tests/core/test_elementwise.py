"""The functions for arrays agree with those for numbers."""

import math

import numpy as np

from obliq.elementwise import hypot


def test_hypot_keeps_its_digits_where_the_squares_do_not():
    sizes = [0, 5e-324, 3e-170, 1e-155, -0.7, 3, 2e154, 1e300, math.inf, math.nan]
    expected = [[math.hypot(a, b) for b in sizes] for a in sizes]
    np.testing.assert_allclose(hypot(np.array(sizes)[:, None], np.array(sizes)), expected, rtol=5e-16)
