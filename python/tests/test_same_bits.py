"""Every way in gives the same model and the same answers."""

import os
import subprocess
import sys

import numpy as np
import pytest
import safetensors.numpy
from numpy.testing import assert_array_equal

import cpn


def command(line):
    return subprocess.run([sys.executable, "-m", "cpn", *line.split()], capture_output=True)


@pytest.mark.skipif("CPN_SAME_BITS" not in os.environ, reason="CTest names the C and C++ program")
def test_cpp_c_python_and_the_command_agree(x, y, q, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, values in {"x": x, "y": y, "q": q}.items():
        values.tofile(name)
        np.save(name, values)
    subprocess.run([os.environ["CPN_SAME_BITS"]], check=True)
    command("train --x x.npy --y y.npy --units 40 -o command.safetensors").check_returncode()
    command("recall command.safetensors q.npy -k 3 -o out.npy").check_returncode()
    np.load("out.npy").tofile("command.out")

    net = cpn.Network.train(x, y, units=40)
    for way in ("cpp", "c", "command"):
        assert (tmp_path / f"{way}.safetensors").read_bytes() == net.to_bytes(), way
        assert (tmp_path / f"{way}.out").read_bytes() == net.recall(q, k=3).tobytes(), way


def test_the_command_reports_failure(tmp_path):
    result = command(f"info {tmp_path / 'absent'}")
    assert result.returncode == 1
    assert b"absent" in result.stderr


def test_safetensors_opens_a_model(net, x, y, tmp_path):
    net.save(tmp_path / "model")
    tensors = safetensors.numpy.load_file(tmp_path / "model")
    assert_array_equal(tensors["instar"], x)
    assert_array_equal(tensors["outstar"], y)
