from pathlib import Path

import numpy as np

from texture_gafs.image import as_image
from texture_gafs.io.annotations.mask_set import MaskOptions, settle_legend
from texture_gafs.io.annotations.pairing import annotation_of


def read_labels(path, **options):
    """One label image by itself: each pixel's class, and the classes."""
    annotation = annotation_of(Path(path))
    image = as_image(np.zeros(annotation.read().codes.shape, np.uint8))
    masks = settle_legend([annotation], [image], MaskOptions(**options), path)
    return masks.labels(0, image), list(masks.legend.names)
