"""Times the cpn package beside its peers: on the same data, in turns, with equal threads.

Prints Markdown tables. Cases are named JOB/ROWSxUNITSxDIM, such as recall/200000x1024x128/k3, where
JOB is recall, store, batch or online. The exit status is 1 if any contestant failed.
"""

import os
import sys

# These would tie the peers' OpenBLAS to a slow kernel, and it reads them as it loads.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)

# Likewise read on loading. The names are those of NumPy 2.4.
if "--avx2" in sys.argv:
    os.environ |= {
        "CPN_SIMD": "avx2",
        "FAISS_OPT_LEVEL": "avx2",
        "FAISS_SIMD_LEVEL": "AVX2",
        "MKL_ENABLE_INSTRUCTIONS": "AVX2",
        "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
        "OPENBLAS_CORETYPE": "Haswell",
    }

from comparison.cli import main

if __name__ == "__main__":
    sys.exit(main(__doc__))
