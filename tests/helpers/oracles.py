"""The textbook formulas, in arithmetic long enough that their cancellation does not matter."""

import mpmath as mp

import obliq

DIGITS = 700

MOMENT_LINES = [
    obliq.YOnX(),
    obliq.XOnY(),
    obliq.Orthogonal(),
    obliq.SMA(),
    obliq.Bisector(),
    obliq.RangedMA(),
    obliq.Oblique(direction=-0.7),
    obliq.Deming(lam=2.5),
    obliq.Deming(lam=2.0, mu=0.9),
]


def centred_sums(x, y, through=None):
    x, y = [mp.mpf(float(v)) for v in x], [mp.mpf(float(v)) for v in y]
    x0, y0 = (mp.fsum(x) / len(x), mp.fsum(y) / len(y)) if through is None else map(mp.mpf, through)
    u, v = [value - x0 for value in x], [value - y0 for value in y]
    return x0, y0, mp.fdot(u, u), mp.fdot(u, v), mp.fdot(v, v)


@mp.workdps(DIGITS)
def exact_line(x, y, method, through=None):
    """Slope and intercept."""
    x0, y0, xx, xy, yy = centred_sums(x, y, through)

    def deming(lam, mu=0):  # eq. 23
        lam, mu = mp.mpf(lam), mp.mpf(mu)
        gap, lead = yy - lam * xx, xy - mu * xx
        return (gap + mp.sqrt(gap**2 + 4 * lead * (lam * xy - mu * yy))) / (2 * lead)

    slope = {
        "y-on-x": lambda: xy / xx,
        "x-on-y": lambda: yy / xy,
        "orthogonal": lambda: deming(1),
        "sma": lambda: mp.sign(xy) * mp.sqrt(yy / xx),
        "bisector": lambda: mp.tan((mp.atan(xy / xx) + mp.atan(yy / xy)) / 2),
        "ranged-ma": lambda: deming((mp.mpf(float(max(y)) - float(min(y))) / (float(max(x)) - float(min(x)))) ** 2),
        "oblique": lambda: (yy - method.direction * xy) / (xy - method.direction * xx),
        "deming": lambda: deming(method.lam, method.mu),
    }[method.name]()
    return slope, y0 - slope * x0


@mp.workdps(DIGITS)
def exact_jackknife(x, y, method, through=None):
    """Standard errors of slope and intercept, and their covariance, from n full refits."""
    x, y, n = list(x), list(y), len(x)
    refits = [exact_line(x[:i] + x[i + 1 :], y[:i] + y[i + 1 :], method, through) for i in range(n)]
    slopes, intercepts = ([value - mp.fsum(values) / n for value in values] for values in zip(*refits, strict=True))
    factor = mp.mpf(n - 1) / n
    errors = [float(mp.sqrt(factor * mp.fdot(values, values))) for values in (slopes, intercepts)]
    return *errors, float(factor * mp.fdot(slopes, intercepts))


@mp.workdps(DIGITS)
def exact_y_on_x_se(x, y):
    _, _, xx, xy, yy = centred_sums(x, y)
    return float(mp.sqrt((yy - xy**2 / xx) / (len(x) - 2) / xx))
