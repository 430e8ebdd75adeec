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
    return np.hypot(a, b) if type(a) is ndarray or type(b) is ndarray else math.hypot(a, b)


def larger(a: Any, b: Any) -> Any:
    return np.maximum(a, b) if type(a) is ndarray or type(b) is ndarray else b if b > a else a


def smaller(a: Any, b: Any) -> Any:
    return np.minimum(a, b) if type(a) is ndarray or type(b) is ndarray else b if b < a else a
