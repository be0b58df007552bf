"""Patches as examples. They are drawn for each split, so that those which train, validate and test share no pixel."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

from texture_gafs.criteria.subsetting import take_rows
from texture_gafs.data.images.image_set import ImageSet
from texture_gafs.data.images.patch_plan import FINAL, TEST, TRAIN, VALIDATION, Quota, plan_patches
from texture_gafs.data.images.texture_table import TextureTable, texture_featurizer
from texture_gafs.data.images.whole_images import ENOUGH_IMAGES
from texture_gafs.data.options import Options
from texture_gafs.dataset import Dataset
from texture_gafs.datatypes.cells import CellFormat
from texture_gafs.datatypes.image import Image
from texture_gafs.errors import InputError
from texture_gafs.features.augmentation import COPIES, augmented
from texture_gafs.features.bank import names_for
from texture_gafs.features.extractor import Extractor
from texture_gafs.features.featurizers import TextureFeaturizer
from texture_gafs.features.grey_levels import for_display
from texture_gafs.features.patches import Tiling, cut, disturb, tile, valid_region
from texture_gafs.features.stacks import stacked
from texture_gafs.stats.splits import Split
from texture_gafs.utils.parallel import workers_for

_PATCH_SIZE = 30  # as in Vafaie and De Jong's paper
_ORIGIN = ["image", "split", "role", "top", "left", "tile", "copy"]


class Patches:
    """The same patches whenever they are drawn. One image is held at a time.

    After the first `compute`, `origins` gives each one's image, split, role, top, left, tile (−1 if the image is not
    dealt out in tiles) and copy (0 if it is not augmented).
    """

    origins: pd.DataFrame

    def __init__(self, images: ImageSet, featurizer: TextureFeaturizer, options: Options, n_jobs: int | None) -> None:
        self._images = images
        self._featurizer = featurizer
        self._options = options
        self._n_jobs = n_jobs
        self._size = featurizer.window

    def _tiling(self, position: int, image: Image, quotas: list[Quota]) -> Tiling:
        source = self._images.sources[position]
        region = valid_region(image)
        if source.region is not None:
            region = source.region() if region is None else region & source.region()
        fewest_tiles = 2 * max(len(quota.roles) for quota in quotas) if any(quota.by_tile for quota in quotas) else 1
        return tile(image.size, self._size, fewest_tiles, source.name, region)

    def _versions(self, patches: Image, rng: np.random.Generator) -> Iterator[Image]:
        """The patches, and then each augmented copy of them."""
        options = self._options.patches
        if options.noise or options.lighting:
            patches = disturb(patches, options.noise, options.lighting, rng)
        yield patches
        for name, copy in product(self._options.textures.augmentations, range(COPIES)):
            yield stacked([augmented(patches[row], name, copy, rng) for row in range(len(patches))])

    def _compute_image(self, extractor: Extractor, job: tuple[int, list[Quota]]) -> tuple[np.ndarray, np.ndarray]:
        position, quotas = job
        image = self._images[position]
        tiling = self._tiling(position, image, quotas)
        features = []
        origins = []
        for quota in quotas:
            rng = np.random.default_rng([self._options.splits.seed, position, quota.split + 1])
            (noise_rng,) = rng.spawn(1)  # of its own, so that the same patches are drawn with and without noise
            dealt = tiling.deal(len(quota.roles), rng)
            for number, role in enumerate(quota.roles):
                corners, tiles = tiling.draw(np.flatnonzero(dealt == number), quota.n_patches, rng)
                for copy, patches in enumerate(self._versions(cut(image, corners, self._size), noise_rng)):
                    features.append(extractor.transform(patches))
                    columns = (position, quota.split, role, *corners.T, tiles if quota.by_tile else -1, copy)
                    origins.append(np.column_stack(np.broadcast_arrays(*columns)))
        return np.concatenate(features), np.concatenate(origins)

    def compute(self, names: list[str]) -> np.ndarray:
        jobs = plan_patches(self._images, self._options.patches.patches, self._options.splits)
        compute_image = partial(self._compute_image, self._featurizer.extractor(names))
        with workers_for(compute_image, self._n_jobs, releases_gil=True) as workers:
            features, origins = zip(*workers.map(jobs), strict=True)
        self.origins = pd.DataFrame(np.concatenate(origins), columns=_ORIGIN)
        return np.concatenate(features)

    @property
    def image_of(self) -> np.ndarray:
        return self.origins["image"].to_numpy()

    def view(self, row: int) -> tuple[str, np.ndarray]:
        position, top, left = self.origins.loc[row, ["image", "top", "left"]]
        patch = self._images[position][top : top + self._size, left : left + self._size]
        return f"{self._images.sources[position].name}, at {left}, {top}", for_display(patch)

    def groups(self) -> np.ndarray:
        """A patch's tile, or else its image's group."""
        sources = self.image_of
        if self._images.groups is not None:
            sources = np.where(self.origins["tile"] < 0, -1 - self._images.groups[sources], sources)
        return self.origins.groupby([sources, "tile"]).ngroup().to_numpy()

    def splits(self) -> tuple[list[Split], list[Split]]:
        """The outer splits, and the hold-out within each one's training rows."""
        roles = self.origins["role"].to_numpy()
        splits = []
        hold_outs = []
        for number in range(self._options.splits.repeats):
            is_in_split = self.origins["split"].to_numpy() == number
            train = np.flatnonzero(is_in_split & (roles != TEST))
            splits.append((train, np.flatnonzero(is_in_split & (roles == TEST))))
            hold_outs.append((np.flatnonzero(roles[train] == TRAIN), np.flatnonzero(roles[train] == VALIDATION)))
        return splits, hold_outs


def wants_patches(images: ImageSet, options: Options) -> bool:
    """Numbers to predict, and times, belong to whole images."""
    if options.form.whole_images or images.y.dtype != object or images.grouping.times is not None:
        return False
    if options.patches.given or options.labels.labels:
        return True
    most_images = max(map(len, images.distinct_by_class().values()))
    return most_images == 1 or (most_images < ENOUGH_IMAGES and images.shapes.min() >= 2 * _PATCH_SIZE)


def patch_dataset(images: ImageSet, options: Options, n_jobs: int | None) -> Dataset:
    of_manifest = options.of_manifest if images.manifest else []
    options.allow_only(
        "patches", "features", options.patches, options.textures, options.pixels, options.labels, *of_manifest
    )
    if clash := images.clash():
        raise InputError(clash)
    size = options.patches.patch_size or _PATCH_SIZE
    featurizer = texture_featurizer(images, options, size, by_patches=True)
    patches = Patches(images, featurizer, options, n_jobs)
    names = names_for(options.form.features or "default", images.pixel_format.bands)
    values = patches.compute(names)
    examples = TextureTable.of(images, patches, options)
    examples.computed.update(zip(names, values.T, strict=True))

    description = f"{images.aim}, texture features of {size}×{size} patches"
    if options.patches.noise or options.patches.lighting:
        description += (
            f", with noise of {options.patches.noise:g} grey levels and lighting within ±{options.patches.lighting:.0%}"
        )
    augmentations = None
    if options.textures.augmentations:
        augmentations = np.array(["", *np.repeat(options.textures.augmentations, COPIES)])[patches.origins["copy"]]
    splits, hold_outs = patches.splits()
    return Dataset(
        examples=examples,
        y=images.y[patches.image_of],
        featurizer=featurizer,
        task=images.task,
        splits=splits,
        groups=patches.groups(),
        weights=take_rows(None if images.manifest is None else images.manifest.weights, patches.image_of),
        augmentations=augmentations,
        final_rows=np.flatnonzero(patches.origins["role"] == FINAL),
        hold_outs=hold_outs,
        description=description,
        unit="patches",
        notes=images.duplicate_notes(),
        split=f"{images.grouping.description} Training and test patches share no pixel.".strip(),
        cells=CellFormat() if images.manifest is None else images.manifest.cells,
    )
