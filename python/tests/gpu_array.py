"""A small DLPack producer on the CUDA runtime, so that GPU tests need no framework."""

import ctypes
from ctypes import POINTER, byref, c_int32, c_int64, c_size_t, c_uint8, c_uint16, c_uint64, c_void_p

import numpy as np

from cpn import _core

HOST_TO_DEVICE, DEVICE_TO_HOST, NON_BLOCKING, CUDA = 1, 2, 1, 2
KINDS = "iuf"  # In the order of DLPack's type codes.


class Tensor(ctypes.Structure):
    """DLManagedTensor, flattened."""

    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
        ("manager", c_void_p),
        ("deleter", c_void_p),
    )


new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, ctypes.c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)
open_capsule = ctypes.PYFUNCTYPE(POINTER(Tensor), ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


# A test build links the shared runtime, whose symbols the extension's handle then reaches.
runtime = ctypes.CDLL(_core.__file__)


def cuda(name, *arguments):
    status = getattr(runtime, f"cuda{name}")(*arguments)
    assert status == 0, f"cuda{name} returned {status}"


def create(name, *arguments):
    made = c_void_p()
    cuda(name, byref(made), *arguments)
    return made


def new_stream():
    return create("StreamCreateWithFlags", NON_BLOCKING)


class GpuArray:
    """Never freed, since a test's few kilobytes do not call for reference counts."""

    def __init__(self, shape, dtype, stream=None, gpu=0):
        self.stream, self.gpu = stream or new_stream(), gpu
        self.layout = np.empty(shape, dtype)
        self.data = create("Malloc", c_size_t(self.layout.nbytes or 1))
        self.exports = []

    @classmethod
    def of(cls, values, **where):
        """Only queues the copy, so a consumer that ignores stream order reads garbage."""
        array = cls(values.shape, values.dtype, **where)
        array.layout = values.copy("K")
        size = c_size_t(values.nbytes)
        pinned = create("MallocHost", c_size_t(values.nbytes or 1))
        ctypes.memmove(pinned, array.layout.ctypes.data, values.nbytes)
        cuda("MemcpyAsync", array.data, pinned, size, HOST_TO_DEVICE, array.stream)
        return array

    def __dlpack_device__(self):
        return CUDA, self.gpu

    def __dlpack__(self, *, stream, max_version=None):
        assert stream != 0, "DLPack forbids it as ambiguous"
        if stream != self.stream.value:
            written = create("EventCreate")
            cuda("EventRecord", written, self.stream)
            cuda("StreamWaitEvent", c_void_p(stream), written, 0)
        like = self.layout
        sizes = c_int64 * like.ndim
        strides = sizes(*(stride // like.itemsize for stride in like.strides))
        dtype = KINDS.index(like.dtype.kind), 8 * like.itemsize, 1
        tensor = Tensor(self.data, CUDA, self.gpu, like.ndim, *dtype, sizes(*like.shape), strides)
        self.exports.append(tensor)
        return new_capsule(ctypes.addressof(tensor), b"dltensor", None)


def download(array):
    """The values of any producer's contiguous GPU array, read on a stream of their own."""
    stream = new_stream()
    capsule = array.__dlpack__(stream=stream.value)
    tensor = open_capsule(capsule, b"dltensor").contents
    assert tensor.device_type == CUDA
    values = np.empty(tensor.shape[: tensor.ndim], f"{KINDS[tensor.code]}{tensor.bits // 8}")
    host, device = c_void_p(values.ctypes.data), c_void_p(tensor.data)
    cuda("MemcpyAsync", host, device, c_size_t(values.nbytes), DEVICE_TO_HOST, stream)
    cuda("StreamSynchronize", stream)
    return values
