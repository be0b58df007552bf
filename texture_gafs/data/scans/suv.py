"""Convert PET in DICOM to standardised uptake values by body weight, in g/ml.

The steps follow M. Vácha and others, "Comprehensive Manual for SUV Computation", who take the order in which the
reference time is sought from QIBA.
"""

import math
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np
from pydicom.valuerep import DA, TM

from texture_gafs.data.scans.stored import StoredVolume
from texture_gafs.errors import InputError

_PHILIPS_TO_SUV = (0x7053, 0x1000)
_PHILIPS_TO_ACTIVITY = (0x7053, 0x1009)
_GE_SCAN_START = (0x0009, 0x100D)
_DAY = 86_400  # seconds
_EARLIEST_START = -600  # seconds after the injection; a dynamic scan starts just before it
_MOST_HALF_LIVES = 10
_MOST_MEGABECQUERELS = 10_000
_MOST_KILOGRAMS = 1_000
_MOST_OF_DOSE = 2  # that an image may seem to hold


def _refusal(cause: str) -> InputError:
    return InputError(f"it cannot be converted to SUV, as {cause}. For the values as stored, give --modality other.")


def _positive(header: Any, name: str) -> float:
    value = float(header.get(name) or 0)
    if not 0 < value < math.inf:
        raise _refusal(f"it gives no {name}")
    return value


def _private(header: Any, vendor: str, tag: tuple[int, int]) -> str:
    if vendor not in str(header.get("Manufacturer")).upper() or tag not in header:
        return ""
    value = header[tag].value or ""
    return (value.decode() if isinstance(value, bytes) else str(value)).strip("\0 ")


def _weight(header: Any) -> float:
    """In kilograms, though some were entered in grams."""
    weight = _positive(header, "PatientWeight")
    return weight / 1000 if weight > _MOST_KILOGRAMS else weight


def _body_size(header: Any, kind: str) -> float:
    """What an SUV of this kind was divided by: a mass in g, or the body's surface in cm²."""
    weight = _weight(header)
    height = _positive(header, "PatientSize")
    height = height if height > 3 else 100 * height  # cm
    if kind == "BSA":
        return 71.84 * height**0.725 * weight**0.425  # Du Bois
    body_mass_index = weight / (height / 100) ** 2
    ratio = (weight / height) ** 2
    of_men_and_women = {
        "LBM": (1.1 * weight - 120 * ratio, 1.07 * weight - 148 * ratio),
        "LBMJAMES128": (1.1 * weight - 128 * ratio, 1.07 * weight - 148 * ratio),
        "LBMJANMA": (9270 * weight / (6680 + 216 * body_mass_index), 9270 * weight / (8780 + 244 * body_mass_index)),
        "IBW": (48 + 1.06 * (height - 152), 45.5 + 0.91 * (height - 152)),
    }
    if kind not in of_men_and_women or header.get("PatientSex") not in ("M", "F", "O"):
        raise _refusal("its SUVType is not known, or it gives no PatientSex")
    male, female = of_men_and_women[kind]
    return 1000 * {"M": male, "F": female, "O": (male + female) / 2}[header.PatientSex]


class _Clock:
    """Tells the seconds from the injection to a time in the header."""

    def __init__(self, tracer: Any) -> None:
        self.half_life = _positive(tracer, "RadionuclideHalfLife")
        self.decay = math.log(2) / self.half_life
        stamp = str(tracer.get("RadiopharmaceuticalStartDateTime") or "")
        self.date, time = stamp[:8], stamp[8:]
        self.time = time or str(tracer.get("RadiopharmaceuticalStartTime") or "")
        if not self.time:
            raise _refusal("it gives no time of injection")

    def seconds_to(self, date: object, time: object) -> float:
        if not time:
            raise _refusal("it gives no time of acquisition")
        longest = _MOST_HALF_LIVES * self.half_life
        if date and self.date:
            elapsed = (_moment(date, time) - _moment(self.date, self.time)).total_seconds()
            if _EARLIEST_START <= elapsed <= longest:
                return elapsed
        # Dates are often missing, or shifted in only some fields. The time of day will do if a day's wait cannot be.
        elapsed = (_moment("20000101", time) - _moment("20000101", self.time)).total_seconds()
        elapsed = (elapsed - _EARLIEST_START) % _DAY + _EARLIEST_START
        if not elapsed <= longest / 2 < _DAY / 2:
            raise _refusal("the times of injection and acquisition do not fit together")
        return elapsed

    def mean_count_time(self, header: Any) -> float:
        """Seconds into a frame, at which the activity is at its mean over the frame."""
        decayed = self.decay * _positive(header, "ActualFrameDuration") / 1000
        return math.log(decayed / -math.expm1(-decayed)) / self.decay


def _moment(date: object, time: object) -> datetime:
    """Any offset from UTC is that of the other fields too."""
    clock_time = str(time).replace(":", "").split("+")[0].split("-")[0]
    return datetime.combine(DA(str(date)), TM(clock_time))


def _seconds_to_acquisition(header: Any, clock: _Clock) -> float:
    return clock.seconds_to(header.get("AcquisitionDate"), header.get("AcquisitionTime"))


def _seconds_of_decay(header: Any, clock: _Clock, first_acquisition: float) -> float:
    """From the injection to the time that a slice's activity stands for."""
    correction = header.get("DecayCorrection")
    if correction == "NONE":
        return _seconds_to_acquisition(header, clock) + clock.mean_count_time(header)
    if correction != "START":
        raise _refusal("it gives no DecayCorrection")
    if scan_start := _private(header, "GE", _GE_SCAN_START):
        return clock.seconds_to(scan_start[:8], scan_start[8:])
    with suppress(InputError):
        series_start = clock.seconds_to(header.get("SeriesDate"), header.get("SeriesTime"))
        if series_start <= first_acquisition + 1:
            return series_start
    # Processing has overwritten the time of the series. GE counts to a frame's start, and the others to its mean.
    if header.get("FrameReferenceTime") is None:
        raise _refusal("it does not give the time that its activity was corrected to")
    within_frame = 0 if str(header.get("Manufacturer")).upper().startswith("GE") else clock.mean_count_time(header)
    return _seconds_to_acquisition(header, clock) + within_frame - float(header.FrameReferenceTime) / 1000


def _factors_of_activity(headers: list[Any]) -> np.ndarray:
    """From Bq/ml."""
    tracers = list(headers[0].get("RadiopharmaceuticalInformationSequence") or ())
    if len(tracers) != 1:
        raise _refusal("it does not describe one injection")
    dose = _positive(tracers[0], "RadionuclideTotalDose")
    dose = dose if dose > _MOST_MEGABECQUERELS else 1e6 * dose
    per_dose = np.full(len(headers), 1000 * _weight(headers[0]) / dose)
    if headers[0].get("DecayCorrection") == "ADMIN":
        return per_dose
    clock = _Clock(tracers[0])
    acquisitions = [_seconds_to_acquisition(header, clock) for header in headers if header.get("AcquisitionTime")]
    seconds = np.array([_seconds_of_decay(header, clock, min(acquisitions, default=math.inf)) for header in headers])
    return per_dose * np.exp(clock.decay * seconds)


def _factors(headers: list[Any]) -> np.ndarray:
    first = headers[0]
    units = first.get("Units")
    if "ATTN" not in (first.get("CorrectedImage") or "ATTN"):
        raise _refusal("it is not corrected for attenuation")
    if units == "BQML":
        return _factors_of_activity(headers)
    if units in ("GML", "CM2ML"):
        kind = "BSA" if units == "CM2ML" else first.get("SUVType") or "BW"
        return np.full(len(headers), 1.0 if kind == "BW" else 1000 * _weight(first) / _body_size(first, kind))
    if units == "CNTS":
        to_suv, to_activity = (
            np.array([float(_private(header, "PHILIPS", tag) or 0) for header in headers])
            for tag in (_PHILIPS_TO_SUV, _PHILIPS_TO_ACTIVITY)
        )
        if to_suv.all():
            return to_suv
        if to_activity.all():
            return to_activity * _factors_of_activity(headers)
    raise _refusal("its Units are not an activity or an uptake, and it gives no factor to one")


def in_suv(image: StoredVolume, headers: list[Any]) -> StoredVolume:
    """`headers` are those of its slices."""
    voxels = image.voxels * _factors(headers).astype(np.float32)[:, None, None]
    # A body in which the SUV is 1 throughout holds the whole dose.
    kilograms = voxels.sum(dtype=float) * image.spacing.prod() / 1e6
    if headers[0].get("PatientWeight") and kilograms > _MOST_OF_DOSE * _weight(headers[0]):
        raise _refusal("it shows more activity than was injected, so its dose or its times are wrong")
    return replace(image, voxels=voxels)
