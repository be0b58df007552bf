"""How a scan is resampled, re-segmented and discretised. A model stores this."""

from dataclasses import dataclass

import numpy as np

from texture_gafs.datatypes.image import Range
from texture_gafs.datatypes.volume import Scan, Volume
from texture_gafs.errors import InputError, check_choice, check_count
from texture_gafs.features.scans.modality import (
    COARSE,
    MICROSCOPIC,
    MODALITIES,
    could_be_suv,
    possible_modalities,
    sample_of,
)

DEFAULT_LEVELS = 32
MOST_LEVELS = 1024
_CT_BIN_WIDTH = 25.0
_CT_RANGE = (-1000.0, 3000.0)  # without the padding around the field of view, and without metal
_UNITS = {"ct": "HU", "pet": "SUV"}


@dataclass(frozen=True)
class Processing:
    """Discretisation is into `levels` bins or, if that is None, into bins of `bin_width`.

    Attributes
    ----------
    spacing : of the cubic voxels to resample to, in millimetres; None keeps the scan's own
    resegment : the intensities that count, whose lower end is also where bins of a width start
    modality : CT is rounded to whole Hounsfield units, and PET in DICOM is converted to SUV
    is_modality_given : if so, a scan's values are not asked whether they fit it
    has_own_intensities : whether the intensity statistics are of the scan's own voxels, and not of resampled ones
    """

    spacing: float | None
    levels: int | None
    bin_width: float | None
    resegment: Range | None
    modality: str
    is_modality_given: bool = False
    has_own_intensities: bool = False

    def __post_init__(self) -> None:
        check_choice("--modality", self.modality, MODALITIES)
        if (self.levels is None) == (self.bin_width is None):
            raise InputError("Give either --levels or --bin-width.")
        if self.levels is not None:
            check_count("The number of grey levels", self.levels, 2, MOST_LEVELS)
        if not all(0 < size < np.inf for size in (self.spacing, self.bin_width) if size is not None):
            raise InputError("--spacing and --bin-width must be above 0.")

    @property
    def unit(self) -> str:
        """Empty where the values are in the scanner's own."""
        return _UNITS.get(self.modality, "")

    def check_modality(self, scan: Scan) -> None:
        if self.modality == "other":
            return
        stated = scan.image.modality
        expected = MODALITIES[self.modality]
        if stated not in ("", "other", self.modality):
            raise InputError(f"it is {MODALITIES[stated]}, where {expected} is expected.")
        if not self.is_modality_given and self.modality not in possible_modalities(scan):
            raise InputError(
                f"its values are not those of {expected}, which the other scans are taken for. "
                f"If it is {expected} all the same, give --modality {self.modality} to fit or extract."
            )

    def in_unit(self, scan: Scan) -> Scan:
        if self.modality != "pet":
            return scan
        if scan.in_suv is not None:
            return scan._replace(image=scan.in_suv())
        if not could_be_suv(sample_of(scan.image)):
            raise InputError("its values are too high for SUV. Convert it, or give the DICOM series.")
        return scan

    def in_brief(self) -> str:
        steps = ["no resampling" if self.spacing is None else f"voxels of {self.spacing:g} mm"]
        if self.has_own_intensities:
            steps[0] += " for shape and texture"
        steps.append(f"bins of {self.bin_width:g}" if self.levels is None else f"{self.levels} grey levels")
        if self.resegment is not None:
            steps.append("values from {:g} to {:g}".format(*self.resegment))
        return ", ".join(steps)

    def in_words(self) -> str:
        unit = f" {self.unit}".rstrip()
        sentences = []
        if self.modality == "pet":
            sentences.append(
                "PET in DICOM was converted to SUV by body weight, and other files were taken to hold SUV."
            )
        if self.spacing is None:
            sentences.append("Images were used on their own grids.")
        else:
            sentences.append(
                f"Images and outlines were resampled trilinearly to cubic voxels of {self.spacing:g} mm, on "
                "grids aligned at their centres, and outlines were cut at 0.5."
            )
        if self.has_own_intensities:
            sentences.append(
                "Unfiltered intensity statistics were taken from the original voxels, and their energy was scaled to "
                "the number of resampled ones."
            )
        if self.modality == "ct":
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


def _default_spacing(image: Volume) -> float | None:
    finest = image.spacing.min()
    if finest < MICROSCOPIC:
        return None
    return 3.0 if finest >= COARSE else 1.0


@dataclass(frozen=True)
class ProcessingRequest:
    """What the user asked for. The rest is settled by the kind of scan."""

    spacing: float | str | None = None
    levels: int | None = None
    bin_width: float | None = None
    resegment: Range | None = None
    modality: str | None = None

    def spacing_for(self, image: Volume) -> float | None:
        if self.spacing is None:
            return _default_spacing(image)
        if str(self.spacing).lower() == "native":
            return None
        try:
            return float(self.spacing)
        except ValueError as error:
            raise InputError(f"--spacing must be millimetres or native; got {self.spacing!r}.") from error

    def settled(self, modality: str, spacing: float | None) -> Processing:
        """With the modality and the spacing that the scans call for."""
        levels, bin_width, resegment = self.levels, self.bin_width, self.resegment
        if levels is None and bin_width is None:
            if modality == "ct":
                bin_width = _CT_BIN_WIDTH
                resegment = resegment or _CT_RANGE
            else:
                levels = DEFAULT_LEVELS
        # Interpolation flattens a peak and blends in the surroundings. A named spacing asks for the standard's steps.
        has_own_intensities = self.spacing is None and spacing is not None
        return Processing(
            spacing, levels, bin_width, resegment, modality, self.modality is not None, has_own_intensities
        )
