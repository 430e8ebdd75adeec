"""Other tools' answers on simulated data, and the traps that tools fall into."""

import json
from pathlib import Path

import numpy as np
import pytest

import obliq

FOLDER = Path(__file__).parent / "reference"
CASES = [case for name in ("generated", "traps") for case in json.loads((FOLDER / name / "cases.json").read_text())]


def fit_case(case):
    method = case["method"] if case["method"].islower() else getattr(obliq, case["method"])(**case["params"])
    options = {"interval": case["interval"], "level": case.get("level", 0.95), **case.get("options", {})}
    if "data" in case:
        return obliq.fit(case["x"], case["y"], method, data=FOLDER / "generated" / "data" / case["data"], **options)
    return obliq.fit(*(np.array(case[axis], dtype=case.get("dtype", float)) for axis in "xy"), method, **options)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case(case):
    if "error" in case:
        with pytest.raises(obliq.ObliqError, match=case["error"]):
            fit_case(case)
        return
    fit = fit_case(case)
    assert case["expect"]
    for key, wanted in case["expect"].items():
        if key == "bias_at":
            got, wanted = fit.bias(wanted["at"]), [wanted["bias"], wanted["low"], wanted["high"]]
        else:
            got = getattr(fit, key)
        np.testing.assert_allclose(got, np.array(wanted, dtype=float), case["rtol"], case.get("atol", 0), err_msg=key)
