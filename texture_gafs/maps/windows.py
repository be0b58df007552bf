"""Label each pixel by the texture features of the windows around it."""

from collections.abc import Iterator

import numpy as np
from scipy.ndimage import uniform_filter

from texture_gafs.features.featurizers.base import Windows
from texture_gafs.maps.strip import Strip
from texture_gafs.rules.ruleset.ruleset import RuleSet
from texture_gafs.stats.novelty import Novelty

_STRIP_CELLS = 2**22  # pixels × classes
# A window across a boundary is like neither side, so only a whole neighbourhood of novel ones is marked.
_LEAST_NOVEL_SHARE = 0.9


def _classify(ruleset: RuleSet, novelty: Novelty | None, names: list[str], strip: np.ndarray) -> np.ndarray:
    """For each window, the classes' probabilities and then whether it is novel."""
    values = strip.reshape(-1, len(names))
    probabilities = ruleset.predict_proba(dict(zip(names, values.T, strict=True)))
    is_novel = np.zeros(len(values))
    if novelty is not None:
        watched = values[:, list(map(names.index, novelty.features))]
        is_novel = novelty.is_novel(watched, probabilities.argmax(axis=1))
    return np.column_stack([probabilities, is_novel]).astype(np.float32).reshape(*strip.shape[:2], -1)


def window_strips(ruleset: RuleSet, novelty: Novelty | None, names: list[str], windows: Windows) -> Iterator[Strip]:
    """The windows are classified, and neighbouring windows pool their probabilities."""
    cells = [_classify(ruleset, novelty, names, strip) for strip in windows.strips]
    pooled = np.moveaxis(np.concatenate(cells), 2, 0)
    for _ in range(windows.pooling):
        pooled = uniform_filter(pooled, (1, windows.n_across, windows.n_across), mode="nearest")
    factors = np.exp(ruleset.predictor.offsets[..., None] * ruleset.unit).astype(np.float32)
    winners = (pooled[:-1] * factors).argmax(axis=0).astype(np.int16)
    height = max(_STRIP_CELLS // (len(windows.columns) * len(ruleset.classes)), 1)
    for top in range(0, len(windows.rows), height):
        rows = windows.rows[top : top + height]
        labels = winners.take(rows, axis=0).take(windows.columns, axis=1)
        scores = pooled.take(rows, axis=1).take(windows.columns, axis=2)
        if windows.valid is not None:
            labels[~windows.valid[top : top + height]] = -1
        yield Strip(labels, scores[:-1], scores[-1] > _LEAST_NOVEL_SHARE)
