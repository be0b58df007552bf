"""The options of `load`, in a group for each loader that uses some. Each is an option of `fit` too."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Self

from texture_gafs.data.files.paths import FilePath
from texture_gafs.data.masks.mask_set import MaskOptions
from texture_gafs.datatypes.image import Range
from texture_gafs.errors import InputError, check_choice, check_count
from texture_gafs.features.augmentation import AUGMENTATIONS
from texture_gafs.features.pixel_format import checked_range
from texture_gafs.features.scans.modality import MODALITIES
from texture_gafs.features.scans.processing import ProcessingRequest


@dataclass(frozen=True)
class OptionGroup:
    @property
    def given(self) -> list[str]:
        """Those that differ from their defaults."""
        return [each.name for each in fields(self) if getattr(self, each.name) not in (each.default, [])]


@dataclass(frozen=True)
class SplitOptions(OptionGroup):
    seed: int = 0
    repeats: int = 5
    shuffle: bool = False

    def __post_init__(self) -> None:
        check_count("The seed", self.seed, 0, 2**31 - 1)
        check_count("The number of repeats", self.repeats, 1, 1000)


@dataclass(frozen=True)
class FileOptions(OptionGroup):
    sheet: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    no_header: bool = False


@dataclass(frozen=True)
class ColumnOptions(OptionGroup):
    target: str | None = None
    task: str | None = None
    order: Sequence[str] = ()
    loss: str | None = None
    event: str | None = None
    censored: Sequence[str] = ()
    groups: str | None = None
    time: str | None = None
    weights: str | None = None
    counts: str | None = None
    drop: Sequence[str] = ()
    nominal: Sequence[str] = ()
    use: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.task is not None:
            check_choice("--task", self.task, ("classification", "ordinal", "regression"))
        if self.loss is not None:
            check_choice("--loss", self.loss, ("squared_error", "poisson", "gamma"))
        if self.weights is not None and self.counts is not None:
            raise InputError("Give --weights or --counts, not both.")
        implied = (self.task, self.order and "ordinal", self.loss and "regression", self.event and "survival")
        if len(set(filter(None, implied))) > 1:
            raise InputError("--task, --order, --loss and --event ask for different kinds of target. Give one kind.")


@dataclass(frozen=True)
class ManifestOptions(OptionGroup):
    images: str | None = None


@dataclass(frozen=True)
class FormOptions(OptionGroup):
    """They choose how images are learnt from."""

    features: str | Sequence[str] | None = None
    whole_images: bool = False
    one_class: bool = False


@dataclass(frozen=True)
class AnomalyOptions(OptionGroup):
    false_alarms: float = 0.05
    defects: FilePath | None = None


@dataclass(frozen=True)
class PixelOptions(OptionGroup):
    range: Range | str | None = None
    masks: FilePath | None = None

    @property
    def grey_range(self) -> Range | None:
        return None if self.range is None else checked_range(self.range, "--range")


@dataclass(frozen=True)
class TextureOptions(OptionGroup):
    levels: int | None = None
    normalise_lighting: bool = False
    robust_to: str | Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.levels is not None:
            check_count("The number of grey levels", self.levels, 2, 256)
        for name in self.augmentations:
            check_choice("Each of --robust-to", name, AUGMENTATIONS)

    @property
    def augmentations(self) -> list[str]:
        joined = self.robust_to if isinstance(self.robust_to, str) else ",".join(self.robust_to)
        return list(dict.fromkeys(joined.lower().replace(",", " ").split()))


@dataclass(frozen=True)
class ScanOptions(OptionGroup):
    spacing: float | str | None = None
    bin_width: float | None = None
    resegment: Range | str | None = None
    roi: str | None = None
    modality: str | None = None

    def request(self, levels: int | None) -> ProcessingRequest:
        resegment = None if self.resegment is None else checked_range(self.resegment, "--resegment")
        modality = None if self.modality is None else self.modality.lower()
        if modality is not None:
            check_choice("--modality", modality, MODALITIES)
        return ProcessingRequest(self.spacing, levels, self.bin_width, resegment, modality)


@dataclass(frozen=True)
class PatchOptions(OptionGroup):
    patch_size: int | None = None
    patches: int = 200
    noise: float = 0.0
    lighting: float = 0.0

    def __post_init__(self) -> None:
        check_count("The number of patches", self.patches, 4, 1_000_000)
        if self.patch_size is not None:
            check_count("The patch size", self.patch_size, 3)
        if not (0 <= self.noise <= 255 and 0 <= self.lighting < 1):
            raise InputError("Noise must be from 0 to 255 grey levels, and lighting a share from 0 to below 1.")


@dataclass(frozen=True)
class LabelOptions(MaskOptions, OptionGroup):
    labels: FilePath | None = None


@dataclass(frozen=True)
class EigenOptions(OptionGroup):
    components: float = 100
    lda: bool = False
    equalise: bool = False


@dataclass(frozen=True)
class Options:
    splits: SplitOptions = field(default_factory=SplitOptions)
    form: FormOptions = field(default_factory=FormOptions)
    patches: PatchOptions = field(default_factory=PatchOptions)
    textures: TextureOptions = field(default_factory=TextureOptions)
    pixels: PixelOptions = field(default_factory=PixelOptions)
    scans: ScanOptions = field(default_factory=ScanOptions)
    anomalies: AnomalyOptions = field(default_factory=AnomalyOptions)
    labels: LabelOptions = field(default_factory=LabelOptions)
    eigen: EigenOptions = field(default_factory=EigenOptions)
    manifest: ManifestOptions = field(default_factory=ManifestOptions)
    columns: ColumnOptions = field(default_factory=ColumnOptions)
    file: FileOptions = field(default_factory=FileOptions)

    def __post_init__(self) -> None:
        if self.splits.shuffle and (self.columns.groups or self.columns.time):
            raise InputError("--shuffle ignores groups and time, so give it without --groups and --time.")

    @classmethod
    def of(cls, **given: Any) -> Self:
        groups = {}
        for name, defaults in vars(cls()).items():
            groups[name] = type(defaults)(**{option: given.pop(option) for option in vars(defaults) if option in given})
        if given:
            raise TypeError(f"There is no option {min(given)!r}.")
        return cls(**groups)

    def as_dict(self) -> dict[str, Any]:
        return {option: value for group in asdict(self).values() for option, value in group.items()}

    @property
    def of_manifest(self) -> list[OptionGroup]:
        return [self.manifest, self.columns, self.file]

    def allow_only(self, form: str, *allowed: OptionGroup | str) -> None:
        """Groups, or single options by name. One that would have no effect is more likely a mistake than a wish."""
        for group in vars(self).values():
            refused = [] if group in (self.splits, *allowed) else [name for name in group.given if name not in allowed]
            if refused:
                raise InputError(f"--{refused[0].replace('_', '-')} does not apply to {form}.")
