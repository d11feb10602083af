"""scikit-learn estimators around `cpn.TableModel`."""

from __future__ import annotations

import numbers
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

try:
    from sklearn.base import (
        BaseEstimator,
        ClassifierMixin,
        MultiOutputMixin,
        RegressorMixin,
        is_classifier,
    )
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data
except ImportError as error:
    raise ImportError("cpn.sklearn needs: pip install 'scikit-learn>=1.6'") from error

from cpn._errors import InvalidArgument
from cpn._network import (
    Activation,
    Array,
    Blend,
    Missing,
    Neighbourhood,
    Network,
    Rule,
    Schedule,
    Start,
    Topology,
)
from cpn._table import Predictions, Scaling, TableModel, Units, WinnersOn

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
    map : (width, height), "WIDTHxHEIGHT" or None, default=None
        A grid for the units, which overrides `units`.
    scaling : {"auto", "standard", "range", "snv", "none"}, default="auto"
        "auto" is "standard", but "range" where the columns share one bounded scale, as pixels do.
    winners_on : {"auto", "x", "xy"}, default="auto"
        What decides the winners in training. "auto" is "xy" for classes.
    balance : float, default=0.3
        The weight of y under "xy".
    k : int or None, default=None
        The winners that share a prediction; all the units, if there are fewer. None takes the k
        that errs least on the training rows, each left out in turn, and under "auto" the blend too.
    coverage : float, default=0.95
        The share of rows like those of training for which `in_domain` is to hold.
    activation : {"euclidean", "cosine", "dot"}, default="euclidean"
    blend : {"auto", "proportional", "inverse_distance", "barycentric"}, default="auto"
    topology, toroidal, neighbourhood, radius, rule, epochs, init, alpha, beta, conscience
        As in `cpn.Network.train`.
    missing : {"error", "mask"}, default="error"
        Under "mask", NaN in X is a value that was not observed.
    random_state : int, RandomState or None, default=0
    device : str, default="auto"
    threads : int or None, default=None
        None takes OMP_NUM_THREADS, which joblib sets in its workers, or else every allowed core.

    Attributes
    ----------
    model_ : cpn.TableModel
        Its `save` writes a file that the cpn command takes.
    network_ : cpn.Network
        The model's network, which takes scaled rows.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if X had column names.
    """


class _Estimator(BaseEstimator):
    def __init__(
        self,
        units: Units = "auto",
        *,
        map: tuple[int, int] | str | None = None,
        topology: Topology = "hexagonal",
        toroidal: bool = False,
        neighbourhood: Neighbourhood = "gaussian",
        radius: Schedule | None = None,
        scaling: Scaling = "auto",
        winners_on: WinnersOn = "auto",
        balance: float = 0.3,
        coverage: float = 0.95,
        k: int | None = None,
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
        self.map = map
        self.topology = topology
        self.toroidal = toroidal
        self.neighbourhood = neighbourhood
        self.radius = radius
        self.scaling = scaling
        self.winners_on = winners_on
        self.balance = balance
        self.coverage = coverage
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

    def _learn(self, X: Array, y: Array, **checks: Any) -> NDArray[Any]:
        """Fits `model_`, and returns y as scikit-learn has checked it."""
        target = getattr(y, "name", None)
        X, y = self._validate(X, y, **checks)
        labels = is_classifier(self)
        if labels:
            check_classification_targets(y)
        inputs = getattr(self, "feature_names_in_", None)
        named = isinstance(target, str) and inputs is not None and target not in inputs
        options = self.get_params(deep=False)
        del options["missing"], options["random_state"]
        self.model_ = TableModel.train(
            X,
            y,
            labels=labels,
            inputs=inputs,
            targets=target if named else None,
            seed=self._seed(),
            **options,
        )
        return np.asarray(y)

    def _seed(self) -> int:
        if isinstance(self.random_state, numbers.Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))

    def _predict(self, X: Array) -> Predictions:
        check_is_fitted(self)
        return self.model_.predict(self._validate(X, reset=False))

    def in_domain(self, X: Array) -> NDArray[np.bool_]:
        """[rows]: whether each is as near to a unit as rows like those of training are."""
        return self._predict(X).in_domain

    @property
    def network_(self) -> Network:
        return self.model_.network


class CPNClassifier(ClassifierMixin, _Estimator):
    __doc__ = (
        "A counterpropagation network whose units answer with the classes of their rows."
        + _PARAMETERS
        + "classes_ : ndarray\n    "
    )

    def fit(self, X: Array, y: Array) -> Self:
        """Learns from [rows, features] and [rows] labels of any kind."""
        self.classes_ = np.unique(self._learn(X, y))
        return self

    def predict_proba(self, X: Array) -> NDArray[np.float64]:
        """[rows, classes] scores that sum to 1; NaN for a row with nothing observed."""
        scores = self._predict(X).outputs.astype(np.float64)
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
        self._target_shape = self._learn(X, y, multi_output=True, y_numeric=True).shape[1:]
        return self

    def predict(self, X: Array) -> NDArray[np.float64]:
        """Targets shaped as in `fit`, to float32's precision; NaN where nothing is observed."""
        return self._predict(X).outputs.astype(np.float64).reshape(-1, *self._target_shape)
