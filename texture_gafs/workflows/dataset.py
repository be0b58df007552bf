"""How to read labelled data, and what comes of reading it."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from texture_gafs.criteria.splits import FOLDS, Split, make_folds
from texture_gafs.errors import InputError, check_choice, check_count, listed
from texture_gafs.evaluation.sample import Columns, Sample
from texture_gafs.features.catalogue import CATALOGUE
from texture_gafs.features.changes import CHANGES
from texture_gafs.features.pixel_format import checked_range
from texture_gafs.image import Range
from texture_gafs.io.limits import check_limit
from texture_gafs.workflows.paths import FilePath

Kind = Literal["table", "manifest", "patches", "whole images", "eigen-features", "pixels", "one class"]
_TABLES, _TEXTURES = ("table", "manifest"), ("patches", "whole images")
_IMAGES = (*_TEXTURES, "pixels", "one class")


def _option(default: Any, *kinds: str) -> Any:
    return field(default=default, metadata={"kinds": kinds})


@dataclass(frozen=True)
class Reading:
    """The options of `load`, with the kinds of data that each applies to. Each is an option of `fit` too."""

    seed: int = 0
    repeats: int = 5
    shuffle: bool = False
    features: str | Sequence[str] | None = _option(None, *_TEXTURES, "eigen-features", "pixels", "one class")
    patch_size: int | None = _option(None, "patches")
    patches: int = _option(200, "patches")
    whole_images: bool = _option(False, "whole images")
    levels: int = _option(32, *_TEXTURES)
    range: Range | str | None = _option(None, *_IMAGES)
    normalise_lighting: bool = _option(False, *_TEXTURES)
    noise: float = _option(0.0, "patches")
    lighting: float = _option(0.0, "patches")
    robust_to: str | Sequence[str] = _option((), *_TEXTURES)
    masks: FilePath | None = _option(None, *_IMAGES)
    labels: FilePath | None = _option(None, "patches", "pixels")
    unlabelled: str | None = _option(None, "patches", "pixels")
    one_class: bool = _option(False, "one class")
    components: float = _option(100, "eigen-features")
    lda: bool = _option(False, "eigen-features")
    equalise: bool = _option(False, "eigen-features")
    images: str | None = _option(None, "manifest")
    target: str | None = _option(None, *_TABLES)
    task: str | None = _option(None, *_TABLES)
    groups: str | None = _option(None, *_TABLES)
    time: str | None = _option(None, *_TABLES)
    drop: Sequence[str] = _option((), *_TABLES)
    nominal: Sequence[str] = _option((), *_TABLES)
    use: Sequence[str] = _option((), *_TABLES)
    sheet: str | None = _option(None, *_TABLES)
    decimal: str | None = _option(None, *_TABLES)
    encoding: str | None = _option(None, *_TABLES)

    def __post_init__(self) -> None:
        check_count("The seed", self.seed, 0, 2**31 - 1)
        check_count("The number of repeats", self.repeats, 1, 1000)
        check_count("The number of patches", self.patches, 4, 1_000_000)
        check_count("The number of grey levels", self.levels, 2, 256)
        if self.patch_size is not None:
            check_count("The patch size", self.patch_size, 3)
        if not (0 <= self.noise <= 255 and 0 <= self.lighting < 1):
            raise InputError("Noise must be from 0 to 255 grey levels, and lighting a share from 0 to below 1.")
        if self.task is not None:
            check_choice("--task", self.task, ("classification", "regression"))
        if self.shuffle and (self.groups or self.time):
            raise InputError("--shuffle ignores groups and time, so give it without --groups and --time.")
        for change in self.changes:
            check_choice("Each of --robust-to", change, CHANGES)

    @property
    def grey_range(self) -> Range | None:
        return None if self.range is None else checked_range(self.range, "--range")

    @property
    def changes(self) -> list[str]:
        joined = self.robust_to if isinstance(self.robust_to, str) else ",".join(self.robust_to)
        return list(dict.fromkeys(joined.lower().replace(",", " ").split()))

    @property
    def asks_for_patches(self) -> bool:
        """Whether an option is set that label images can serve only through patches."""
        names = ("patch_size", "patches", "noise", "lighting", "levels", "normalise_lighting", "robust_to")
        features = self.features or "all"
        is_of_textures = features != "all" if isinstance(features, str) else features[0] in CATALOGUE
        return is_of_textures or any(getattr(self, name) not in (getattr(Reading, name), []) for name in names)

    def allow_only(self, kind: Kind, from_manifest: bool = False) -> None:
        """An option that would have no effect is more likely a mistake than a wish."""
        for each in fields(self):
            kinds = each.metadata.get("kinds", [kind])
            applies = kind in kinds or (from_manifest and "manifest" in kinds)
            if not applies and getattr(self, each.name) not in (each.default, []):
                raise InputError(
                    f"--{each.name.replace('_', '-')} does not apply to {'a table' if kind == 'table' else kind}."
                )

    def folds(self, y: np.ndarray, groups: np.ndarray | None, times: np.ndarray | None = None) -> list[Split]:
        """Held-out splits from five-fold partitions."""
        return make_folds(len(y), y if y.dtype == object else None, groups, FOLDS, self.repeats, self.seed, times)


@dataclass(frozen=True)
class Dataset:
    """Labelled examples with their held-out splits. Targets that are floats mean regression.

    `examples` has the features that `fit` chooses among, and `final_rows` train the model that is kept. `split` says
    how the splits were drawn; if `is_in_doubt`, a plain shuffle is measured too. `view` gives a row's name and its
    picture, from 0 to 255, and `view_whole` those of the image that a patch is from.
    """

    examples: Sample
    reading: Reading
    kind: Literal["table", "texture", "eigen", "pixels"]
    description: str
    unit: str
    final_rows: np.ndarray
    notes: list[str] = field(default_factory=list)
    split: str = ""
    is_in_doubt: bool = False
    target: str = "y"
    view: Callable[[int], tuple[str, np.ndarray]] | None = field(default=None, repr=False)
    view_whole: Callable[[int], tuple[str, np.ndarray]] | None = field(default=None, repr=False)
    lines: Any = field(default=None, repr=False)  # of a table's rows in its file

    @cached_property
    def sample(self) -> Sample:
        """As `compare` sees it: with the paper's 18 texture features, unless others were named."""
        source: Any = self.examples.source
        return (
            replace(self.examples, source=Columns(source.X, source.input)) if self.kind == "texture" else self.examples
        )

    @property
    def is_regression(self) -> bool:
        return self.examples.y.dtype != object

    @cached_property
    def classes(self) -> list[Any]:
        return [] if self.is_regression else sorted(set(self.examples.y))

    @property
    def n_features(self) -> int:
        return self.sample.trial(0, 0).X.shape[1]


def check_classes(classes: Sequence[Any], where: object) -> None:
    check_limit("classes", len(classes), where)
    if len(classes) < 2:
        found = f"only one class, {classes[0]!r}" if len(classes) else "no class"
        raise InputError(f"{where} gives {found}; at least two are needed.")


def note_lone_classes(y: np.ndarray, groups: np.ndarray | None, where: object, split: str) -> list[str]:
    """A class with one example, or one group, is never both learnt and tested. `split` says what the groups are."""
    if y.dtype != object:
        return []
    counts = Counter(y if groups is None else (label for label, _ in set(zip(y, groups, strict=True))))
    lone, unit = (
        sorted(label for label, count in counts.items() if count == 1),
        "example" if groups is None else "group",
    )
    if len(lone) == len(counts):
        cause = "" if groups is None else f" {split} --shuffle ignores the groups, and may give too high an estimate."
        raise InputError(f"{where} has only one {unit} of each class, so none can be held out for testing.{cause}")
    return [f"With only one {unit}, these classes count as errors when held out: {listed(lone)}."] if lone else []
