"""Scans with their outlines, described by radiomics features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np

from texture_gafs.datatypes.table_layout import TableLayout
from texture_gafs.errors import InputError, notify
from texture_gafs.features.featurizers.base import ComparisonDefaults, Features, Featurizer, ImageError
from texture_gafs.features.featurizers.table import TableFeaturizer, measured_columns
from texture_gafs.features.scans.processing import Processing

VOLUME = "shape_volume"


@dataclass(frozen=True)
class ScanSequence:
    """One kind of scan that each patient has: the manifest's columns of scans and of outlines, and their processing.

    The names of its features start with `prefix`. `structures` is the column, if any, that names each row's structure.
    """

    column: str
    outlines: str
    prefix: str
    processing: Processing
    structures: str | None = None

    def in_words(self) -> str:
        return f"{self.column}: {self.processing.in_words()}" if self.prefix else self.processing.in_words()


@dataclass(frozen=True, kw_only=True)
class ScanFeaturizer(Featurizer):
    """An example is a mapping from each sequence's column to its files. `measurements` are the clinical columns."""

    kind: Literal["scans"] = "scans"
    sequences: tuple[ScanSequence, ...]
    roi: str | None = None
    manifest: TableFeaturizer
    measurements: tuple[str, ...] = ()

    unit: ClassVar[str] = "scans"
    comparison: ClassVar[ComparisonDefaults] = ComparisonDefaults("table")

    def _parsed(self, name: str) -> tuple[ScanSequence, str]:
        owners = [sequence for sequence in self.sequences if name.startswith(sequence.prefix)]
        if not owners:
            prefixes = " or ".join(sequence.prefix for sequence in self.sequences)
            raise InputError(f"The name of the feature {name!r} must start with {prefixes}.")
        owner = max(owners, key=lambda sequence: len(sequence.prefix))
        return owner, name.removeprefix(owner.prefix)

    def by_sequence(self, names: Sequence[str]) -> dict[ScanSequence, list[str]]:
        """The features to compute from each sequence, without its prefix."""
        from texture_gafs.features.scans.catalogue import names_for

        parsed = [self._parsed(name) for name in names if name not in self.measurements]
        found = {sequence: [name for owner, name in parsed if owner == sequence] for sequence in self.sequences}
        return {sequence: names_for(own) for sequence, own in found.items() if own}

    def restrict(self, names: list[str]) -> Self:
        sequences = tuple(self.by_sequence(names)) or self.sequences[:1]
        return replace(
            self, sequences=sequences, measurements=tuple(name for name in self.measurements if name in names)
        )

    @property
    def layout(self) -> TableLayout:
        return self.manifest

    def transform(self, X: Any, names: list[str], measurements: Any = None) -> Features:
        from texture_gafs.features.scans.cohort import what_was_measured
        from texture_gafs.features.scans.describing import describe_scan

        columns = measured_columns(measurements, [name for name in names if name in self.measurements], len(X))
        for sequence, own in self.by_sequence(names).items():
            found = []
            for position, files in enumerate(X):
                try:
                    found.append(describe_scan(files[sequence.column], own, sequence.processing))
                except InputError as error:
                    raise ImageError(position, str(error)) from error
            if found:
                column = sequence.column if sequence.prefix else ""
                notify(what_was_measured(found, str(X[0][sequence.column]) if len(X) == 1 else column))
            values = np.transpose([each.values[0] for each in found])
            columns.update(zip((sequence.prefix + name for name in own), values, strict=True))
        return Features(columns)

    # Describing

    def meaning(self, name: str) -> str:
        from texture_gafs.features.scans.catalogue import look_up

        if name in self.measurements:
            return ""
        sequence, own = self._parsed(name)
        meaning = look_up(own).meaning.qualified(f"in {sequence.column}" if sequence.prefix else "")
        return str(meaning).replace("pixel", "voxel")

    def method(self) -> list[str]:
        from texture_gafs.features.scans import normalising

        is_any_mr = any(each.processing.modality == "mr" for each in self.sequences)
        return [
            "Unfiltered features are defined as by the Image Biomarker Standardisation Initiative (IBSI; Zwanenburg "
            "and others, 2020), and the software meets its reference values for the digital phantom and for "
            "configuration C of the CT phantom.",
            *map(ScanSequence.in_words, self.sequences),
            *([normalising.METHOD] if is_any_mr else []),
            "Texture was computed in three dimensions at a distance of one voxel. Co-occurrence and run-length "
            "features were averaged over the 13 directions, and zones and neighbourhoods had 26 neighbours.",
            "Any filtered image was discretised into a fixed number of bins (32, unless a number is given above). "
            "Features that start with log_ use the Laplacian of Gaussian of IBSI 2 (Whybra and others, 2024), cut at "
            "four standard deviations. Those with wavelet_ use one undecimated level of bior2.2, for which IBSI 2 has "
            "no reference values. Edges were mirrored.",
        ]
