"""The IBSI standard's features of a region's shape, from the marching-cubes mesh of its outline."""

from functools import cache
from itertools import product

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.distance import pdist
from scipy.special import eval_legendre
from skimage.measure import marching_cubes

from texture_gafs.features.feature import Meaning
from texture_gafs.features.scans.region import Region

SHAPE = {
    "shape_volume": Meaning("volume in mm³"),
    "shape_voxel_volume": Meaning("volume in mm³, by counting voxels"),
    "shape_surface": Meaning("surface area in mm²"),
    "shape_surface_to_volume": Meaning("surface over volume", "a small or ragged region"),
    "shape_compactness1": Meaning("compactness 1", "a round region"),
    "shape_compactness2": Meaning("compactness 2", "a round region"),
    "shape_disproportion": Meaning("spherical disproportion", "a ragged or long region"),
    "shape_sphericity": Meaning("sphericity", "a round region"),
    "shape_asphericity": Meaning("asphericity", "a ragged or long region"),
    "shape_mass_shift": Meaning("shift of the centre of mass in mm", "intensity that lies to one side"),
    "shape_diameter": Meaning("greatest diameter in mm"),
    "shape_major_axis": Meaning("length of the major axis in mm"),
    "shape_minor_axis": Meaning("length of the minor axis in mm"),
    "shape_least_axis": Meaning("length of the least axis in mm"),
    "shape_elongation": Meaning("minor over major axis (elongation)", "a region that is as wide as it is long"),
    "shape_flatness": Meaning("least over major axis (flatness)", "a region that is as thick as it is long"),
    "shape_box_volume_density": Meaning("volume over that of the bounding box"),
    "shape_box_area_density": Meaning("surface over that of the bounding box"),
    "shape_ellipsoid_volume_density": Meaning("volume over that of the fitted ellipsoid"),
    "shape_ellipsoid_area_density": Meaning("surface over that of the fitted ellipsoid"),
    "shape_hull_volume_density": Meaning("volume over that of the convex hull", "a region with no dents"),
    "shape_hull_area_density": Meaning("surface over that of the convex hull", "a ragged region"),
    "shape_integrated_intensity": Meaning("mean intensity times volume"),
}
_HULL_REACH = 4
_OFFSETS = np.array(
    [offset for offset in product(range(-_HULL_REACH, _HULL_REACH + 1), repeat=3) if offset > (0, 0, 0)]
)
# The nearest first, as they leave few voxels for the others.
_HULL_OFFSETS = np.split(_OFFSETS[np.argsort(np.square(_OFFSETS).sum(axis=1), kind="stable")], [3, 13, 62])


@cache
def _triangles() -> tuple[np.ndarray, np.ndarray]:
    """Those of each of the 256 ways to fill a cube's corners, and the way that each belongs to."""
    meshes = []
    for code in range(1, 255):
        corners = (code >> np.arange(8) & 1).reshape(2, 2, 2)
        vertices, faces, *_ = marching_cubes(corners, 0.5)
        meshes.append(vertices[faces].astype(float))
    return np.concatenate(meshes), np.repeat(np.arange(1, 255), list(map(len, meshes)))


def mesh_volume_and_area(mask: np.ndarray, spacing: np.ndarray) -> tuple[float, float]:
    """A cube's triangles depend on its corners alone, so the cubes are counted and no mesh is built."""
    codes: np.ndarray = np.pad(mask, 1).view(np.uint8)
    codes = codes[:, :, :-1] | codes[:, :, 1:] << 1
    codes = codes[:, :-1] | codes[:, 1:] << 2
    codes = codes[:-1] | codes[1:] << 4
    is_on_surface = (codes != 0) & (codes != 255)
    found = codes[is_on_surface]
    heights = np.repeat(np.arange(len(codes)) * spacing[0], np.count_nonzero(is_on_surface, axis=(1, 2)))
    triangles, owners = _triangles()
    counts = np.bincount(found, minlength=256)[owners]
    height_sums = np.bincount(found, heights, minlength=256)[owners]
    first, second, third = np.moveaxis(triangles * spacing, 1, 0)
    normals = np.cross(second - first, third - first) / 2
    # The divergence theorem, for the field that grows along the first axis.
    volume = normals[:, 0] @ (counts * (first + second + third)[:, 0] / 3 + height_sums)
    return abs(volume), counts @ np.linalg.norm(normals, axis=1)


def _convex_hull(mask: np.ndarray, spacing: np.ndarray) -> ConvexHull:
    """Of the mesh, whose vertices lie half a voxel outside the centres.

    A voxel that lies midway between two others is no corner, and leaving those out is far quicker than Qhull.
    """
    padded = np.ascontiguousarray(np.pad(mask, _HULL_REACH))
    filled = padded.ravel()
    strides = np.array(padded.strides)
    voxels = np.flatnonzero(filled[1:-1] & ~(filled[:-2] & filled[2:])) + 1  # the ends of the rows
    for offsets in _HULL_OFFSETS:
        steps = (offsets @ strides)[:, None]
        voxels = voxels[~(filled[voxels + steps] & filled[voxels - steps]).any(axis=0)]
    outwards = np.concatenate([np.eye(3, dtype=int), -np.eye(3, dtype=int)])
    owners, sides = np.nonzero(~filled[voxels[:, None] + outwards @ strides])
    centres = np.column_stack(np.unravel_index(voxels[owners], padded.shape))
    return ConvexHull((centres + outwards[sides] / 2) * spacing, qhull_options="Q5")  # no outer planes


def _moments(weights: np.ndarray, spacing: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the covariance of the voxels' places, from the projections along each axis."""
    places = [np.arange(length) * step for length, step in zip(weights.shape, spacing, strict=True)]
    total = weights.sum() or np.inf
    means = np.empty(3)
    products = np.empty((3, 3))
    for summed, (one, other) in enumerate([(1, 2), (0, 2), (0, 1)]):
        plane = weights.sum(axis=summed) / total
        products[one, other] = products[other, one] = places[one] @ plane @ places[other]
        for axis, line in ((one, plane.sum(axis=1)), (other, plane.sum(axis=0))):
            means[axis] = line @ places[axis]
            products[axis, axis] = line @ places[axis] ** 2
    return means, products - np.outer(means, means)


def _ellipsoid_area(major: float, minor: float, least: float) -> float:
    """By the standard's series, which its reference values follow, although it is a few percent off the exact area."""
    alpha, beta = np.sqrt(1 - np.square([minor / major, least / major])).clip(1e-6)
    orders = np.arange(21)
    terms = (alpha * beta) ** orders / (1 - 4 * orders**2) * eval_legendre(orders, (alpha / beta + beta / alpha) / 2)
    return float(4 * np.pi * major * minor * terms.sum())


def morphology(region: Region) -> np.ndarray:
    mask = region.outline[region.box]
    n_voxels = np.count_nonzero(mask)
    volume, area = mesh_volume_and_area(mask, region.spacing)
    hull = _convex_hull(mask, region.spacing)
    centre, covariance = _moments(mask, region.spacing)
    centre_of_mass, _ = _moments(np.where(region.counted[region.box], region.values[region.box], 0), region.spacing)
    variances = np.linalg.eigvalsh(covariance).round(9).clip(0)[::-1] * n_voxels / max(n_voxels - 1, 1)
    major, minor, least = 2 * np.sqrt(variances)  # the ellipsoid's half axes
    sides = region.spacing * mask.shape
    sphericity = (36 * np.pi * volume**2) ** (1 / 3) / area
    with np.errstate(divide="ignore", invalid="ignore"):  # a flat region has no ellipsoid
        features = np.array(
            [
                volume,
                n_voxels * region.spacing.prod(),
                area,
                area / volume,
                volume / np.sqrt(np.pi * area**3),
                sphericity**3,
                1 / sphericity,
                sphericity,
                1 / sphericity - 1,
                np.linalg.norm(centre - centre_of_mass),
                pdist(hull.points[hull.vertices]).max(),
                2 * major,
                2 * minor,
                2 * least,
                minor / major,
                least / major,
                volume / sides.prod(),
                area / (2 * sides @ np.roll(sides, 1)),
                volume / (4 / 3 * np.pi * major * minor * least),
                area / _ellipsoid_area(major, minor, least),
                volume / hull.volume,
                area / hull.area,
                volume * region.measured.mean(),
            ]
        )
    return np.where(np.isfinite(features), features, np.nan)
