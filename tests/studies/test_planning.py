"""plan_agreement, against the theory of a mean and against studies simulated apart from it."""

import json

import pytest

import obliq
from obliq.studies.planning import plan_agreement
from obliq.studies.planning.trials import Trials


def test_the_chance_is_that_of_theory():
    """In the middle of an even range, a parabola has 9/4 of the line's variance. A pass costs 3/4 of that excess.

    The differences have an SD of 5, so a margin of 2 needs (1 + 15/16)·((1.96 + 0.84)·5/2)² + 2 = 97.
    """
    plan = plan_agreement((0, 200), 100, 6, sd=(3, 4), bias=4, n=97, method="deming", simulations=150)
    assert plan.chance == pytest.approx(0.8, abs=0.07)
    assert plan.lam == 1.78


@pytest.mark.parametrize("size", [25, 700])
def test_the_search_finds_where_a_known_chance_is_reached(monkeypatch, size):
    """The chance is Φ(2.8·√(n/size) − 1.96), which is 0.8 at that size."""
    monkeypatch.setattr(Trials, "_passes", lambda self, n: self.rng.normal() < 2.8 * (n / size) ** 0.5 - 1.96)
    plan = plan_agreement((0, 200), 100, 6, sd=3, chance=0.8)
    assert 0.9 * size <= plan.n <= 1.25 * size
    assert plan.chance >= 0.8


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"bias_percent": 5}, "no number of samples"),
        ({"at": 400}, "both sides"),
        ({"allowable": None}, "nothing to pass"),
        ({"sd": 0}, "imprecision"),
        ({"chance": 90}, "such as 0.9"),
        ({"x_range": (400, 40)}, "lowest level"),
        ({"allowable": 0.01, "method": "deming"}, "Even 2,000 samples"),
    ],
)
def test_what_cannot_be_planned_is_refused(change, message):
    with pytest.raises(obliq.ObliqError, match=message):
        plan_agreement(**{"x_range": (40, 400), "at": 100, "allowable": 5, "sd": 3} | change)


def test_the_command(command):
    flags = "plan --range 40:400 --cv 2% --cv 3 --at 70,200 --allowable-percent 5 -n 30 --simulations 20"
    assert "With 30 samples" in command(*flags.split())[1]
    found = json.loads(command(*flags.split(), "--json")[1])
    assert (found["study"]["cv_percent"], found["limits"]["at"]) == ([2, 3], [70, 200])
