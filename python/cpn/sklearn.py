"""scikit-learn estimators. Distances mix the columns, so scale those that differ in units."""

from __future__ import annotations

import math
import numbers
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data
except ImportError as error:
    raise ImportError("cpn.sklearn needs: pip install 'scikit-learn>=1.6'") from error

from cpn._errors import InvalidArgument
from cpn._network import Activation, Array, Blend, Missing, Network, Rule, Schedule, Start

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["CPNClassifier", "CPNRegressor"]

_PARAMETERS = """

    Parameters
    ----------
    units : int, "auto" or "all", default="auto"
        The most hidden units. "auto" is 4 sqrt(rows), but at least 256, so a small table gets a
        unit for each distinct row. "all" stores every row without training, which is exact
        k-nearest-neighbours.
    k : int, default=3
        The winners that share a prediction; all the units, if there are fewer.
    activation : {"euclidean", "cosine", "dot"}, default="euclidean"
    blend : {"auto", "proportional", "inverse_distance", "barycentric"}, default="auto"
    rule, epochs, init, alpha, beta, conscience
        As in `cpn.Network.train`.
    missing : {"error", "mask"}, default="error"
        Under "mask", NaN in X is a value that was not observed.
    random_state : int, RandomState or None, default=0
    device : str, default="auto"
    threads : int or None, default=None
        None takes OMP_NUM_THREADS, which joblib sets in its workers, or else every allowed core.

    Attributes
    ----------
    network_ : cpn.Network
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if X had column names.
    """


class _Estimator(BaseEstimator):
    def __init__(
        self,
        units: int | Literal["auto", "all"] = "auto",
        *,
        k: int = 3,
        activation: Activation = "euclidean",
        blend: Blend = "auto",
        rule: Rule = "batch",
        epochs: int = 20,
        init: Start | Array = "kmeans++",
        alpha: Schedule | None = None,
        beta: Schedule | None = None,
        conscience: float = 0,
        missing: Missing = "error",
        random_state: int | np.random.RandomState | None = 0,
        device: str = "auto",
        threads: int | None = None,
    ) -> None:
        self.units = units
        self.k = k
        self.activation = activation
        self.blend = blend
        self.rule = rule
        self.epochs = epochs
        self.init = init
        self.alpha = alpha
        self.beta = beta
        self.conscience = conscience
        self.missing = missing
        self.random_state = random_state
        self.device = device
        self.threads = threads

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing == "mask"
        return tags

    def _validate(self, *data: Array, **options: Any) -> Any:
        finite = "allow-nan" if self.missing == "mask" else True
        return validate_data(self, *data, ensure_all_finite=finite, **options)

    def _learn(self, x: NDArray[Any], y: NDArray[Any], labels: bool) -> None:
        shared: dict[str, Any] = {
            "activation": self.activation,
            "labels": labels,
            "missing": self.missing,
            "device": self.device,
            "threads": self.threads,
        }
        if self.units == "all":
            self.network_ = Network.store(x, y, **shared)
        else:
            self.network_ = Network.train(
                x,
                y,
                units=max(256, 4 * math.isqrt(len(x))) if self.units == "auto" else self.units,
                rule=self.rule,
                epochs=self.epochs,
                init=self.init,
                seed=self._seed(),
                alpha=self.alpha,
                beta=self.beta,
                conscience=self.conscience,
                **shared,
            )
        self._outputs(x[:0])  # So that `fit` is what refuses a bad k or blend.

    def _seed(self) -> int:
        if isinstance(self.random_state, numbers.Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))

    def _outputs(self, x: NDArray[Any]) -> NDArray[np.float64]:
        k = min(self.k, self.network_.units)
        return np.asarray(self.network_.recall(x, k, self.blend, self.missing), np.float64)

    def _recall(self, X: Array) -> NDArray[np.float64]:
        check_is_fitted(self)
        return self._outputs(self._validate(X, reset=False))


class CPNClassifier(ClassifierMixin, _Estimator):
    __doc__ = (
        "A counterpropagation network whose units answer with the classes of their rows."
        + _PARAMETERS
        + "classes_ : ndarray\n    "
    )

    def fit(self, X: Array, y: Array) -> Self:
        """Learns from [rows, features] and [rows] labels of any kind."""
        X, y = self._validate(X, y)
        check_classification_targets(y)
        self.classes_, indices = np.unique(y, return_inverse=True)
        self._learn(X, indices, labels=True)
        return self

    def predict_proba(self, X: Array) -> NDArray[np.float64]:
        """[rows, classes] scores that sum to 1; NaN for a row with nothing observed."""
        scores = self._recall(X)
        scores /= scores.sum(axis=1, keepdims=True)
        return scores

    def predict(self, X: Array) -> NDArray[Any]:
        """The class with the highest score; the first among equals."""
        scores = self.predict_proba(X)
        if (undecided := np.isnan(scores[:, 0])).any():
            raise InvalidArgument(f"row {undecided.argmax()} has no winner, and so no class")
        labels: NDArray[Any] = self.classes_[scores.argmax(axis=1)]
        return labels


class CPNRegressor(MultiOutputMixin, RegressorMixin, _Estimator):
    __doc__ = (
        "A counterpropagation network whose units answer with the mean target of their rows."
        + _PARAMETERS
    )

    def fit(self, X: Array, y: Array) -> Self:
        """Learns from [rows, features] and [rows] or [rows, outputs] targets."""
        X, y = self._validate(X, y, multi_output=True, y_numeric=True)
        self._target_shape = y.shape[1:]
        self._learn(X, y, labels=False)
        return self

    def predict(self, X: Array) -> NDArray[np.float64]:
        """Targets shaped as in `fit`, to float32's precision; NaN where nothing is observed."""
        return self._recall(X).reshape(-1, *self._target_shape)
