"""Write one set of labels in each way that annotation tools do, and read masks as `fit` does."""

import json
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

from texture_gafs.data.files.folders import find_images
from texture_gafs.data.masks.mask_set import MaskOptions, settle_legend
from texture_gafs.data.masks.pairing import annotation_of, pair
from texture_gafs.datatypes.image import as_image
from texture_gafs.io import open_image

NAMES = ["background", "crack", "dent", "rust"]
COLOURS = np.array([[0, 0, 0], [0, 64, 255], [48, 200, 32], [255, 0, 0]], np.uint8)


def read_labels(path, **options):
    """One label image by itself: each pixel's class, and the classes."""
    annotation = annotation_of(Path(path))
    image = as_image(np.zeros(annotation.read().codes.shape, np.uint8))
    masks = settle_legend([annotation], [image], MaskOptions(**options), path)
    return masks.labels(0, image), list(masks.legend.names)


def read_set(images="images", masks="masks", **options):
    """The legend, and each image's labels by its path."""
    files = find_images([Path(images)])[0]
    pairs = pair(files, Path(masks), may_lack=True)
    opened = [open_image(files[position]) for position in pairs.positions]
    found = settle_legend(pairs.annotations, opened, MaskOptions(**options), masks)
    paths = [files[position].as_posix() for position in pairs.positions]
    return found.legend, {path: found.labels(number, opened[number]) for number, path in enumerate(paths)}


def save(path, pixels, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(path, **options)


def photograph(labels, seed=0):
    return (np.random.default_rng(seed).normal(60, 6, labels.shape) + 40.0 * labels).clip(0, 255).astype(np.uint8)


def boxes(rng, n_classes, n_images):
    """For each image, some (class, top, left, side). The first has every class, and the last is empty."""
    cells = [(top, left) for top in (2, 18) for left in (2, 18, 34)]
    found = []
    for number in range(n_images - 1):
        classes = range(1, n_classes) if number == 0 else rng.integers(1, n_classes, rng.integers(1, 4))
        found.append(
            [
                (int(label), *cells[place], int(rng.integers(6, 12)))
                for label, place in zip(classes, rng.permutation(6), strict=False)
            ]
        )
    return [*found, []]


def painted(shapes):
    labels = np.zeros((34, 50), np.uint8)
    for label, top, left, side in shapes:
        labels[top : top + side, left : left + side] = label
    return labels


def _with_palette(labels, rng):
    order = rng.permutation(len(COLOURS))
    picture = Image.fromarray(np.argsort(order).astype(np.uint8)[labels])
    picture.putpalette(COLOURS[order].tobytes())
    return picture


def _run_lengths(mask):
    edges = np.flatnonzero(np.diff(mask.ravel("F"), prepend=False, append=not mask[-1, -1]))
    return np.diff(edges, prepend=0).tolist()


def _compressed(counts):
    text = []
    for position, count in enumerate(counts):
        value = count - counts[position - 2] if position > 2 else count
        has_more = True
        while has_more:
            bits = value & 31
            value >>= 5
            has_more = value != (-1 if bits & 16 else 0)
            text.append(chr(48 + bits + 32 * has_more))
    return "".join(text)


def _coco(all_shapes, segmentation):
    content = {
        "images": [{"id": 7 + n, "file_name": f"{n}.png", "height": 34, "width": 50} for n in range(len(all_shapes))],
        "categories": [{"id": 10 - label, "name": NAMES[label]} for label in (1, 2, 3)],
        "annotations": [
            {"image_id": 7 + number, "category_id": 10 - shape[0], "segmentation": segmentation(shape)}
            for number, shapes in enumerate(all_shapes)
            for shape in shapes
        ],
    }
    Path("masks/instances.json").write_text(json.dumps(content))


def _polygon(shape):
    _, top, left, side = shape
    return [[left, top, left + side, top, left + side, top + side, left, top + side]]


def _labelme(number, shapes):
    drawn = [
        {"label": NAMES[label], "shape_type": "rectangle", "points": [[left, top], [left + side - 1, top + side - 1]]}
        for label, top, left, side in shapes
    ]
    Path(f"masks/{number}.json").write_text(json.dumps({"imageHeight": 34, "imageWidth": 50, "shapes": drawn}))


def _rgb_unless_empty(labels):
    return COLOURS[labels] if labels.any() else labels


# For each way: the classes' names, and how to write one image's labels.
_HEX = ["#000000", "#0040ff", "#30c820", "#ff0000"]
BY_IMAGE = {
    "grey": (list("0123"), lambda n, labels, rng: save(f"masks/{n}.png", labels)),
    "16-bit": (list("0123"), lambda n, labels, rng: save(f"masks/{n}.png", labels.astype(np.uint16))),
    "float tiff": (list("0123"), lambda n, labels, rng: tifffile.imwrite(f"masks/{n}.tif", labels.astype(np.float32))),
    "npy": (list("0123"), lambda n, labels, rng: np.save(f"masks/{n}.npy", labels.astype(int))),
    "grey gif": (list("0123"), lambda n, labels, rng: save(f"masks/{n}.gif", labels)),
    "lossless webp": (list("0123"), lambda n, labels, rng: save(f"masks/{n}.webp", labels, lossless=True)),
    "grey as rgb": (list("0123"), lambda n, labels, rng: save(f"masks/{n}_mask.bmp", np.dstack([labels] * 3))),
    "rgb": (_HEX, lambda n, labels, rng: save(f"masks/{n}.png", _rgb_unless_empty(labels))),
    "rgba": (_HEX, lambda n, labels, rng: save(f"masks/{n}.png", Image.fromarray(COLOURS[labels]).convert("RGBA"))),
    "palette": (_HEX, lambda n, labels, rng: save(f"masks/{n}.png", _with_palette(labels, rng))),
    "palette tiff": (_HEX, lambda n, labels, rng: save(f"masks/{n}.tif", _with_palette(labels, rng))),
    "gif": (_HEX, lambda n, labels, rng: save(f"masks/{n}.gif", COLOURS[labels])),
}
WAYS = [*BY_IMAGE, "labelmap", "labelme", "polygons", "run lengths", "compressed", "file per class", "folder per class"]


def write_set(way, all_shapes, rng):
    """Into images/ and masks/. Gives the names that the classes should get."""
    Path("masks").mkdir()
    for number, shapes in enumerate(all_shapes):
        labels = painted(shapes)
        save(f"images/{number}.png", photograph(labels, number))
        if way in BY_IMAGE:
            BY_IMAGE[way][1](number, labels, rng)
        elif way == "labelmap":
            save(f"masks/{number}.png", COLOURS[labels])
        elif way == "labelme":
            _labelme(number, shapes)
        elif "per class" in way:
            for label in {1, *labels.ravel()} - {0}:
                name = f"{number}_{NAMES[label]}" if way.startswith("file") else f"{NAMES[label]}/{number}"
                save(f"masks/{name}.png", labels == label)
    if way == "labelmap":
        lines = (f"{name}:{','.join(map(str, colour))}::" for name, colour in zip(NAMES, COLOURS, strict=True))
        Path("masks/labelmap.txt").write_text("\n".join(["# label:color_rgb:parts:actions", *lines]))
    elif way == "polygons":
        _coco(all_shapes, _polygon)
    elif way in ("run lengths", "compressed"):
        pack = _compressed if way == "compressed" else list
        _coco(all_shapes, lambda shape: {"size": [34, 50], "counts": pack(_run_lengths(painted([shape]) > 0))})
    return BY_IMAGE[way][0] if way in BY_IMAGE else NAMES
