"""Times one recall through C++, C, Python and FAISS, taking turns; prints each one's best.

Build with CPN_BUILD_PYTHON and CPN_BUILD_BENCH, and run with PYTHONPATH=build/python.
"""

import argparse
import ctypes
import tempfile
import timeit
from pathlib import Path

import faiss
import numpy as np

import cpn

SHAPES = [(1, 12, 16), (1, 256, 16), (1, 64, 128), (400_000, 256, 16), (100_000, 1024, 128)]


def measure(native, shape, k, threads, rounds):
    """Seconds a call, for each way in."""
    rows, units, dim = shape
    rng = np.random.default_rng(0)
    x, q = (rng.standard_normal((count, dim), np.float32) for count in (units, rows))
    net = cpn.Network.store(x, device="cpu", threads=threads)
    with tempfile.TemporaryDirectory() as folder:
        net.save(f"{folder}/model")
        assert native.load(f"{folder}/model".encode(), threads) == 0
    calls, rounds = (500, 20 * rounds) if rows == 1 else (1, rounds)

    def natively(through):
        """Into new memory, as the others: its page faults are part of what a user waits for."""
        found = np.empty((rows, k), np.int32), np.empty((rows, k), np.float32)
        assert through(q.ctypes, rows, dim, k, found[0].ctypes, found[1].ctypes, calls) == 0
        return found

    for through in (native.through_cpp, native.through_c):
        assert all(map(np.array_equal, natively(through), net.winners(q, k)))

    index = faiss.IndexFlatL2(dim)
    index.add(x)
    names = {"net": net, "index": index, "q": q, "k": k}
    ways = [
        lambda: timeit.timeit(lambda: natively(native.through_cpp), number=1),
        lambda: timeit.timeit(lambda: natively(native.through_c), number=1),
        lambda: timeit.timeit("net.winners(q, k)", number=calls, globals=names),
        lambda: timeit.timeit("index.search(q, k)", number=calls, globals=names),
    ]
    return np.min([[way() for way in ways] for _ in range(rounds)], axis=0) / calls


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-k", type=int, default=3)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    faiss.omp_set_num_threads(options.threads)
    native = ctypes.CDLL(str(Path(cpn.__file__).parents[1] / "libcpn_overhead.so"))
    print("| Rows x units x inputs | C++ | C | Python | FAISS in Python |\n|---|---|---|---|---|")
    for shape in SHAPES:
        scale, unit = (1e6, "µs") if shape[0] == 1 else (1e3, "ms")
        seconds = measure(native, shape, options.k, options.threads, options.rounds)
        cells = [" x ".join(map(str, shape)), *(f"{s * scale:.2f} {unit}" for s in seconds)]
        print("|", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
