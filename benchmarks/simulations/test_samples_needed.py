"""Whether as many samples as a study asks for do settle it, on simulated data."""

import numpy as np
import pytest
from simulated_agreement import Design

from obliq import agreement
from obliq.show.agreement.conclusions import overall_sentence


@pytest.mark.parametrize("at", [60, 120, 250])
def test_the_number_of_samples_needed_settles_it(rng, at):
    """Four times in five, if the bias is as it seems."""
    passed = []
    while len(passed) < 150:
        x, y = Design(n=60, bias=1.0).draw(rng)
        y += 1.0 - agreement(x, y, "deming", at=at).bias[0].value
        study = agreement(x, y, "deming", at=at, allowable=1.9)
        if needed := study.bias[0].samples_needed:
            assert f"about {needed:,} samples" in overall_sentence(study)
            again = (Design(n=needed, bias=1.0).draw(rng) for _ in range(5))
            passed += [agreement(*each, "deming", at=at, allowable=1.9).verdict == "pass" for each in again]
    assert 0.7 < np.mean(passed) < 0.92
