"""How a scan is resampled, re-segmented and discretised. A model stores this."""

from dataclasses import dataclass

import numpy as np

from texture_gafs.errors import InputError, check_count
from texture_gafs.image import Range
from texture_gafs.volume import Volume

DEFAULT_LEVELS = 32
MOST_LEVELS = 1024
_CT_BIN_WIDTH = 25.0
_CT_RANGE = (-1000.0, 3000.0)  # without the padding around the field of view, and without metal
_AIR = (-1100, -900)
_LEAST_AIR = 0.002  # of a volume's voxels, for it to be taken for CT
_MICROSCOPIC = 0.1  # mm
_COARSE = 2.5  # mm, as in PET


@dataclass(frozen=True)
class Processing:
    """Discretisation is into `levels` bins or, if that is None, into bins of `bin_width`.

    Attributes
    ----------
    spacing : of the cubic voxels to resample to, in millimetres; None keeps the scan's own
    resegment : the intensities that count, whose lower end is also where bins of a width start
    is_ct : whether intensities are Hounsfield units, which are rounded after resampling
    """

    spacing: float | None
    levels: int | None
    bin_width: float | None
    resegment: Range | None
    is_ct: bool

    def __post_init__(self) -> None:
        if (self.levels is None) == (self.bin_width is None):
            raise InputError("Give either --levels or --bin-width.")
        if self.levels is not None:
            check_count("The number of grey levels", self.levels, 2, MOST_LEVELS)
        if not all(0 < size < np.inf for size in (self.spacing, self.bin_width) if size is not None):
            raise InputError("--spacing and --bin-width must be above 0.")

    def as_options(self) -> str:
        options = [f"--spacing {'native' if self.spacing is None else f'{self.spacing:g}'}"]
        options.append(f"--bin-width {self.bin_width:g}" if self.levels is None else f"--levels {self.levels}")
        if self.resegment is not None:
            options.append("--resegment={:g},{:g}".format(*self.resegment))
        return " ".join(options)

    def in_words(self) -> str:
        unit = " HU" if self.is_ct else ""
        sentences = ["Images were used on their own grids."]
        if self.spacing is not None:
            sentences = [
                f"Images and outlines were resampled trilinearly to cubic voxels of {self.spacing:g} mm, on "
                "grids aligned at their centres, and outlines were cut at 0.5."
            ]
        if self.is_ct:
            sentences.append("Intensities were rounded to whole Hounsfield units.")
        if self.resegment is not None:
            low, high = self.resegment
            sentences.append(f"Regions were re-segmented to the range from {low:g} to {high:g}{unit}.")
        if self.levels is None:
            start = "the lowest in the region" if self.resegment is None else f"{self.resegment[0]:g}{unit}"
            sentences.append(f"Intensities were discretised in bins of {self.bin_width:g}{unit}, starting at {start}.")
        else:
            sentences.append(f"Each region's intensities were discretised into {self.levels} bins of equal width.")
        return " ".join(sentences)


def _is_ct(image: Volume) -> bool:
    """Only DICOM names its modality. Otherwise CT is known by its air, which is nearly all that lies far below 0."""
    if image.modality:
        return image.modality == "CT"
    values = image.values((slice(None, None, 4), slice(None, None, 8), slice(None, None, 8)))
    n_air = np.count_nonzero((values > _AIR[0]) & (values < _AIR[1]))
    return bool(n_air > _LEAST_AIR * values.size and n_air > np.count_nonzero((values > -300) & (values < -200)) / 20)


def _default_spacing(image: Volume) -> float | None:
    finest = image.spacing.min()
    if finest < _MICROSCOPIC:
        return None
    return 3.0 if finest >= _COARSE else 1.0


@dataclass(frozen=True)
class ProcessingRequest:
    """What the user asked for. The rest is settled by the kind of scan."""

    spacing: float | str | None = None
    levels: int | None = None
    bin_width: float | None = None
    resegment: Range | None = None

    def _spacing_for(self, image: Volume) -> float | None:
        if self.spacing is None:
            return _default_spacing(image)
        if str(self.spacing).lower() == "native":
            return None
        try:
            return float(self.spacing)
        except ValueError as error:
            raise InputError(f"--spacing must be millimetres or native; got {self.spacing!r}.") from error

    def for_image(self, image: Volume) -> Processing:
        is_ct = _is_ct(image)
        spacing = self._spacing_for(image)
        if self.levels is not None or self.bin_width is not None:
            return Processing(spacing, self.levels, self.bin_width, self.resegment, is_ct)
        if is_ct:
            return Processing(spacing, None, _CT_BIN_WIDTH, self.resegment or _CT_RANGE, is_ct)
        return Processing(spacing, DEFAULT_LEVELS, None, self.resegment, is_ct)
