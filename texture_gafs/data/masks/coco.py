"""A COCO file: the polygons and run lengths of many images."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np

from texture_gafs.data.masks.drawing import IGNORED, Drawing, Region, check_claimed_size, painted
from texture_gafs.data.masks.labelme import points_of, reading_json
from texture_gafs.errors import InputError

_MOST_BITS = 35  # of a run


def _unpacked_runs(text: str) -> list[int]:
    """COCO's text form: five bits a character, low bits first, and from the fourth run on less the run two before."""
    runs: list[int] = []
    run = 0
    shift = 0
    for character in text:
        bits = ord(character) - ord("0")
        run |= (bits & 0x1F) << shift
        shift += 5
        if shift > _MOST_BITS:
            raise ValueError("a run is longer than any image")
        if bits & 0x20:  # more follow
            continue
        if bits & 0x10:  # negative
            run -= 1 << shift
        runs.append(run + runs[-2] if len(runs) > 2 else run)
        run = 0
        shift = 0
    return runs


def _from_runs(segmentation: dict[str, Any], size: tuple[int, int]) -> Region:
    counts = segmentation["counts"]
    runs = _unpacked_runs(counts) if isinstance(counts, str) else counts
    if tuple(segmentation["size"]) != size or sum(runs) != size[0] * size[1] or min(runs) < 0:
        raise ValueError("its run lengths do not fill their image")
    mask = np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(size, order="F")  # the first run is of background
    rows, columns = (np.flatnonzero(mask.any(axis=axis)).tolist() or [0] for axis in (1, 0))
    return Region(mask[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1].copy(), rows[0], columns[0])


def _from_polygon(points: np.ndarray, size: tuple[int, int]) -> Region:
    """The pixels whose centres lie inside, by the edges that each row crosses. Coordinates are of pixels' corners."""
    x, y = points.T - 0.5
    next_x, next_y = np.roll([x, y], -1, axis=1)
    firsts, ends = np.ceil(np.sort([y, next_y], axis=0)).clip(0, size[0]).astype(int)
    heights = ends - firsts
    edges = np.repeat(np.arange(len(x)), heights)
    rows = np.arange(len(edges)) - (heights.cumsum() - ends)[edges]
    crossings = x[edges] + (rows - y[edges]) / (next_y - y)[edges] * (next_x - x)[edges]
    columns = np.ceil(crossings).clip(0, size[1]).astype(int)
    if not len(rows):
        return Region(np.zeros((0, 0), bool))
    top = int(rows.min())
    left = int(columns.min())
    changes = np.zeros((rows.max() + 1 - top, columns.max() + 1 - left), bool)
    np.logical_xor.at(changes, (rows - top, columns - left), True)
    return Region(np.logical_xor.accumulate(changes, axis=1)[:, :-1], top, left)


class CocoObject(NamedTuple):
    """`segmentation` holds run lengths or polygons. If it is empty, the object has only its `box`, or nothing."""

    id: Any
    name: str
    segmentation: Any
    box: Any

    def regions(self, size: tuple[int, int]) -> list[Region]:
        if isinstance(self.segmentation, dict):
            return [_from_runs(self.segmentation, size)]
        if self.segmentation or not self.box:
            return [_from_polygon(points_of(each), size) for each in self.segmentation]
        corner, extent = points_of(self.box)
        return [_from_polygon(corner + extent * np.array([[0, 0], [1, 0], [1, 1], [0, 1]]), size)]


@dataclass(frozen=True)
class CocoImage:
    path: Path
    file_name: PurePosixPath
    size: tuple[int, int]
    objects: tuple[CocoObject, ...]
    picture: Path | None = None

    @property
    def without_outline(self) -> list[Any]:
        """The ids of such annotations."""
        return [each.id for each in self.objects if not each.segmentation]

    def read(self) -> Drawing:
        """The smaller object lies on top. What a mere box holds is not known, so it has no label."""
        check_claimed_size(self.size, self.path, self.picture)
        shapes = []
        for each in self.objects:
            try:
                regions = each.regions(self.size)
            except (ValueError, TypeError, LookupError, OverflowError) as error:
                raise InputError(f"{self.path}: annotation {each.id} cannot be read: {error}.") from error
            area = sum(np.count_nonzero(region.mask) for region in regions) if each.segmentation else np.inf
            shapes += [(area, each.name if each.segmentation else IGNORED, region) for region in regions]
        return painted(self.size, (shape[1:] for shape in sorted(shapes, key=lambda shape: -shape[0])))


def is_coco(path: Path) -> bool:
    with reading_json(path) as content:
        return "annotations" in content and "shapes" not in content


def read_coco(path: Path) -> list[CocoImage]:
    with reading_json(path) as content:
        name_of = {category["id"]: str(category["name"]) for category in content["categories"]}
        objects = defaultdict(list)
        for each in content["annotations"]:
            outline = each.get("segmentation") or []
            outline = outline if isinstance(outline, dict) else [part for part in outline if part != []]
            found = CocoObject(each.get("id"), name_of[each["category_id"]], outline, each.get("bbox"))
            objects[each["image_id"]].append(found)
        if objects and not any(each.segmentation for own in objects.values() for each in own):
            raise InputError(f"{path}: no annotation has an outline. Export polygons or masks.")
        return [
            CocoImage(
                path=path,
                file_name=PurePosixPath(image["file_name"].replace("\\", "/")),
                size=(int(image["height"]), int(image["width"])),
                objects=tuple(objects[image["id"]]),
            )
            for image in content["images"]
        ]
