"""When the scatter model's analytic interval gives way to its envelope, for a line or a plane.

`scatter.envelope` gives the reasoning.
"""

from typing import Any

import numpy as np

from obliq.elementwise import sqrt

NO_SCATTER_NOTE = "The errors explain all the scatter, so the intrinsic scatter is 0."
ENVELOPE_NOTE = (
    "The data allow a larger scatter than the fitted one, under which the {} is less certain. "
    "The standard errors and limits allow for that."
)
SHAPE_NOTE = (
    "Limits on x rely on a normal spread of the true x. The points whose x is measured give {} alone, and the interval "
    "allows for that line too."
)
FAR_NOTE = (
    "The fit leans on one or a few points so far out in x that the rest cannot show whether they are outliers. The "
    "rest give {} alone, and the interval allows for that too."
)
UNEVEN_NOTE = "The scatter seems to be uneven along x. The interval allows for that."
BIAS_NOTE = (
    "The fit may be biased, as happens where the errors in x change with x. Corrected for that, {}, and the interval "
    "allows for both."
)
# The analytic interval stays the default unless the envelope's margins are this many times its own.
_MUCH_WIDER = 1.1
_UNEVEN_DEVIATIONS = 3
# With this share of the standard error in `reading_allowance`, the band for a reading covers closest to 95 %.
_SHARE_OF_ERROR = 0.6


def is_much_wider(widest: Any, analytic: Any) -> Any:
    return widest > _MUCH_WIDER * analytic


def is_uneven(sandwich_se: Any, model_se: Any, concentration: Any) -> Any:
    """Whether the sandwich variance of a slope exceeds the model's beyond chance, as in White's (1982) test.

    Under the model their ratio is about 1, with the variance 2·Σh². That sum is the `concentration`.
    """
    most = model_se * sqrt(1 + _UNEVEN_DEVIATIONS * sqrt(2 * concentration))
    return (sandwich_se > most) & (most > 0)


def ratio_limit(t: Any, df: Any, n: Any) -> Any:
    """Twice the fall of the log-likelihood of n points at which the ratio test of a normal mean is exactly Student's.

    It tends to t². For the restricted likelihood, n is df.
    """
    return n * np.log1p(t * t / df)


def reading_allowance(variance: Any, information: Any, n_fitted: Any, n: Any, df: Any) -> Any:
    """What a new object is allowed beside the fitted scatter, which may be 0 where the errors hide a real one.

    The variance gets back what the fit used up, as in the textbook. Student's t allows for its uncertainty only when
    there are no errors, so it also gets the part of its standard error that those bring. `n` leaves out the limits.
    """
    total = np.sqrt(n_fitted / (2 * information))
    from_errors = np.sqrt(2 * np.maximum(total * total - variance * variance, 0.0) / df)
    return np.sqrt(total * (n / df - 1) + _SHARE_OF_ERROR * from_errors)
