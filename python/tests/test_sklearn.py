import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits, load_iris
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from cpn.sklearn import CPNClassifier, CPNRegressor


@parametrize_with_checks(
    [
        CPNClassifier(),
        CPNRegressor(),
        CPNClassifier("all"),
        CPNRegressor(missing="mask", map=(8, 8)),
    ]
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("load", "rows", "least"), [(load_iris, 50, 0.9), (load_digits, 1200, 0.95)]
)
def test_the_defaults_classify_small_tables(load, rows, least):
    x, test_x, y, test_y = train_test_split(*load(return_X_y=True), train_size=rows, random_state=0)
    assert CPNClassifier().fit(x, y).score(test_x, test_y) > least


def test_the_defaults_compress_a_larger_table():
    x = np.random.default_rng(0).uniform(-3, 3, (11_000, 2))
    y = np.sin(x).prod(axis=1)
    model = CPNRegressor().fit(x[:10_000], y[:10_000])
    assert model.network_.units == 400
    assert model.score(x[10_000:], y[10_000:]) > 0.98


def test_all_units_is_nearest_neighbours(x, y, q):
    expected = KNeighborsRegressor(3, weights=lambda distance: distance**-2).fit(x, y).predict(q)
    assert_allclose(
        CPNRegressor("all", k=3, scaling="none").fit(x, y).predict(q), expected, atol=1e-5
    )


def test_a_parallel_search_scores_as_a_serial_one():
    def search(n_jobs):
        pipeline = make_pipeline(StandardScaler(), CPNClassifier())
        grid = {"cpnclassifier__units": [3, 20], "cpnclassifier__k": [1, 5]}
        found = GridSearchCV(pipeline, grid, n_jobs=n_jobs, error_score="raise")
        return found.fit(*load_iris(return_X_y=True)).cv_results_["mean_test_score"]

    assert_array_equal(search(2), search(1))


def test_a_row_with_nothing_observed_gets_no_class():
    model = CPNClassifier(missing="mask").fit([[0, 0], [9, 9]], ["low", "high"])
    assert model.predict([[np.nan, 8]]).tolist() == ["high"]
    with pytest.raises(ValueError, match="row 1 has no winner"):
        model.predict([[0, 0], [np.nan, np.nan]])
