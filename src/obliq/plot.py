"""Matplotlib figures. Each takes the data arguments of `obliq.fit`, draws on `ax` or a new figure, and returns it."""

from functools import partial
from typing import Any, TypedDict, Unpack

from matplotlib.axes import Axes

from obliq.data.provenance import Missing
from obliq.errors import ObliqError
from obliq.methods.base import Method
from obliq.methods.request import Interval, Rng
from obliq.show.figures.groups import SIZE, draw_groups
from obliq.show.figures.kinds import draw
from obliq.show.figures.page import axes_or_new
from obliq.studies.figures import study_figure
from obliq.studies.groups.study import study_groups

__all__ = ["diameters", "error_ratio", "fit", "groups", "lines", "projections", "residuals", "sheared"]


class Data(TypedDict, total=False):
    """The keywords that every figure shares with `obliq.fit`."""

    data: Any
    counts: Any
    omit: Any
    through: tuple[float, float] | None
    log: str | None
    missing: Missing


def fit(
    x: Any,
    y: Any,
    method: Method | str,
    *,
    residuals: bool | None = None,
    cluster: Any = None,
    time: Any = None,
    interval: Interval | None = "auto",
    level: float = 0.95,
    resamples: int = 1999,
    rng: Rng = 0,
    ax: Axes | None = None,
    **data: Unpack[Data],
) -> Axes:
    """Draw the points, the line and its confidence band.

    Parameters
    ----------
    x, y : array_like or str
        The values, or names of columns in `data`.
    method : Method or str
        The line, as for `obliq.fit`.
    residuals : bool, optional
        Whether to add their panel underneath, within the room of `ax`. By default only a new figure has it.
    cluster, time : array_like or str, optional
        Which points belong together, or their order in time, as for `obliq.fit`.
    interval : str or None
        The kind of confidence interval, as for `obliq.fit`. ``"auto"`` is the method's default.
    level : float
        The confidence level.
    resamples, rng : int, and int or numpy.random.Generator
        For the bootstrap, how many resamples, and their seed.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new pyplot figure.
    **data
        `data`, `counts`, `omit`, `through`, `log` and `missing`, as for `obliq.fit`.

    Returns
    -------
    matplotlib.axes.Axes
        The axes of the points and the line.

    Notes
    -----
    The band is pointwise: it holds the true line at any one x with the given confidence, if the method's assumptions
    hold. A method that knows each point's errors also gets their 1σ ellipses, for up to 1,000 points.

    References
    ----------
    Fuller, W. A. (1987). Measurement Error Models. Wiley. Chapter 1.

    Examples
    --------
    >>> import matplotlib.figure, obliq
    >>> x, y = [1, 2, 3, 4, 5], [2.4, 3.5, 6.6, 7.2, 10.3]
    >>> ax = obliq.plot.fit(x, y, "sma", ax=matplotlib.figure.Figure().add_subplot())
    >>> ax.has_data()
    True
    """
    kind = "fit" if (ax is None if residuals is None else residuals) else "band"
    band = {"interval": interval, "level": level, "resamples": resamples, "rng": rng}
    return _figure(kind, x, y, method, ax, data, cluster=cluster, time=time, **band)


def residuals(x: Any, y: Any, method: Method | str, *, ax: Axes | None = None, **data: Unpack[Data]) -> Axes:
    """Draw each point's height above the line, against the place where the method projects it onto the line.

    Parameters
    ----------
    x, y : array_like or str
        The values, or names of columns in `data`.
    method : Method or str
        The line, as for `obliq.fit`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new pyplot figure.
    **data
        `data`, `counts`, `omit`, `through`, `log` and `missing`, as for `obliq.fit`.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Notes
    -----
    If the relation is straight and the method's errors are right, the residuals show no trend. Against x itself, any
    line but y on x would show a false one.

    References
    ----------
    Fuller, W. A. (1987). Measurement Error Models. Wiley. Chapter 1.

    Examples
    --------
    >>> import matplotlib.figure, obliq
    >>> x, y = [1, 2, 3, 4, 5], [2.4, 3.5, 6.6, 7.2, 10.3]
    >>> ax = obliq.plot.residuals(x, y, "orthogonal", ax=matplotlib.figure.Figure().add_subplot())
    >>> ax.has_data()
    True
    """
    return _figure("residuals", x, y, method, ax, data)


def lines(x: Any, y: Any, *, ax: Axes | None = None, **data: Unpack[Data]) -> Axes:
    """Draw y on x, x on y and the orthogonal line on the concentration ellipse.

    Parameters
    ----------
    x, y : array_like or str
        The values, or names of columns in `data`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new pyplot figure.
    **data
        `data`, `counts`, `omit`, `through`, `log` and `missing`, as for `obliq.fit`.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Notes
    -----
    Each line joins the points where two parallel tangents touch the ellipse: vertical ones for y on x, and horizontal
    ones for x on y. The ellipse only summarises the means and covariances, and assumes no distribution.

    References
    ----------
    McCartin, B. J. (2012). Corollary to a theorem of oblique linear regression.

    Examples
    --------
    >>> import matplotlib.figure, obliq
    >>> x, y = [1, 2, 3, 4, 5], [2.4, 3.5, 6.6, 7.2, 10.3]
    >>> ax = obliq.plot.lines(x, y, ax=matplotlib.figure.Figure().add_subplot())
    >>> ax.has_data()
    True
    """
    return _figure("lines", x, y, None, ax, data)


def projections(x: Any, y: Any, method: Method | str, *, ax: Axes | None = None, **data: Unpack[Data]) -> Axes:
    """Draw each point joined to the line along the method's direction of projection.

    Parameters
    ----------
    x, y : array_like or str
        The values, or names of columns in `data`.
    method : Method or str
        The line, as for `obliq.fit`. ``Oblique(direction=s)`` chooses any direction.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new pyplot figure.
    **data
        `data`, `counts`, `omit`, `through`, `log` and `missing`, as for `obliq.fit`.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Notes
    -----
    A method that knows each point's errors gives each its own direction. One with no direction gets vertical joins.
    Of very many points, a random 200 are joined.

    References
    ----------
    McCartin, B. J. (2012). Corollary to a theorem of oblique linear regression.

    Examples
    --------
    >>> import matplotlib.figure, obliq
    >>> x, y = [1, 2, 3, 4, 5], [2.4, 3.5, 6.6, 7.2, 10.3]
    >>> ax = obliq.plot.projections(x, y, obliq.Deming(lam=4), ax=matplotlib.figure.Figure().add_subplot())
    >>> ax.has_data()
    True
    """
    return _figure("projections", x, y, method, ax, data)


def diameters(x: Any, y: Any, method: Method | str, *, ax: Axes | None = None, **data: Unpack[Data]) -> Axes:
    """Draw the method's best and worst lines, as conjugate diameters of the concentration and inertia ellipses.

    Parameters
    ----------
    x, y : array_like or str
        The values, or names of columns in `data`.
    method : Method or str
        The line, as for `obliq.fit`. It must be one that the moments determine, such as Deming or SMA.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new pyplot figure.
    **data
        `data`, `counts`, `omit`, `through`, `log` and `missing`, as for `obliq.fit`.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Notes
    -----
    The worst line lies along the direction of projection. The inertia ellipse is measured in 1/length, so it is scaled
    to fit, and the legend gives the factor.

    References
    ----------
    McCartin, B. J. (2012). Corollary to a theorem of oblique linear regression.

    Examples
    --------
    >>> import matplotlib.figure, obliq
    >>> x, y = [1, 2, 3, 4, 5], [2.4, 3.5, 6.6, 7.2, 10.3]
    >>> ax = obliq.plot.diameters(x, y, "orthogonal", ax=matplotlib.figure.Figure().add_subplot())
    >>> ax.has_data()
    True
    """
    return _figure("diameters", x, y, method, ax, data)


def sheared(
    x: Any, y: Any, method: Method | str | None = None, *, ax: Axes | None = None, **data: Unpack[Data]
) -> Axes:
    """Draw the cloud less a line: horizontally for x on y, and otherwise vertically.

    Parameters
    ----------
    x, y : array_like or str
        The values, or names of columns in `data`.
    method : Method or str, optional
        The line to subtract. With none, the three lines of `lines` get a panel each, within the room of `ax`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new pyplot figure.
    **data
        `data`, `counts`, `omit`, `through`, `log` and `missing`, as for `obliq.fit`.

    Returns
    -------
    matplotlib.axes.Axes
        The first panel.

    Notes
    -----
    Subtracting a line is a shear, which spreads out lines that nearly coincide. It assumes nothing about the errors.

    References
    ----------
    McCartin, B. J. (2012). Corollary to a theorem of oblique linear regression.

    Examples
    --------
    >>> import matplotlib.figure, obliq
    >>> x, y = [1, 2, 3, 4, 5], [2.4, 3.5, 6.6, 7.2, 10.3]
    >>> ax = obliq.plot.sheared(x, y, "y-on-x", ax=matplotlib.figure.Figure().add_subplot())
    >>> ax.has_data()
    True
    """
    return _figure("sheared", x, y, method, ax, data)


def error_ratio(
    x: Any,
    y: Any,
    method: Method | str | None = None,
    *,
    cluster: Any = None,
    time: Any = None,
    interval: Interval | None = "auto",
    level: float = 0.95,
    resamples: int = 1999,
    rng: Rng = 0,
    ax: Axes | None = None,
    **data: Unpack[Data],
) -> Axes:
    """Draw Deming's slope and its interval against the error ratio λ = var(y error)/var(x error).

    Parameters
    ----------
    x, y : array_like or str
        The values, or names of columns in `data`.
    method : Method or str, optional
        A `Deming` method with uncorrelated errors, to mark on the curve. The classical lines are always marked.
    cluster, time : array_like or str, optional
        Which points belong together, or their order in time, as for `obliq.fit`.
    interval : str or None
        The kind of confidence interval, as for `obliq.fit`. ``"auto"`` is the method's default.
    level : float
        The confidence level.
    resamples, rng : int, and int or numpy.random.Generator
        For the bootstrap, how many resamples, and their seed.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new pyplot figure.
    **data
        `data`, `counts`, `omit`, `through`, `log` and `missing`, as for `obliq.fit`.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Notes
    -----
    The curve runs from x on y, at λ = 0, to y on x. It assumes errors that are uncorrelated and the same at every
    point. Where it is flat beside its band, a wrong ratio does little harm.

    References
    ----------
    Linnet, K. (1998). Performance of Deming regression analysis in case of misspecified analytical error ratio in
    method comparison studies. Clinical Chemistry 44, 1024-1031.

    Examples
    --------
    >>> import matplotlib.figure, obliq
    >>> x, y = [1, 2, 3, 4, 5], [2.4, 3.5, 6.6, 7.2, 10.3]
    >>> ax = obliq.plot.error_ratio(x, y, obliq.Deming(lam=4), ax=matplotlib.figure.Figure().add_subplot())
    >>> ax.has_data()
    True
    """
    band = {"interval": interval, "level": level, "resamples": resamples, "rng": rng}
    return _figure("error-ratio", x, y, method, ax, data, cluster=cluster, time=time, **band)


def groups(
    x: Any,
    y: Any,
    method: Method | str,
    *,
    by: Any,
    cluster: Any = None,
    time: Any = None,
    level: float = 0.95,
    ax: Axes | None = None,
    **data: Unpack[Data],
) -> Axes:
    """Draw each group's points and line, and the common slope unless the slopes differ.

    Parameters
    ----------
    x, y : array_like or str
        The values, or names of columns in `data`.
    method : Method or str
        Any line, as for `obliq.fit`.
    by : array_like or str, or a list of those
        Each point's group, or the name of a column. Several make a group of each combination.
    cluster, time : array_like or str, optional
        As for `obliq.compare_groups`.
    level : float
        The confidence level of the test that the slopes differ.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new pyplot figure.
    **data
        `data`, `counts`, `omit`, `log` and `missing`, as for `obliq.fit`.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Notes
    -----
    The tests and their assumptions are those of `obliq.compare_groups`. Up to 14 groups are told apart in the legend.

    References
    ----------
    Warton, D. I., Wright, I. J., Falster, D. S. and Westoby, M. (2006). Bivariate line-fitting methods for allometry.
    Biological Reviews 81, 259-291.

    Examples
    --------
    >>> import matplotlib.figure, obliq
    >>> x, y = [1, 2, 3, 4, 1, 2, 3, 4], [2.1, 3.9, 6.2, 7.8, 5.0, 7.1, 8.8, 11.1]
    >>> ax = obliq.plot.groups(x, y, "sma", by=list("aaaabbbb"), ax=matplotlib.figure.Figure().add_subplot())
    >>> ax.has_data()
    True
    """
    _check_keywords(data)
    study = study_groups(x, y, method, by, cluster=cluster, time=time, level=level, **data)
    draw_groups(ax := axes_or_new(ax, SIZE), study)
    return ax


def _figure(kind: str, x: Any, y: Any, method: Any, ax: Axes | None, data: Data, **band: Any) -> Axes:
    _check_keywords(data)
    return draw(study_figure(kind, x, y, method, **data, **band), partial(axes_or_new, ax))


def _check_keywords(data: Data) -> None:
    for keyword in sorted(data.keys() - Data.__annotations__.keys()):
        raise ObliqError(f"This figure takes no `{keyword}`. Its data keywords are {', '.join(Data.__annotations__)}.")
