"""Match the labels that a user gives with a model's classes, whatever their spelling."""

from typing import Any

import numpy as np

from texture_gafs.errors import InputError
from texture_gafs.rules.ruleset.category_matching import is_missing
from texture_gafs.rules.ruleset.columns import distinct
from texture_gafs.utils.formatting import as_text, label_key


def positions_among(classes: tuple[Any, ...], y: Any) -> tuple[np.ndarray, list[Any]]:
    """Each label's position, and the classes with any new ones after them."""
    places, labels = distinct(y if hasattr(y, "dtype") else np.array(y, object))
    if places.min() < 0 or any(map(is_missing, labels)):
        raise InputError("Every example needs a label.")
    position_of = {label_key(as_text(label)): position for position, label in enumerate(classes)}
    position_of |= {as_text(label): position for position, label in enumerate(classes)}
    all_classes = list(classes)
    positions = []
    for text in map(as_text, labels):
        key = text if text in position_of else label_key(text)
        if key not in position_of:
            position_of[key] = len(all_classes)
            all_classes.append(text)
        positions.append(position_of[key])
    return np.array(positions)[places], all_classes
