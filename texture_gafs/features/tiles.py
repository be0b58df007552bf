"""Work through a large image in tiles with margins, and join the results into strips of whole rows."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product

import numpy as np

from texture_gafs.datatypes.image import Image
from texture_gafs.features.dense import Dense, compute_dense, reach_of
from texture_gafs.utils.parallel import workers_for

TILE = 256  # pixels a side, about; a tile's planes then stay near the cache


def _spans(length: int, side: int) -> list[range]:
    step = -(-length // max(round(length / side), 1))
    return [range(start, min(start + step, length)) for start in range(0, length, step)]


def tile_slices(shape: tuple[int, ...], side: int) -> Iterator[tuple[slice, ...]]:
    """Tiles of about `side` pixels a side that cover an image."""
    for spans in product(*(_spans(length, side) for length in shape)):
        yield tuple(slice(span.start, span.stop) for span in spans)


def _with_margin(image: Image, margin: int, spans: Sequence[range | slice]) -> Image:
    """Past its edges, the image is mirrored."""
    inside = tuple(slice(max(span.start - margin, 0), span.stop + margin) for span in spans)
    padding = [
        (max(margin - span.start, 0), max(span.stop + margin - length, 0))
        for span, length in zip(spans, image.size, strict=True)
    ]
    pixels = image.pixels[inside]
    valid = None if image.valid is None else image.valid[inside]
    if np.any(padding):
        pixels = np.pad(pixels, [*padding, (0, 0)], mode="symmetric")
        valid = None if valid is None else np.pad(valid, padding, mode="symmetric")
    return Image(pixels, image.bands, valid, image.ranges)


def by_tiles(
    function: Callable[[Image], tuple[np.ndarray, ...]],
    image: Image,
    margin: int,
    side: int = TILE,
    n_jobs: int | None = None,
) -> Iterator[tuple[np.ndarray, ...]]:
    """`function` gives arrays for a tile without its margin, with the columns last. Each row of tiles is joined."""
    with workers_for(function, n_jobs, releases_gil=True) as workers:
        rows, columns = (_spans(length, max(side, 2 * margin)) for length in image.size)
        if len(rows) * len(columns) < workers.count:
            rows = _spans(len(image), max(len(image) // workers.count, 2 * margin))
        results = workers.map(map(partial(_with_margin, image, margin), product(rows, columns)))
        for _ in rows:
            parts = [next(results) for _ in columns]
            yield tuple(np.concatenate(each, axis=-1) if each[1:] else each[0] for each in zip(*parts, strict=True))


def dense_in(image: Image, tile: tuple[slice, ...], features: list[Dense]) -> np.ndarray:
    """Features × rows × columns of one tile."""
    reach = reach_of(features, image)
    return compute_dense(_with_margin(image, reach, tile), features, reach)


def _dense_of(features: list[Dense], reach: int, tile: Image) -> tuple[np.ndarray]:
    return (compute_dense(tile, features, reach),)


def dense_strips(features: list[Dense], image: Image, n_jobs: int | None = None) -> Iterator[np.ndarray]:
    """Features × rows × columns, a strip at a time."""
    reach = reach_of(features, image)
    return (values for (values,) in by_tiles(partial(_dense_of, features, reach), image, reach, TILE, n_jobs))
