"""Each item's error by its own votes, and limits for the mean of such errors."""

import numpy as np
from scipy.special import betaincinv


def plug_in_errors(votes: np.ndarray) -> np.ndarray:
    """Return 1 - top share, mapping (items, classes) to (items,).

    The top share was picked on the same votes, so on average this is at most the Bayes error.
    Ishida, Yamane, Charoenphakdee, Niu and Sugiyama, "Is the performance of my deep network too
    good to be true? A direct approach to estimating the Bayes error in binary classification".

    >>> plug_in_errors(np.array([[3, 1], [2, 2]]))
    array([0.25, 0.5 ])
    """
    return 1 - votes.max(axis=1) / votes.sum(axis=1)


def held_out_errors(counts: np.ndarray) -> np.ndarray:
    """Return the share of an item's votes that the majority of its other votes gets wrong.

    No rule beats the Bayes rule on a vote that it has not seen, so on average this is at least
    the Bayes error. Tied classes share the credit.

    >>> held_out_errors(np.array([[3, 0], [2, 1], [2, 2]])).round(3)
    array([0.   , 0.667, 1.   ])
    """
    top = counts.max(axis=1)
    alone = (counts == top[:, None]).sum(axis=1) == 1
    # Only a sole leader can still lead without one of its votes, and it then ties with these.
    rivals = (counts == top[:, None] - 1).sum(axis=1)
    return 1 - alone * top / (1 + rivals) / counts.sum(axis=1)


def mean_upper(losses: np.ndarray, confidence: float, most: float = 1.0) -> float:
    """Return an upper limit for the mean of independent losses between 0 and `most`.

    The limit is a quantile of a randomly weighted mean of the losses and one worst case: Learned-
    Miller and Thomas, "A new confidence interval for the mean of a bounded random variable". A
    beta law of the same mean and variance stands in for it, which for losses of 0 or 1 gives
    Clopper and Pearson's limit exactly.

    >>> round(mean_upper(np.zeros(100), 0.95), 4)
    0.0295
    """
    padded = np.append(np.clip(losses / most, 0, 1), 1.0)
    mean, variance = padded.mean(), padded.var() / (len(padded) + 1)
    if variance < 1e-24:
        return most
    size = mean * (1 - mean) / variance - 1
    return most * float(betaincinv(mean * size, (1 - mean) * size, confidence))


def mean_lower(losses: np.ndarray, confidence: float, most: float = 1.0) -> float:
    """Return the matching lower limit."""
    return most - mean_upper(most - losses, confidence, most)
