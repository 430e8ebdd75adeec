"""Points with no line are told apart from bad input."""

import pytest

import obliq
from obliq.errors import NoLine

RISING, LEVEL = [1.0, 2.0, 3.0, 4.0], [2.0] * 4
SQUARE = [1.0, 1.0, 3.0, 3.0], [1.0, 3.0, 1.0, 3.0]
ERRORS = {"x_sd": 0.1, "y_sd": 0.1}


@pytest.mark.parametrize(
    ("x", "y", "method", "status"),
    [
        (LEVEL, RISING, obliq.BCES(**ERRORS, line="y-on-x"), "constant x"),
        (RISING, LEVEL, obliq.BCES(**ERRORS, line="x-on-y"), "constant y"),
        (*SQUARE, obliq.BCES(**ERRORS, line="bisector"), "uncorrelated"),
        (RISING, RISING, obliq.BCES(x_sd=9, y_sd=1, line="y-on-x"), "not determined"),
        (LEVEL, RISING, obliq.IntrinsicScatter(**ERRORS), "constant x"),
        (RISING, RISING, obliq.IntrinsicScatter(x_sd=9, y_sd=1), "not determined"),
        (LEVEL, RISING, obliq.WeightedDeming(lam=1), "constant x"),
        (LEVEL, LEVEL, obliq.York(**ERRORS), "one place"),
        (*SQUARE, obliq.York(**ERRORS), "round cloud"),
        (LEVEL, RISING, obliq.York(x_sd=0, y_sd=1), "constant x"),
        (LEVEL, RISING, obliq.TheilSen(), "constant x"),
        (LEVEL, RISING, obliq.RepeatedMedian(), "constant x"),
        (LEVEL, LEVEL, obliq.PassingBablok(), "one place"),
    ],
)
def test_sound_points_with_no_line_have_a_status(x, y, method, status):
    with pytest.raises(NoLine) as refusal:
        obliq.fit(x, y, method)
    assert refusal.value.status == status


@pytest.mark.parametrize(
    ("method", "options"),
    [(obliq.York(x_sd=-1, y_sd=1), {}), (obliq.TheilSen(), {"through": (0, 0)}), (obliq.WeightedDeming(lam=1), {})],
)
def test_bad_input_is_not_passed_off_as_no_line(method, options):
    with pytest.raises(obliq.ObliqError) as refusal:
        obliq.fit([0, 1, 2, 3], RISING, method, **options)
    assert not isinstance(refusal.value, NoLine)
