"""Run as a program, this puts the refinement's kernels in the cache, while another process compiles the covering's."""

import numpy as np

from texture_gafs.rules.encoding import encode
from texture_gafs.rules.refining.columns import make_columns
from texture_gafs.rules.refining.losses import LogLoss
from texture_gafs.rules.refining.refiner import Limits, Refiner
from texture_gafs.rules.refining.tuning import GRADED

if __name__ == "__main__":
    values, weights = np.arange(40.0), np.ones(40)
    loss = LogLoss((values > 20) * 1, 2)
    Refiner(make_columns(encode(values[:, None]), loss.labels, weights), loss, weights, Limits(), GRADED).refine([])
