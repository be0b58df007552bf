"""How to read labelled data, and what comes of reading it."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from texture_gafs.criteria.splits import FOLDS, Split, make_folds
from texture_gafs.errors import InputError, check_count, listed
from texture_gafs.evaluation.sample import Sample
from texture_gafs.features.pixel_format import checked_range
from texture_gafs.image import Range
from texture_gafs.inputs import TableInput, TextureInput
from texture_gafs.io.limits import check_limit
from texture_gafs.workflows.paths import FilePath


@dataclass(frozen=True)
class Reading:
    """The options of `load`. Each is also an option of `compare` and `fit` on the command line."""

    seed: int = 0
    repeats: int = 5
    # Images
    features: str | Sequence[str] = "default"
    patch_size: int | None = None
    patches: int = 200
    whole_images: bool = False
    levels: int = 32
    range: Range | str | None = None
    normalise_lighting: bool = False
    noise: float = 0.0
    lighting: float = 0.0
    masks: FilePath | None = None
    labels: FilePath | None = None
    unlabelled: str | None = None
    # Eigen-features
    components: float = 100
    lda: bool = False
    equalise: bool = False
    # Tables
    target: str | None = None
    groups: str | None = None
    drop: Sequence[str] = ()
    nominal: Sequence[str] = ()
    use: Sequence[str] = ()
    sheet: str | None = None
    decimal: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        check_count("The seed", self.seed, 0, 2**31 - 1)
        check_count("The number of repeats", self.repeats, 1, 1000)
        check_count("The number of patches", self.patches, 4, 1_000_000)
        check_count("The number of grey levels", self.levels, 2, 256)
        if self.patch_size is not None:
            check_count("The patch size", self.patch_size, 3)
        if not (0 <= self.noise <= 255 and 0 <= self.lighting < 1):
            raise InputError("Noise must be from 0 to 255 grey levels, and lighting a share from 0 to below 1.")

    @property
    def grey_range(self) -> Range | None:
        return None if self.range is None else checked_range(self.range, "--range")

    def allow_only(self, names: str, kind: str) -> None:
        """An option that would have no effect is more likely a mistake than a wish."""
        for name, value in vars(self).items():
            if name not in ("seed", "repeats", *names.split()) and value not in (getattr(Reading, name), []):
                raise InputError(f"--{name.replace('_', '-')} does not apply to {kind}.")

    def folds(self, y: np.ndarray, groups: np.ndarray | None) -> list[Split]:
        """Held-out splits from shuffled five-fold partitions."""
        return make_folds(len(y), y, groups, FOLDS, self.repeats, self.seed)


@dataclass(frozen=True)
class Dataset:
    """Labelled rows with their held-out splits.

    `final_rows` train the model that is kept. `input` is None for eigen-features, which are fitted later.
    `view` gives a row's name and its picture, from 0 to 255; `view_whole` those of the image that a patch is from.
    """

    sample: Sample
    reading: Reading
    description: str
    unit: str
    final_rows: np.ndarray
    input: TextureInput | TableInput | None
    notes: list[str] = field(default_factory=list)
    view: Callable[[int], tuple[str, np.ndarray]] | None = field(default=None, repr=False)
    view_whole: Callable[[int], tuple[str, np.ndarray]] | None = field(default=None, repr=False)

    @property
    def n_features(self) -> int:
        return self.sample.features(self.sample.splits[0][0])[1][0].shape[1]


def check_classes(classes: Sequence[Any], where: object) -> None:
    check_limit("classes", len(classes), where)
    if len(classes) < 2:
        found = f"only one class, {classes[0]!r}" if len(classes) else "no class"
        raise InputError(f"{where} gives {found}; at least two are needed.")


def note_lone_classes(y: np.ndarray, groups: np.ndarray | None, where: object) -> list[str]:
    """A class with one example, or one group, is never both learnt and tested."""
    counts = Counter(y if groups is None else (label for label, _ in set(zip(y, groups, strict=True))))
    lone, unit = (
        sorted(label for label, count in counts.items() if count == 1),
        "example" if groups is None else "group",
    )
    if len(lone) == len(counts):
        raise InputError(f"{where} has only one {unit} of each class, so none can be held out for testing.")
    return [f"With only one {unit}, these classes count as errors when held out: {listed(lone)}."] if lone else []
