"""What a map comes to: each class's area, and its number of objects."""

import numpy as np


def areas(labels: np.ndarray, n_classes: int) -> np.ndarray:
    strips = (labels[top : top + 256].ravel() + 1 for top in range(0, len(labels), 256))
    return np.sum([np.bincount(strip, minlength=n_classes + 1)[1:] for strip in strips], axis=0)


def count_objects(labels: np.ndarray, value: int, rows_at_once: int = 1024) -> int:
    """The 8-connected objects of one class. Strips share a row, through which their objects are joined."""
    from scipy.ndimage import label
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    n_pieces = 0
    links = [np.zeros((2, 0), int)]
    row_above = None
    for top in range(0, max(len(labels) - 1, 1), rows_at_once):
        pieces, count = label(labels[top : top + rows_at_once + 1] == value, np.ones((3, 3)))
        if row_above is not None:
            links.append(np.array([row_above, pieces[0] + n_pieces - 1])[:, pieces[0] > 0])
        row_above = pieces[-1] + n_pieces - 1
        n_pieces += count
    pairs = np.hstack(links)
    if not pairs.size:
        return n_pieces
    return connected_components(coo_array((np.ones(pairs.shape[1]), pairs), (n_pieces, n_pieces)))[0]
