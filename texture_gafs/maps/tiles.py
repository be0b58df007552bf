"""Cut an image into tiles with margins, and join the answers into strips."""

from collections.abc import Callable, Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from texture_gafs._parallel import workers_for
from texture_gafs.features.dense import mirrored
from texture_gafs.image import Image

TILE = 512  # pixels a side, about; a tile's planes then stay near the cache


class Strip(NamedTuple):
    """Some whole rows of a map. `labels` are positions in the classes, or −1, and `scores` is classes × rows × columns.

    The scores are probabilities or, for a model of one class, how far each pixel departs from it.
    """

    labels: np.ndarray
    scores: np.ndarray
    is_unfamiliar: np.ndarray


class Tile(NamedTuple):
    """`outside` says how far the window reaches past the image: above, below, left and right."""

    window: Image
    outside: tuple[int, ...]


def spans(length: int, side: int) -> list[range]:
    step = -(-length // max(round(length / side), 1))
    return [range(start, min(start + step, length)) for start in range(0, length, step)]


def by_tiles(
    function: Callable[[Tile], tuple[np.ndarray, ...]],
    image: Image,
    margin: int,
    side: int = TILE,
    n_jobs: int | None = None,
) -> Iterator[tuple[np.ndarray, ...]]:
    """`function` gives arrays for a tile without its margin, with the columns last. Each row of tiles is joined."""

    def tile(own: tuple[range, range]) -> Tile:
        wide = [range(span.start - margin, span.stop + margin) for span in own]
        outside = (
            max(each, 0)
            for span, length in zip(wide, image.size, strict=True)
            for each in (-span.start, span.stop - length)
        )
        return Tile(mirrored(image, *wide), tuple(outside))

    with workers_for(function, n_jobs, releases_gil=True) as workers:
        rows, columns = (spans(length, max(side, 2 * margin)) for length in image.size)
        if len(rows) * len(columns) < workers.count:
            rows = spans(len(image), max(len(image) // workers.count, 2 * margin))
        answers = workers.map(map(tile, product(rows, columns)))
        for _ in rows:
            parts = [next(answers) for _ in columns]
            yield tuple(np.concatenate(each, axis=-1) if each[1:] else each[0] for each in zip(*parts, strict=True))
