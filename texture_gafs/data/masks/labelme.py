"""labelme's JSON files: one for each image, with named shapes."""

import base64
import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from texture_gafs.data.masks.drawing import Drawing, Region, check_claimed_size, painted
from texture_gafs.errors import InputError

# As labelme draws them when it exports a mask.
_LINE_WIDTH = 10
_POINT_RADIUS = 5


@contextmanager
def reading_json(path: Path) -> Iterator[Any]:
    """Gives a file's content, and names the file if that is not laid out as expected."""
    try:
        yield json.loads(path.read_bytes())
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is not a labelme or COCO file that can be read: {reason}.") from error


def points_of(coordinates: Any) -> np.ndarray:
    """Points × (x, y). Pillow would draw a point that is not finite somewhere, without complaint."""
    points = np.array(coordinates, float)
    if not points.size or points.size % 2:
        raise ValueError("a shape needs a list of points, each with an x and a y")
    points = points.reshape(-1, 2)
    if not np.isfinite(points).all():
        raise ValueError("a shape has a coordinate that is not a number")
    return points


def _label(shape: dict[str, Any]) -> str:
    label = shape["label"]
    if not isinstance(label, str) or not label.strip():
        raise ValueError("a shape has no label")
    return label


def _region(shape: dict[str, Any], size: tuple[int, int]) -> Region:
    canvas = Image.new("1", size[::-1])
    draw = ImageDraw.Draw(canvas)
    kind = shape.get("shape_type") or "polygon"
    points = points_of(shape["points"])
    if kind in ("polygon", "oriented_rectangle"):
        draw.polygon(points.ravel().tolist(), outline=1, fill=1)
    elif kind == "rectangle":
        draw.rectangle([*points.min(axis=0), *points.max(axis=0)], outline=1, fill=1)
    elif kind in ("circle", "point"):
        radius = np.hypot(*(points[1] - points[0])) if kind == "circle" else _POINT_RADIUS
        draw.ellipse([*(points[0] - radius), *(points[0] + radius)], outline=1, fill=1)
    elif kind in ("line", "linestrip"):
        draw.line(points.ravel().tolist(), fill=1, width=_LINE_WIDTH)
    elif kind == "mask":
        with Image.open(io.BytesIO(base64.b64decode(shape["mask"])), formats=["PNG"]) as stamp:
            canvas.paste(Image.fromarray(np.asarray(stamp.convert("L")) > 0), tuple(points[0].astype(int).tolist()))
    else:
        raise ValueError(f"it has a shape of the unknown type {kind!r}")
    return Region(np.asarray(canvas))


@dataclass(frozen=True)
class LabelmeFile:
    path: Path
    picture: Path | None = None

    def read(self) -> Drawing:
        with reading_json(self.path) as content:
            size = int(content["imageHeight"]), int(content["imageWidth"])
            check_claimed_size(size, self.path, self.picture)
            drawing = painted(size, ((_label(shape), _region(shape, size)) for shape in content["shapes"]))
        return replace(drawing, is_upright=True)  # labelme applies the EXIF orientation before anything is drawn
