"""Is a logistic regression as good as it gets on this data, or is there room above it?"""

from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import bayesbound as bb

problem = bb.problems.get("fukunaga-i-lambda")
X, y = problem.sample(2_000)
result = bb.estimate(X, y)

guesses = cross_val_predict(LogisticRegression(), X, y, cv=PredefinedSplit(result.folds))
print(result.summary(goal="97%", headroom=result.headroom(predictions=guesses)))
print(f"\nThe true Bayes error is {problem.bayes_error:.1%}.")
