import numpy as np
import pytest

import cpn


def pytest_addoption(parser):
    parser.addoption("--exit-77-without-gpu", action="store_true", help="so that CTest sees a skip")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and cpn.cuda_device_count() == 0:
        if item.config.getoption("--exit-77-without-gpu"):
            pytest.exit("there is no GPU", returncode=77)
        pytest.skip("there is no GPU")


@pytest.fixture
def x():
    return np.random.default_rng(1).standard_normal((200, 24), np.float32)


@pytest.fixture
def y():
    return np.random.default_rng(2).standard_normal((200, 3), np.float32)


@pytest.fixture
def q():
    return np.random.default_rng(3).standard_normal((30, 24), np.float32)


@pytest.fixture
def net(x, y):
    return cpn.Network.store(x, y)
