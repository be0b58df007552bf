"""A three-dimensional image in patient space, and the outline of a region in it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import permutations, product
from typing import NamedTuple, Self

import numpy as np

from texture_gafs.errors import InputError

Box = tuple[slice, ...]
_MOST_OUTSIDE = 0.01  # of an outline, where resampling has frayed its edge
SAME_PLACE = 0.01  # in voxels
MISFIT = "Do they belong together, and has the scan all its slices?"
_MICROSCOPIC = 0.01  # mm
# A voxel whose centre lies on the outline's edge counts at one end and not at the other, which keeps the volume.
_TIE_BREAKER = np.array([2e-3, 9e-4, 4e-4])  # in voxels


@dataclass(frozen=True, eq=False)
class Volume:
    """Stored voxels, whose values are `slope` × voxel + `intercept`.

    Attributes
    ----------
    affine : takes a voxel's indices to millimetres towards the patient's left, back and head (LPS)
    modality : ct, mr, pet or other, where DICOM states it
    frame : DICOM's frame of reference
    """

    voxels: np.ndarray
    affine: np.ndarray
    slope: float = 1.0
    intercept: float = 0.0
    modality: str = ""
    frame: str = ""

    @property
    def spacing(self) -> np.ndarray:
        sides = np.linalg.norm(self.affine[:3, :3], axis=0)
        return sides.round(6 if sides.min() >= _MICROSCOPIC else 12)

    def values(self, box: Box) -> np.ndarray:
        return self.voxels[box].astype(float) * self.slope + self.intercept

    def cropped(self, box: Box) -> Self:
        affine = self.affine.copy()
        affine[:, 3] = self.affine @ [*(side.start for side in box), 1]
        return replace(self, voxels=self.voxels[box], affine=affine)

    def upright(self) -> Self:
        """With its axes running towards the head, the back and the left, however the file stored them."""
        directions = (self.affine[:3, :3] / self.spacing)[::-1]
        order = list(max(permutations(range(3)), key=lambda axes: np.abs(directions[range(3), axes]).sum()))
        voxels = self.voxels.transpose(order)
        affine = self.affine[:, [*order, 3]]
        for axis in range(3):
            if directions[axis, order[axis]] < 0:
                voxels = np.flip(voxels, axis)
                affine[:, 3] += affine[:, axis] * (voxels.shape[axis] - 1)
                affine[:, axis] *= -1
        return replace(self, voxels=voxels, affine=affine)


def bounding_box(voxels: np.ndarray) -> Box:
    """Of those above 0. It is empty if there are none."""
    box = [slice(0, length) for length in voxels.shape]
    for axis in np.argsort(np.abs(voxels.strides))[::-1]:  # the slices first, which leaves little to read again
        others = tuple(each for each in range(voxels.ndim) if each != axis)
        filled = np.flatnonzero(~(voxels[tuple(box)].max(axis=others, initial=0) <= 0))
        box[axis] = slice(filled[0], filled[-1] + 1) if len(filled) else slice(0, 0)
    return tuple(box)


def _moved(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points @ matrix[:3, :3].T + matrix[:3, 3]


class Scan(NamedTuple):
    """An upright image, with its outline on the same grid.

    Attributes
    ----------
    corner : the voxel at which `mask` starts
    structure : the outline's name, if it has one
    outline_name : that of its file
    named_as : the modality that its file or column suggests, by its name or its format
    in_suv : gives the image in SUV by body weight, for PET in DICOM
    """

    image: Volume
    mask: np.ndarray
    corner: np.ndarray
    is_outline_resampled: bool = False
    structure: str = ""
    outline_name: str = ""
    named_as: str | None = None
    in_suv: Callable[[], Volume] | None = None

    @property
    def volume(self) -> float:
        """Of the outlined voxels, in mm³."""
        return float(np.count_nonzero(self.mask) * self.image.spacing.prod())

    @classmethod
    def of(cls, image: Volume, outline: Volume) -> Self:
        """`outline` holds booleans, on any grid."""
        if image.frame and outline.frame and image.frame != outline.frame:
            raise InputError("the outline was drawn on another scan: their frames of reference differ.")
        image = image.upright()
        outline = outline.upright()
        to_image = np.linalg.solve(image.affine, outline.affine)
        ends = np.array(list(product(*((0, length - 1) for length in outline.voxels.shape))))
        corners = _moved(to_image, ends)
        shape = np.array(image.voxels.shape)
        if (corners < -0.5).any() or (corners > shape - 0.5).any():
            points = _moved(to_image, np.argwhere(outline.voxels))
            outside = np.mean(((points < -0.5) | (points > shape - 0.5)).any(axis=1))
            if outside > _MOST_OUTSIDE:
                raise InputError(f"{outside:.0%} of the outline lies off the image. {MISFIT}")
        else:
            corner = np.rint(corners[0]).astype(int)
            if np.abs(corners - ends - corner).max() < SAME_PLACE:
                return cls(image, outline.voxels, corner)

        from scipy import ndimage

        reach = np.abs(to_image[:3, :3]).sum(axis=1)
        corner = np.floor(corners.min(axis=0) - reach).astype(int).clip(0)
        stop = np.minimum(np.ceil(corners.max(axis=0) + reach).astype(int) + 1, shape)
        to_outline = np.linalg.inv(to_image)
        to_outline[:, 3] = to_outline @ [*corner, 1]
        to_outline[:3, 3] += _TIE_BREAKER
        shares = ndimage.affine_transform(
            outline.voxels, to_outline, output_shape=tuple(stop - corner), output=float, order=1, mode="grid-constant"
        )
        if shares.max(initial=0) < 0.5:
            raise InputError("the outline is so thin that it holds the centre of no voxel of the scan.")
        return cls(image, shares >= 0.5, corner, is_outline_resampled=True)
