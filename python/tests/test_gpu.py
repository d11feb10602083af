import contextlib
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from gpu_array import GpuArray, cuda, download, new_stream
from numpy.testing import assert_array_equal

from cpn import InvalidArgument, Network

pytestmark = pytest.mark.gpu


@pytest.fixture
def reference(x, y):
    return Network.store(x, y, device="reference")


@pytest.fixture
def cupy(monkeypatch):
    """A stand-in for the little of CuPy that cpn calls, with a current stream of its own."""

    class Array(GpuArray):
        device = contextlib.nullcontext()

    stream = new_stream()
    module = SimpleNamespace(
        ndarray=Array,
        stream=stream,
        empty=lambda shape, dtype: Array(shape, dtype, stream),
        asarray=lambda values: Array.of(values, stream=stream),
        cuda=SimpleNamespace(get_current_stream=lambda: SimpleNamespace(ptr=stream.value)),
    )
    monkeypatch.setitem(sys.modules, "cupy", module)
    return module


def test_host_arrays_run_on_the_gpu(net, reference, q):
    assert net.device == "cuda:0"
    assert_array_equal(net.recall(q, k=3), reference.recall(q, k=3))


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, np.float64, np.float16])
def test_results_stay_on_the_gpu_and_wait_for_the_producer(x, y, reference, q, form):
    net = Network.store(GpuArray.of(x), GpuArray.of(y))
    q = form(q)
    for found, expected in zip(
        net.winners(GpuArray.of(q), 3), reference.winners(q, 3), strict=True
    ):
        assert_array_equal(download(found), expected)
    assert_array_equal(download(net.recall(GpuArray.of(q), k=2)), reference.recall(q, k=2))


def test_training_and_changes_take_any_mix_of_host_and_gpu(x, y):
    def make(move, device):
        net = Network.train(move(x), y, epochs=2, init=move(x[:5]), device=device)
        net.add(x[:2], move(y[:2]))
        net.partial_fit(move(x), move(y))
        return net.to_bytes()

    assert make(GpuArray.of, "auto") == make(np.asarray, "reference")


def test_a_bad_value_is_raised_by_its_own_call(net, reference, q):
    bad = q.copy()
    bad[7, 2] = np.inf
    with pytest.raises(InvalidArgument, match="row 7, column 2"):
        net.recall(GpuArray.of(bad))
    assert_array_equal(download(net.recall(GpuArray.of(q))), reference.recall(q))


def test_the_wrong_device_is_refused(reference, x, y):
    with pytest.raises(InvalidArgument, match="x is on cuda:0 but the network's device is 'ref"):
        reference.recall(GpuArray.of(x))
    with pytest.raises(InvalidArgument, match="x is on cuda:0 but y is on cuda:1"):
        Network.store(GpuArray.of(x), GpuArray.of(y, gpu=1))


def test_the_callers_stream_is_used_and_may_then_be_destroyed(cupy, net, reference, x, q):
    found = net.recall(cupy.asarray(q), k=3)
    assert isinstance(found, cupy.ndarray)
    assert_array_equal(download(found), reference.recall(q, k=3))
    labelled = Network.store(x, np.arange(len(x)) % 5, labels=True)
    assert_array_equal(download(labelled.classify(cupy.asarray(q))), labelled.classify(q))
    cuda("StreamDestroy", cupy.stream)
    assert_array_equal(download(net.recall(GpuArray.of(q))), reference.recall(q))


def test_a_queued_call_leaves_its_error_to_synchronize(cupy, net, reference, x, q):
    bad = q.copy()
    bad[7, 2] = np.nan
    units, _ = net.winners(cupy.asarray(bad), wait=False)
    expected = reference.winners(q)[0]
    expected[7] = -1
    assert_array_equal(download(units), expected)
    Network.store(x).recall(cupy.asarray(q))
    with pytest.raises(InvalidArgument, match="row 7, column 2"):
        net.synchronize()
    net.synchronize()


@pytest.mark.parametrize(
    ("module", "to_gpu", "to_host"),
    [
        ("torch", lambda torch, a: torch.from_numpy(a).cuda(), lambda a: a.cpu()),
        ("cupy", lambda cupy, a: cupy.asarray(a), lambda a: a.get()),
        ("jax", lambda jax, a: jax.device_put(a, jax.devices("gpu")[0]), np.asarray),
    ],
)
def test_real_frameworks(net, reference, q, module, to_gpu, to_host):
    queries = to_gpu(pytest.importorskip(module), q)
    for wait in (True, False):
        found = net.recall(queries, k=3, wait=wait)
        assert (type(found), found.device) == (type(queries), queries.device)
        assert_array_equal(to_host(found), reference.recall(q, k=3))
