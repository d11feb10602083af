"""Threads, signals and fork."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from cpn import Network


@pytest.fixture
def endless():
    """A network and rows that would take it minutes."""
    instars = np.random.default_rng(0).standard_normal((2048, 128), np.float32)
    net = Network.store(instars, np.zeros(2048), device="cpu", threads=1)
    return net, np.broadcast_to(instars[0], (10**8, 128))


def interrupt_soon():
    """From another thread, which cannot run unless the call releases the GIL."""
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()


@pytest.fixture
def ctrl_c():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield interrupt_soon
    signal.signal(signal.SIGINT, before)


def test_ctrl_c_ends_a_recall(endless, ctrl_c):
    net, rows = endless
    with pytest.raises(KeyboardInterrupt):
        ctrl_c()
        net.winners(rows)
    assert net.winners(rows[:1])[0] == [[0]]


def test_ctrl_c_ends_training(x, ctrl_c):
    with pytest.raises(KeyboardInterrupt):
        ctrl_c()
        Network.train(x, units=8, rule="online", epochs=10**9, device="cpu")


def test_ctrl_c_ends_a_change_and_leaves_the_network(endless, ctrl_c):
    net, rows = endless
    before = net.to_bytes()
    with pytest.raises(KeyboardInterrupt):
        ctrl_c()
        net.partial_fit(rows[: 10**6], np.ones(10**6))
    assert net.to_bytes() == before


def test_recalls_see_whole_changes_and_no_change_is_lost(x):
    net = Network.store(x, np.zeros(len(x)), device="cpu", threads=1)

    def change(value):
        net.replace(range(len(x)), x, np.full(len(x), value))
        net.add(x + 100, np.zeros(len(x)))

    with ThreadPoolExecutor(6) as pool:
        jobs = [(pool.submit(change, n), pool.submit(net.recall, x)) for n in range(30)]
    for changed, recalled in jobs:
        changed.result()
        assert len(np.unique(recalled.result())) == 1
    assert net.units == 31 * len(x)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_recalls_and_changes_while_the_parent_recalls(x, y):
    net = Network.store(x, y, device="cpu", threads=2)
    many = np.tile(x, (50, 1))
    expected = net.recall(many)

    def child():
        assert_array_equal(net.recall(many), expected)
        net.add(x, y)

    def keep_recalling():
        while not done.is_set():
            net.recall(many)

    done = threading.Event()
    thread = threading.Thread(target=keep_recalling)
    thread.start()
    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    done.set()
    thread.join()
    process.join(60)
    assert process.exitcode == 0


def test_python_exits_cleanly_while_daemon_threads_are_in_calls():
    script = """
import threading, time, numpy, cpn
x = numpy.eye(64)
net = cpn.Network.store(x, device="cpu", threads=1)
def repeat(call, *arguments):
    while True:
        call(*arguments)
many = numpy.broadcast_to(x[0], (10**7, 64))
for job in (net.winners, x), (net.winners, many), (net.replace, 0, x[:1]):
    threading.Thread(target=repeat, args=job, daemon=True).start()
time.sleep(0.3)
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)
