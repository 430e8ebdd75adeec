"""Functions that take a number or an array, so that one formula serves one line or many.

NumPy's own functions would do, but take 20 times as long on a number.
"""

import math
from typing import Any

import numpy as np
from numpy import ndarray


def choose(condition: Any, if_true: Any, if_false: Any) -> Any:
    if type(condition) is ndarray:
        return np.where(condition, if_true, if_false)
    return if_true if condition else if_false


def anywhere(condition: Any) -> bool:
    return bool(condition.any() if type(condition) is ndarray else condition)


def sqrt(value: Any) -> Any:
    return np.sqrt(value) if type(value) is ndarray else math.sqrt(value)


def hypot(a: Any, b: Any) -> Any:
    if type(a) is not ndarray and type(b) is not ndarray:
        return math.hypot(a, b)
    # NumPy's own takes several times as long, so it is kept for squares that overflow or lose digits.
    with np.errstate(over="ignore", under="ignore"):
        root = np.asarray(np.sqrt(np.square(a, dtype=float) + np.square(b, dtype=float)))
    return np.hypot(a, b, out=root, where=~((root > 1e-150) & (root < math.inf)))[()]


def larger(a: Any, b: Any) -> Any:
    return np.maximum(a, b) if type(a) is ndarray or type(b) is ndarray else b if b > a else a


def smaller(a: Any, b: Any) -> Any:
    return np.minimum(a, b) if type(a) is ndarray or type(b) is ndarray else b if b < a else a
