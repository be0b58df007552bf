"""Speed and accuracy beside the peers. Every ratio comes from one run, on one thread unless it says otherwise."""

import os

for _variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[_variable] = "1"
