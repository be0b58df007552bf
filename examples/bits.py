"""A GA on a plain function of bits, with no data: a knapsack."""

import numpy as np

from texture_gafs.search import Genetic, maximise

weights, values = np.random.default_rng(0).integers(1, 30, (2, 40))
result = maximise(lambda bits: values @ bits - 10 * max(weights @ bits - 100, 0), 40, Genetic(), random_state=0)
print(f"Items {result.best.features} are worth {result.score:g}, found in {result.n_evaluated} evaluations.")
