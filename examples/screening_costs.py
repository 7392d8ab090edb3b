"""Decide when a missed tumour costs 20, a false alarm 1, and a second opinion 0.3."""

from collections import Counter

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

import bayesbound as bb

data = load_breast_cancer()
labels = data.target_names[data.target]
X, X_new, y, y_new = train_test_split(data.data, labels, random_state=0)
costs = {
    "malignant": {"benign": 20, "second opinion": 0.3},
    "benign": {"malignant": 1, "second opinion": 0.3},
}

decisions = bb.BayesClassifier(costs=costs).fit(X, y).predict(X_new)
for (truth, decision), count in sorted(Counter(zip(y_new, decisions, strict=True)).items()):
    print(f"{count:3} {truth} tumours got the answer {decision}")
