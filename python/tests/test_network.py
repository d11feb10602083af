import copy
import gc
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import cpn
from cpn import InvalidArgument, Network


def test_winners_are_those_of_float64(net, x, q):
    units, scores = net.winners(q, k=3)
    distances = ((q[:, None].astype(np.float64) - x) ** 2).sum(axis=2)
    assert (units.dtype, scores.dtype) == (np.int32, np.float32)
    assert_array_equal(units, distances.argsort(axis=1)[:, :3])
    assert_allclose(scores, np.sort(distances, axis=1)[:, :3], rtol=1e-6)


def test_blend_and_missing_reach_the_library():
    net = Network.store([[0, 0], [4, 0]], [0, 8])
    assert_allclose(net.recall([[1, 0]], k=2), [[0.8]], rtol=1e-6)
    assert_allclose(net.recall([[1, 0]], k=2, blend="barycentric"), [[2]], atol=0.01)
    assert net.recall([[3, np.nan]], missing="mask") == [[8]]
    with pytest.raises(InvalidArgument, match="row 0, column 1"):
        net.recall([[3, np.nan]])


def test_a_full_network_recalls_each_way(x, y):
    net = Network.store(x, y, full=True)
    assert_array_equal(net.recall_reverse(y), x)
    for cue in ({"x": x}, {"y": y}, {"x": x, "y": y}):
        found_x, found_y = net.recall_both(**cue)
        assert_array_equal(found_x, x)
        assert_array_equal(found_y, y)
    assert_array_equal(net.reverse_instar, y)
    assert_array_equal(net.reverse_outstar, x)


def test_labels_keep_every_digit_and_unknown_is_never_one_of_them():
    big = 2**60 + 1
    net = Network.store([[0], [10]], [big, -1], labels=True)
    net.add([[20]], [5])
    assert net.classes.tolist() == [-1, big, 5]
    assert net.classify([[1], [9], [19]]).tolist() == [big, -1, 5]
    net.thresholds = cpn.threshold_for_distance(2)
    assert net.classify([[1], [5]], unknown=-9).tolist() == [big, -9]
    with pytest.raises(InvalidArgument, match="row 1 has no winner"):
        net.classify([[1], [5]])


def test_changes():
    net = Network.store(np.empty((0, 1)), np.empty(0))
    assert net.instar.shape == (0, 1)
    assert net.add([[0], [10], [20]], [0, 1, 2]) == 0
    net.remove(1)
    assert (net.units, net.live_units, net.removed.tolist()) == (3, 2, [False, True, False])
    assert net.recall([[11]]) == [[2]]
    net.replace([1], [[12]], [7])
    net.partial_fit([[14]], [9])
    assert (net.instar[1], net.outstar[1], net.wins[1]) == (13, 8, 2)
    net.thresholds = [np.nan, 1, np.nan]
    assert net.winners([[11]])[0] == [[2]]
    net.thresholds = None
    assert np.isnan(net.thresholds).all()


def test_weights_outlive_changes_and_the_network(x, y):
    net = Network.store(x, y)
    instar, outstar = net.instar, net.outstar
    assert np.shares_memory(instar, net.instar)
    for weights in (instar, net.thresholds):
        with pytest.raises(ValueError, match="read-only"):
            weights[0] = 1
    net.replace(0, x[1:2], y[1:2])
    net.add(np.tile(x, (50, 1)), np.tile(y, (50, 1)))
    assert_array_equal(net.instar[0], x[1])
    del net
    gc.collect()
    assert_array_equal(instar, x)
    assert_array_equal(outstar, y)


def test_adding_does_not_copy_the_network_each_time(net, x, y):
    places = set()
    for _ in range(100):
        net.add(x[:1], y[:1])
        places.add(net.instar.ctypes.data)
    assert len(places) <= 2


def test_online_training_is_the_sequential_loop():
    net = Network.train(
        [[4], [8]], [2, 6], rule="online", epochs=1, init=[[0]], init_outstar=[0],
        alpha=0.5, beta=0.25, shuffle=False,
    )  # fmt: skip
    assert (net.instar, net.outstar) == ([[5]], [[1.875]])


ONLINE = {"rule": "online"}
FULL = {**ONLINE, "full": True}


@pytest.mark.parametrize(
    ("base", "option"),
    [
        ({}, {"seed": 1}),
        ({}, {"epochs": 1}),
        ({}, {"activation": "cosine"}),
        ({}, {"init": "rows"}),
        ({}, {"tolerance": 100}),
        ({"init": np.arange(8)[:, None] * np.ones(24) * 9}, {"restart_dead": False}),
        ({"rule": "minibatch"}, {"batch_size": 16}),
        (ONLINE, {"alpha": "exponential:0.3:0.01"}),
        (ONLINE, {"beta": 0.5}),
        (ONLINE, {"together": True}),
        (ONLINE, {"conscience": 1}),
        (ONLINE, {"shuffle": False}),
        (FULL, {"balance": 0.9}),
        (FULL, {"alpha_y": 0.5}),
        (FULL, {"beta_x": 0.5}),
    ],
)
def test_each_training_option_has_an_effect(x, y, base, option):
    usual = Network.train(x, y, units=8, **base)
    assert Network.train(x, y, units=8, **base, **option).to_bytes() != usual.to_bytes()


def test_training_reports_stops_and_resumes(x, y, tmp_path):
    def fail_at_three(epoch):
        seen.append(epoch.number)
        if epoch.number == 3:
            raise ZeroDivisionError

    seen = []
    options = {"units": 8, "rule": "online", "epochs": 4}
    Network.train(x, y, **options, on_epoch=lambda epoch: seen.append(epoch) or len(seen) < 2)
    assert [type(epoch) for epoch in seen] == [cpn.Epoch] * 2

    seen.clear()
    saving = {**options, "checkpoint": tmp_path / "state", "resume": True}
    with pytest.raises(ZeroDivisionError):
        Network.train(x, y, **saving, on_epoch=fail_at_three)
    seen.clear()
    resumed = Network.train(x, y, **saving, on_epoch=lambda epoch: seen.append(epoch.number))
    assert seen[0] > 1
    assert resumed.to_bytes() == Network.train(x, y, **options).to_bytes()


def test_files_pickles_and_copies(x, y, q, tmp_path):
    net = Network.store(x, y, device="reference", threads=3)
    net.save(tmp_path / "é")
    copies = [pickle.loads(pickle.dumps(net)), copy.copy(net), copy.deepcopy(net)]
    assert {(other.device, other.threads) for other in copies} == {("reference", 3)}
    expected = net.recall(q, k=3)
    net.remove(range(100))
    for other in [*copies, Network.load(tmp_path / "é")]:
        assert_array_equal(other.recall(q, k=3), expected)
    with pytest.raises(cpn.FileError, match="absent"):
        Network.load(tmp_path / "absent")
    with pytest.raises(OSError):
        Network.from_bytes(net.to_bytes()[:-1])


def test_device_and_threads_can_change(net):
    net.device, net.threads = "reference", 3
    with pytest.raises(cpn.DeviceError):
        net.device = "cuda:99"
    assert (net.device, net.threads) == ("reference", 3)
    assert net.backend.startswith("reference")


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda net, q: net.winners(q, k=10**12), InvalidArgument, "1000000000000.*200"),
        (lambda net, q: net.winners(q, k=-1), InvalidArgument, "k is -1"),
        (lambda net, q: net.winners(q, k=1.5), TypeError, "k must be a whole number"),
        (lambda net, q: net.winners(q, k=None), TypeError, "k must be a whole number"),
        (lambda net, q: net.recall(q, blend="mean"), InvalidArgument, "barycentric"),
        (lambda net, q: net.recall(q[:, 1:]), InvalidArgument, "23 columns"),
        (lambda net, q: net.recall_reverse(q), InvalidArgument, "full"),
        (lambda net, q: net.classify(q), InvalidArgument, "labels"),
        (lambda net, q: net.add(q), InvalidArgument, "no y"),
        (lambda net, q: net.remove([1, 2**32]), InvalidArgument, "no unit 4294967296"),
        (lambda net, q: net.remove([True, False]), TypeError, "flatnonzero"),
        (lambda net, q: net.remove([0.5]), TypeError, "whole numbers"),
        (lambda net, q: net.save("a\0b"), InvalidArgument, "null byte"),
        (lambda net, q: Network.train(q, seed=-1), TypeError, "seed"),
        (lambda net, q: Network.train(q, shuffle="no"), TypeError, "shuffle"),
        (lambda net, q: Network.train(q, rule="online", alpha=2), InvalidArgument, "alpha"),
        (lambda net, q: Network.store(q, device="tpu"), InvalidArgument, "tpu"),
        (lambda net, q: Network(), TypeError, "Network.store"),
    ],
)
def test_mistakes_are_named_and_change_nothing(net, q, call, error, text):
    before = net.to_bytes()
    with pytest.raises(error, match=text):
        call(net, q)
    assert net.to_bytes() == before
