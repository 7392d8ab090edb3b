"""Distributions whose Bayes error is known, for testing estimators and classifiers.

>>> problem = get("twonorm")
>>> X, y = problem.sample(100)
>>> X.shape, round(problem.bayes_error, 4)
((100, 20), 0.0228)
"""

from bayesbound.problems.catalogue import get, names
from bayesbound.problems.problem import Problem

__all__ = ["Problem", "get", "names"]
