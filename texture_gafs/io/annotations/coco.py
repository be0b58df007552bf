"""A COCO file: the polygons and run lengths of many images."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from skimage.draw import polygon

from texture_gafs.errors import InputError
from texture_gafs.io.annotations.drawing import Drawing, painted
from texture_gafs.io.annotations.labelme import points_of, reading_json
from texture_gafs.io.limits import check_limit


def _unpacked_runs(text: str) -> list[int]:
    """COCO's text form: five bits a character, low bits first, and from the fourth run on less the run two before."""
    runs: list[int] = []
    run = 0
    shift = 0
    for character in text:
        bits = ord(character) - ord("0")
        run |= (bits & 0x1F) << shift
        shift += 5
        if bits & 0x20:  # more follow
            continue
        if bits & 0x10:  # negative
            run -= 1 << shift
        runs.append(run + runs[-2] if len(runs) > 2 else run)
        run = 0
        shift = 0
    return runs


def _pixels(segmentation: Any, size: tuple[int, int]) -> np.ndarray:
    """An object's positions in the flattened image."""
    if isinstance(segmentation, dict):
        counts = segmentation["counts"]
        runs = _unpacked_runs(counts) if isinstance(counts, str) else counts
        if tuple(segmentation["size"]) != size or sum(runs) != size[0] * size[1] or min(runs) < 0:
            raise ValueError("its run lengths do not fill their image")
        by_column = np.repeat(np.arange(len(runs)) % 2 == 1, runs)  # the first run is of background
        return np.flatnonzero(by_column.reshape(size, order="F"))
    # COCO's coordinates are of pixels' corners, and scikit-image's of their centres.
    outlines = (points_of(each) - 0.5 for each in segmentation)
    return np.concatenate([np.ravel_multi_index(polygon(each[:, 1], each[:, 0], size), size) for each in outlines])


@dataclass(frozen=True)
class CocoImage:
    """`objects` pairs each class's name with a segmentation."""

    path: Path
    file_name: PurePosixPath
    size: tuple[int, int]
    objects: tuple[tuple[str, Any], ...]

    def read(self) -> Drawing:
        check_limit("pixels", self.size[0] * self.size[1], self.path)
        try:
            regions = [(name, _pixels(segmentation, self.size)) for name, segmentation in self.objects]
        except (ValueError, TypeError, LookupError) as error:
            raise InputError(f"{self.path}: an object of {self.file_name} cannot be read: {error}.") from error
        return painted(self.size, sorted(regions, key=lambda each: -len(each[1])))  # the smaller lies on top


def is_coco(path: Path) -> bool:
    with reading_json(path) as content:
        return "annotations" in content and "shapes" not in content


def read_coco(path: Path) -> list[CocoImage]:
    with reading_json(path) as content:
        name_of = {category["id"]: str(category["name"]) for category in content["categories"]}
        objects = defaultdict(list)
        for each in content["annotations"]:
            if not each.get("segmentation"):
                raise InputError(f"{path}: annotation {each.get('id')} has no outline. Export polygons or masks.")
            objects[each["image_id"]].append((name_of[each["category_id"]], each["segmentation"]))
        return [
            CocoImage(
                path=path,
                file_name=PurePosixPath(image["file_name"].replace("\\", "/")),
                size=(int(image["height"]), int(image["width"])),
                objects=tuple(objects[image["id"]]),
            )
            for image in content["images"]
        ]
