"""A scikit-learn regressor for one feature."""

from typing import Any, Self

import numpy as np

from obliq.arrays import Floats
from obliq.errors import ObliqError, require_extra
from obliq.fitting.regression import fit
from obliq.methods.base import Method
from obliq.methods.request import Interval

with require_extra("sklearn"):
    from sklearn.base import BaseEstimator, RegressorMixin
    from sklearn.utils.validation import check_is_fitted, validate_data

__all__ = ["ObliqRegressor"]


class ObliqRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A scikit-learn regressor that fits a straight line to one feature. `obliq.fit` describes the arguments in full.

    Parameters
    ----------
    method : Method or str
        A method object, or its name.
    through : (float, float), optional
        A point that the line must pass through.
    log : {"x", "y", "xy"}, optional
        Fit the base-10 logarithm of these variables.
    interval : str, optional
        The kind of confidence interval. By default there is none.
    level : float, default 0.95
        The confidence level.

    Attributes
    ----------
    fit_ : Fit
        The whole result.
    coef_ : ndarray of shape (1,)
        The slope, in log units under `log`.
    intercept_ : float
        The intercept, likewise.

    Notes
    -----
    A score of predictions favours "y-on-x" whatever the errors are, so cross-validation cannot choose the method that
    best estimates the true slope.

    Examples
    --------
    >>> ObliqRegressor("orthogonal").fit([[1], [2], [3]], [2, 4, 6]).predict([[4]]).tolist()
    [8.0]
    """

    def __init__(
        self,
        method: Method | str,
        *,
        through: tuple[float, float] | None = None,
        log: str | None = None,
        interval: Interval | None = None,
        level: float = 0.95,
    ) -> None:
        self.method = method
        self.through = through
        self.log = log
        self.interval = interval
        self.level = level

    def fit(self, X: Any, y: Any, cluster: Any = None, time: Any = None) -> Self:
        """Fit the line.

        Parameters
        ----------
        X : array_like of shape (n, 1)
            The one feature, with no missing values.
        y : array_like of shape (n,)
            The target.
        cluster, time : array_like of shape (n,), optional
            Which rows belong together, or their order in time. They change only the interval.

        Returns
        -------
        ObliqRegressor
            This regressor, fitted.

        Examples
        --------
        >>> ObliqRegressor("orthogonal").fit([[1], [2], [3]], [2, 4, 6]).coef_.tolist()
        [2.0]
        """
        features, target = validate_data(self, X, y, y_numeric=True, ensure_min_samples=1 + (self.through is None))
        options: dict[str, Any] = {name: getattr(self, name) for name in ("through", "log", "interval", "level")}
        self.fit_ = fit(self._feature(features), target, self.method, cluster=cluster, time=time, **options)
        self.coef_, self.intercept_ = np.array([self.fit_.slope]), self.fit_.intercept
        return self

    def predict(self, X: Any) -> Floats:
        """Return the fitted line's y for each row.

        Parameters
        ----------
        X : array_like of shape (n, 1)
            The one feature.

        Returns
        -------
        ndarray of shape (n,)
            In the original units, even under `log`.

        Examples
        --------
        >>> ObliqRegressor("y-on-x").fit([[1], [2], [3]], [2, 4, 6]).predict([[0], [5]]).tolist()
        [0.0, 10.0]
        """
        check_is_fitted(self)
        return np.asarray(self.fit_.predict(self._feature(validate_data(self, X, reset=False))))

    def _feature(self, features: Floats) -> Floats:
        if features.shape[1] != 1:
            raise ObliqError(f"X has {features.shape[1]} features, and a line takes one. Select one column.")
        return features[:, 0]
