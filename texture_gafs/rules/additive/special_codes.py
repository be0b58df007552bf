"""Special codes among measurements, such as −9 for "not asked" and 999 for "never"."""

import numpy as np

_MOST_CODES = 5  # at either end
_FEWEST_MEASURED_LEVELS = 5
_FEWEST_ROWS = 3  # that the codes at one end have together


def _n_past_a_gap(levels: np.ndarray) -> int:
    """How many of the first levels lie further from the others than those spread."""
    for count in range(min(_MOST_CODES, len(levels) - _FEWEST_MEASURED_LEVELS), 0, -1):
        measured = levels[count:]
        spread = abs(measured[-1 - min(_MOST_CODES, len(measured) // 4)] - measured[0])
        if abs(measured[0] - levels[count - 1]) > spread:
            return count
    return 0


def _n_negative_codes(levels: np.ndarray, mass: np.ndarray) -> int:
    """A few whole negative numbers in a column that is otherwise never negative, unless they continue its scale."""
    count = int(np.count_nonzero(levels < 0))
    if not 0 < count <= min(_MOST_CODES, len(levels) - _FEWEST_MEASURED_LEVELS) or (levels[:count] % 1).any():
        return 0
    has_gap = levels[count] - levels[count - 1] > max(1, 1.5 * np.diff(levels[count : count + 4]).max())
    has_spike = mass[:count].max() > 2 * mass[count : count + 3].max()
    return count if has_gap or has_spike else 0


def _n_nines(levels: np.ndarray) -> int:
    """The last levels that are 97 to 99, 997 to 999 and so on, after a gap."""
    top = 10 ** np.ceil(np.log10(max(levels[-1], 11)))
    count = int(np.isin(top - levels[-3:], (1, 2, 3)).sum())
    measured = levels[: len(levels) - count]
    if not count or len(measured) < _FEWEST_MEASURED_LEVELS:
        return 0
    return count if levels[-count] - measured[-1] > 3 * np.median(np.diff(measured[-8:])) else 0


def may_have_codes(ordered: np.ndarray, weights: np.ndarray, n_known: np.ndarray) -> np.ndarray:
    """For each sorted column (columns × rows), whether a value near either end is repeated. Most have none."""
    reach = np.arange(_MOST_CODES + 1)
    places = np.hstack([np.minimum(reach, n_known[:, None] - 1), np.maximum(n_known[:, None] - 1 - reach, 0)])
    is_repeated = (np.diff(np.take_along_axis(ordered, places, axis=1)) == 0).any(axis=1)
    return is_repeated | (np.take_along_axis(weights, places, axis=1) > 1).any(axis=1)


def count_codes(levels: np.ndarray, mass: np.ndarray, exponent: int) -> tuple[int, int]:
    """How many of a column's lowest levels are codes, and of its highest. They were divided by 10 ** `exponent`."""
    if len(levels) <= _FEWEST_MEASURED_LEVELS:
        return 0, 0
    with np.errstate(all="ignore"):
        written = (levels * 10.0**exponent).round(6)
        n_low = _n_negative_codes(written, mass) or _n_past_a_gap(levels)
        n_high = _n_nines(written) or _n_past_a_gap(levels[n_low:][::-1])

    def are_codes(own: slice) -> bool:
        """A long tail has gaps too, but its values do not repeat. And a 0 in most rows is an amount."""
        is_common = mass[own].sum() >= max(_FEWEST_ROWS, 2 * len(mass[own]))
        return bool(is_common and mass[own] @ (levels[own] == 0) <= mass.sum() / 2)

    n_low = n_low if are_codes(slice(n_low)) else 0
    n_high = n_high if are_codes(slice(len(mass) - n_high, None)) else 0
    return (n_low, n_high) if len(levels) - n_low - n_high > 2 else (0, 0)
