"""Describe many scans alike, and say in a line what was measured."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from texture_gafs.errors import InputError, listed
from texture_gafs.features.scans.catalogue import NORMALISED
from texture_gafs.features.scans.describing import Names, ScanDescription, ScanSource, describe_scan
from texture_gafs.features.scans.intensity import INTENSITY
from texture_gafs.features.scans.modality import MODALITIES, commonest_modality
from texture_gafs.features.scans.processing import Processing, ProcessingRequest
from texture_gafs.utils.parallel import workers_for

Outcome = ScanDescription | InputError
_NOTABLE_SHARE = 0.01


@dataclass(frozen=True)
class Cohort:
    """The scans of one column. With a `seed`, each outline is also redrawn."""

    sources: Sequence[ScanSource]
    n_jobs: int | None = None
    seed: int | None = None
    with_pictures: bool = False

    def _outcome(self, names: Names, processing: Processing | ProcessingRequest, position: int) -> Outcome:
        seed = None if self.seed is None else [self.seed, position]
        try:
            return describe_scan(self.sources[position], names, processing, seed, self.with_pictures)
        except InputError as error:
            return error

    def _outcomes(
        self, positions: Sequence[int], names: Names, processing: Processing | ProcessingRequest, skip_bad: bool
    ) -> dict[int, Outcome]:
        found = {}
        with workers_for(partial(self._outcome, names, processing), self.n_jobs, releases_gil=True) as workers:
            for position, outcome in zip(positions, workers.map(positions), strict=True):
                if isinstance(outcome, InputError) and not skip_bad:
                    raise outcome
                found[position] = outcome
        return found

    def attempt(self, names: Names, processing: Processing | ProcessingRequest, skip_bad: bool) -> list[Outcome]:
        """What a request leaves open is settled for all by what most of them call for."""
        found = self._outcomes(range(len(self.sources)), names, processing, skip_bad)
        described = {position: each for position, each in found.items() if isinstance(each, ScanDescription)}
        if isinstance(processing, ProcessingRequest) and described:
            modality = commonest_modality([each.modalities for each in described.values()])
            spacings = Counter(each.processing.spacing for each in described.values())
            usual = processing.settled(modality, max(spacings, key=lambda each: (spacings[each], each or 0)))
            others = [position for position, each in described.items() if each.processing != usual]
            found |= self._outcomes(others, names, usual, skip_bad)
        return list(found.values())

    def describe(self, names: Names, processing: Processing | ProcessingRequest) -> list[ScanDescription]:
        return [each for each in self.attempt(names, processing, skip_bad=False) if isinstance(each, ScanDescription)]


def _in_cubic_millimetres(volume: float) -> str:
    return f"{volume:,.0f}" if volume >= 100 else f"{volume:.3g}"


def what_was_measured(found: Sequence[ScanDescription], where: str = "") -> str:
    """The structure, its volume, the modality and the unit."""
    processing = found[0].processing
    unnamed = found[0].outline_name if len(found) == 1 else "the outline"
    structures = listed(list(dict.fromkeys(each.structure or unnamed for each in found)), 4)
    smallest, median, largest = map(_in_cubic_millimetres, np.percentile([each.volume for each in found], [0, 50, 100]))
    volumes = f"{median} mm³" if smallest == largest else f"{smallest} to {largest} mm³ (median {median})"
    if len(found) > 1:
        where = f"{len(found):,} scans of {where}" if where else f"{len(found):,} scans"
    unit = processing.unit or "the file's own units"
    if any(name.startswith(NORMALISED) for name in found[0].names):
        has_raw = any(name in INTENSITY for name in found[0].names)
        unit = f"{unit} and, under {NORMALISED}, in z-scores" if has_raw else "z-scores"
    modality = MODALITIES[processing.modality]
    if processing.modality == "other":
        return f"Measured {structures} in {where or 'the scan'}: {volumes}, in {unit}."
    if not any(each.is_modality_stated for each in found):
        modality = f"what is taken for {modality}"
    return f"Measured {structures} in {where or 'the scan'}: {volumes} of {modality}, in {unit}."


def how_it_was_measured(found: Sequence[ScanDescription], where: str = "") -> str:
    sentences = [f"Processing{f' of {where}' if where else ''}: {found[0].processing.in_brief()}."]
    if (most_excluded := max(each.excluded_share for each in found)) >= _NOTABLE_SHARE:
        sentences.append(f"Up to {most_excluded:.0%} of an outline's voxels were left out for their values.")
    if n_resampled := sum(each.is_outline_resampled for each in found):
        sentences.append(f"Outlines that were drawn on another grid than their scan's: {n_resampled:,}.")
    if not any(each.is_modality_stated for each in found):
        sentences.append("The files do not state their modality; --modality does.")
    return " ".join(sentences)
