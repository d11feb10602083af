"""Whatever holds the numbers, they are read as their float32 copy or clearly refused."""

import ctypes
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from cpn import InvalidArgument, Network

VALUES = np.arange(12, dtype=np.float32).reshape(4, 3)


def read(array, **options):
    return Network.store(array, **options).instar


def unaligned(values):
    return np.frombuffer(b"\0" + values.tobytes(), values.dtype, offset=1).reshape(values.shape)


def field_of_records(values):
    records = np.zeros(values.shape, [("tag", "u1"), ("value", "f4")])
    records["value"] = values
    return records["value"]


class OnlyDLPack:
    """A producer from before DLPack 1.0."""

    def __init__(self, array):
        self.array = array
        self.__dlpack_device__ = array.__dlpack_device__

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


class LaterDLPack(OnlyDLPack):
    """A producer that answers with a major version whose layout nobody knows."""

    def __dlpack__(self, stream=None, max_version=None):
        capsule = self.array.__dlpack__(max_version=max_version)
        pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
            ("PyCapsule_GetPointer", ctypes.pythonapi)
        )
        ctypes.c_uint32.from_address(pointer_of(capsule, b"dltensor_versioned")).value = 2
        return capsule


FORMS = {
    **{code: lambda a, code=code: a.astype(code) for code in "bhilqBHILQefdgO"},
    "big-endian": lambda a: a.astype(">f4"),
    "list": np.ndarray.tolist,
    "Fortran order": np.asfortranarray,
    "negative strides": lambda a: a[::-1, ::-1].copy()[::-1, ::-1],
    "sliced": lambda a: np.repeat(a, 2, axis=1)[:, ::2],
    "read-only": lambda a: np.broadcast_to(a, a.shape),
    "unaligned": unaligned,
    "field of records": field_of_records,
    "memoryview": memoryview,
    "nothing masked": np.ma.masked_array,
    "old DLPack": OnlyDLPack,
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_is_read_as_its_values(form):
    assert_array_equal(read(FORMS[form](VALUES)), VALUES)
    assert_array_equal(Network.store(VALUES).recall(FORMS[form](VALUES)), VALUES)


def test_booleans_repeats_and_no_rows():
    assert_array_equal(read(VALUES > 5), VALUES > 5)
    assert_array_equal(read(np.broadcast_to(VALUES[0], (4, 3))), [VALUES[0]] * 4)
    assert Network.store(VALUES).winners(VALUES[:0], k=2)[0].shape == (0, 2)


def test_a_masked_entry_is_missing():
    masked = np.ma.masked_equal([[1, 2], [3, -999], [5, 6]], -999)
    assert read(masked, missing="mask")[1, 1] == 4
    with pytest.raises(InvalidArgument, match="row 1, column 1"):
        read(masked)


def test_large_inputs_are_not_copied():
    net = Network.store(VALUES)
    rows = np.ones((3, 200_000)).T
    tracemalloc.start()
    units, scores = net.winners(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < units.nbytes + scores.nbytes + 100_000


@pytest.mark.parametrize(
    ("array", "error", "text"),
    [
        (VALUES[0], InvalidArgument, r"x\[None, :\]"),
        (VALUES[None], InvalidArgument, "3 dimensions"),
        (1.0, InvalidArgument, "0 dimensions"),
        ([[1, 2, 3], [4]], InvalidArgument, "rectangular"),
        (VALUES.astype(complex), TypeError, "complex128"),
        (OnlyDLPack(VALUES.astype(complex)), TypeError, "not a real type"),
        (LaterDLPack(VALUES), InvalidArgument, r"DLPack 2\.x"),
        (VALUES[:, :0], InvalidArgument, "0 columns"),
        (VALUES.astype(str), TypeError, "real numbers"),
        (VALUES.astype(int).astype("m8[s]"), TypeError, "timedelta"),
        ([[1, None, 3]], TypeError, r"x\[0, 1\] is None"),
        ({"a": 1}, TypeError, "dict"),
        (None, TypeError, "not None"),
    ],
)
def test_the_rest_is_refused(array, error, text):
    for call in (read, Network.store(VALUES).recall):
        with pytest.raises(error, match=text):
            call(array)


def test_pandas():
    pandas = pytest.importorskip("pandas")
    table = pandas.DataFrame({"a": [1, 2], "b": [0.5, 1.5], "c": [True, False]})
    net = Network.store(table, table["a"], labels=True)
    assert net.instar.tolist() == [[1, 0.5, 1], [2, 1.5, 0]]
    assert net.classify(table).tolist() == [1, 2]
    with pytest.raises(TypeError, match="'one'"):
        read(table.assign(d=["one", "two"]))
    with pytest.raises(TypeError, match="<NA>"):
        read(table.assign(d=pandas.array([1, None])))


def test_torch_on_the_host():
    torch = pytest.importorskip("torch")
    tensor = torch.from_numpy(VALUES)
    net = Network.store(tensor, torch.arange(4), labels=True)
    negated = torch.complex(tensor, -tensor).conj().imag
    for form in (tensor.bfloat16(), tensor.T.contiguous().T, torch.nn.Parameter(tensor), negated):
        assert_array_equal(read(form), VALUES)
        assert torch.equal(net.recall(form), torch.eye(4))
        assert torch.equal(net.classify(form), torch.arange(4))
    assert net.winners(tensor[:0])[0].dtype == torch.int32


def test_jax_on_the_host():
    jax = pytest.importorskip("jax")
    array = jax.device_put(VALUES, jax.devices("cpu")[0])
    net = Network.store(array, jax.numpy.arange(4), labels=True)
    for form in (array, array.astype("bfloat16")):
        assert_array_equal(read(form), VALUES)
        assert_array_equal(read(np.asarray(form)), VALUES)
        for found, expected in ((net.recall(form), np.eye(4)), (net.classify(form), range(4))):
            assert isinstance(found, jax.Array)
            assert_array_equal(found, expected)
    with pytest.raises(InvalidArgument, match="do not fit"):
        Network.store(VALUES, np.arange(4) << 40, labels=True).classify(array)
