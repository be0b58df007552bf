"""Rows that were interpolated between two others, as SMOTE makes them. They carry those two across any split."""

import numpy as np
import pandas as pd

from texture_gafs.data.leakage.identifiers import in_own_steps

_FEWEST_COLUMNS = 4  # in fewer dimensions, three rows may fall in line by chance
_MOST_COLUMNS = 20
_PROBED_ROWS = 50
_LEAST_SHARE = 0.1  # of a class
_NEAR = 8  # neighbours, of which one should lie on the row's line
_FAR = 500  # neighbours, of which one should lie on the other side
_MOST_ROWS = 50_000  # of a class, as the search is quadratic
_STRAIGHT = 1e-9  # 1 + the cosine of the angle at the row


def _lies_between(row: int, points: np.ndarray, squared_norms: np.ndarray) -> bool:
    distances = squared_norms - 2 * points @ points[row]
    neighbours = distances.argpartition(min(_FAR, len(points) - 1))[:_FAR]
    steps = points[neighbours[distances[neighbours].argsort()]] - points[row]
    lengths = np.linalg.norm(steps, axis=1, keepdims=True)
    directions = (steps / np.maximum(lengths, 1e-300))[lengths[:, 0] > 0]
    return bool((directions[:_NEAR] @ directions.T < _STRAIGHT - 1).any())


def interpolated_rows(X: pd.DataFrame, labels: np.ndarray) -> np.ndarray:
    """A flag for each row. Only columns whose digits do not end are judged, as rounded ones fall in line on a grid."""
    is_interpolated = np.zeros(len(X), bool)
    numbers = X.select_dtypes("float").iloc[:, :_MOST_COLUMNS].dropna(axis=1)
    numbers = numbers[[name for name, column in numbers.items() if in_own_steps(column.to_numpy()[-2000:]) is None]]
    if numbers.shape[1] < _FEWEST_COLUMNS:
        return is_interpolated
    sizes = np.bincount(labels)
    for label in np.flatnonzero((sizes >= _PROBED_ROWS) & (sizes <= _MOST_ROWS)):
        rows = np.flatnonzero(labels == label)
        points = numbers.to_numpy()[rows]
        with np.errstate(all="ignore"):
            points = np.nan_to_num((points - points.mean(axis=0)) / points.std(axis=0))
        if np.linalg.matrix_rank(points, 1e-6) < _FEWEST_COLUMNS:
            continue
        squared_norms = np.square(points).sum(axis=1)
        probed = np.linspace(0, len(rows) - 1, _PROBED_ROWS).astype(int)
        if np.mean([_lies_between(row, points, squared_norms) for row in probed]) >= _LEAST_SHARE:
            is_interpolated[rows] = [_lies_between(row, points, squared_norms) for row in range(len(rows))]
    return is_interpolated
