"""A generator that gets every column right and their relations wrong is caught."""

import numpy as np
from sklearn.datasets import load_diabetes

import bayesbound as bb

data = load_diabetes()
real, source = np.split(np.random.default_rng(0).permutation(data.data), 2)
synthetic = np.random.default_rng(1).permuted(source, axis=0)


def named(rows):
    return dict(zip(data.feature_names, rows.T, strict=True))


print(bb.compare(named(real), named(synthetic)))
