"""A scikit-learn regressor for one feature."""

from typing import Any, Self

import numpy as np

from obliq.arrays import Floats
from obliq.errors import ObliqError, require_extra
from obliq.fitting.verbs import fit
from obliq.methods.base import Method

with require_extra("sklearn"):
    from sklearn.base import BaseEstimator, RegressorMixin
    from sklearn.utils.validation import check_is_fitted, validate_data

__all__ = ["ObliqRegressor"]


class ObliqRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A straight line through one feature. The arguments are those of `obliq.fit`.

    After `fit`, `fit_` is the whole result, and `coef_` and `intercept_` are its line.

    >>> ObliqRegressor("orthogonal").fit([[1], [2], [3]], [2, 4, 6]).predict([[4]]).tolist()
    [8.0]
    """

    def __init__(
        self,
        method: Method | str,
        *,
        through: tuple[float, float] | None = None,
        log: str | None = None,
        interval: str | None = None,
        level: float = 0.95,
    ) -> None:
        self.method = method
        self.through = through
        self.log = log
        self.interval = interval
        self.level = level

    def fit(self, X: Any, y: Any) -> Self:
        features, target = validate_data(self, X, y, y_numeric=True, ensure_min_samples=1 + (self.through is None))
        options: dict[str, Any] = {name: getattr(self, name) for name in ("through", "log", "interval", "level")}
        self.fit_ = fit(self._feature(features), target, self.method, **options)
        self.coef_, self.intercept_ = np.array([self.fit_.slope]), self.fit_.intercept
        return self

    def predict(self, X: Any) -> Floats:
        check_is_fitted(self)
        return np.asarray(self.fit_.predict(self._feature(validate_data(self, X, reset=False))))

    def _feature(self, features: Floats) -> Floats:
        if features.shape[1] != 1:
            raise ObliqError(f"X has {features.shape[1]} features, and a line takes one. Select one column.")
        return features[:, 0]
