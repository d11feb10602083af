import csv
import pickle
import runpy
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import load_wine

import cpn
from cpn.sklearn import CPNClassifier


def command(*words):
    assert cpn._core.run_command([str(word).encode() for word in ("cpn", *words)]) == 0


class Frame:
    """As much of a data frame as a model uses."""

    def __init__(self, **columns):
        self.columns = columns

    def __getitem__(self, names):
        return Frame(**{name: self.columns[name] for name in names})

    def __array__(self, dtype=None, copy=None):
        return np.column_stack(list(self.columns.values()))


def test_the_command_the_model_and_the_estimator_give_the_same_bits(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x, y = load_wine(return_X_y=True)
    x[::7, 2] = np.nan
    header = ",".join([f"V{column + 1}" for column in range(13)] + ["Y1"])
    np.savetxt(
        "wine.csv", np.column_stack([x, y]), ["%s"] * 13 + ["%d"], ",", header=header, comments=""
    )
    command("train", "wine.csv", "--target", "Y1", "--map", "5x4", "--toroidal", "-o", "m")
    command("recall", "m", "wine.csv", "-o", "out.csv")
    with open("out.csv") as file:
        rows = list(csv.DictReader(file))

    model = cpn.TableModel.load("m")
    for found in model.predict(x), pickle.loads(pickle.dumps(model)).predict("wine.csv"):
        assert found.labels.tolist() == [row["predicted_Y1"] for row in rows]
        assert_array_equal(found.outputs[:, 1], np.float32([row["score_1"] for row in rows]))
        assert_array_equal(found.distances, np.float32([row["distance"] for row in rows]))
        assert found.in_domain.tolist() == [row["in_domain"] == "true" for row in rows]

    CPNClassifier(map=(5, 4), toroidal=True, missing="mask").fit(x, y).model_.save("fitted")
    assert Path("fitted").read_bytes() == Path("m").read_bytes()


def test_a_frames_columns_go_by_name():
    model = cpn.TableModel.train(Frame(a=[0, 9, 5], b=[9, 0, 5]), ["high", "low", None])
    assert (model.inputs, model.classes) == (["a", "b"], ["high", "low"])
    found = model.predict(Frame(b=[8, np.nan], other=[1, 1], a=[1, np.nan]))
    assert found.labels.tolist() == ["high", None]
    with pytest.raises(cpn.InvalidArgument, match="no column 'b'"):
        model.predict(Frame(a=[1], c=[1]))
    with pytest.raises(TypeError, match="mapp"):
        cpn.TableModel.train([[1]], mapp=(2, 2))


def test_the_na_of_pandas_is_no_label():
    labels = pytest.importorskip("pandas").array(["b", None, "a"], dtype="string")
    assert cpn.TableModel.train([[0], [1], [2]], labels).classes == ["a", "b"]


def test_the_example_of_cross_validation():
    found = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "cross_validation.py"))
    assert found["search"].best_params_["scaling"] == "standard"
    assert found["accuracy"] > 0.9
    assert found["in_domain"] > 0.8
