"""What is known of principal components before any subset is tried.

They are uncorrelated, so their shares in separating the classes add up, and those of large variance tend to
matter most. With hundreds of them, a search that ignores this mostly selects luck.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

_PRICE = 0.4  # of the share that chance alone gives a component


def _reliability(shares: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """How much of each share is real. Its mean is fitted as noise + signal × variance ** power."""
    log_variances = np.log(variances / variances.max())

    def misfit(guess: np.ndarray) -> float:
        log_means = guess[0] + np.logaddexp(0, guess[1] + guess[2] * log_variances)
        return float(np.sum(log_means + shares * np.exp(-log_means)))

    noise = np.log(np.median(shares) + 1e-12)
    _, signal, power = minimize(misfit, [noise, 3.0, 1.0], bounds=[(-30, 0), (-10, 20), (0, 3)]).x
    return expit(signal + power * log_variances)


def component_worth(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The share of the classes' separation that each component is expected to add on unseen data.

    A classifier leans on a component as much as the training rows suggest, so one whose share is more than
    half noise does harm. Each also pays a price, to keep the subset small.
    """
    centred = values - values.mean(axis=0)
    sizes = np.bincount(labels)
    between = sum(size * centred[labels == label].mean(axis=0) ** 2 for label, size in enumerate(sizes))
    variances = np.maximum(centred.var(axis=0), 1e-300)
    shares = between / (len(labels) * variances * (len(sizes) - 1))
    return (shares * (2 * _reliability(shares, variances) - 1) - _PRICE / len(labels)).round(6)
