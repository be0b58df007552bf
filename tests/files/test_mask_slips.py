"""Masks as tools and people really leave them."""

import json
import shutil
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import skimage.data
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from skimage.draw import polygon2mask

from texture_gafs import InputError
from texture_gafs.data.masks.coco import CocoImage, CocoObject
from texture_gafs.data.masks.mask_set import MaskOptions, settle_legend
from texture_gafs.data.masks.pairing import pair
from texture_gafs.io import open_image

SQUARE = [[10, 10, 30, 10, 30, 30, 10, 30]]


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(path, pixels, **settings):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(path, **settings)
    return Path(path)


def photograph(number):
    return skimage.data.grass()[64 * number : 64 * number + 64, :64]


def read(paths, place):
    """Each image's labels, as the names of their classes, and the notes."""
    pairs = pair(paths, Path(place), may_lack=True)
    images = [open_image(paths[position]) for position in pairs.positions]
    masks = settle_legend(pairs.annotations, images, MaskOptions(), place)
    names = np.array([*masks.legend.names, "none"])
    return [names[masks.labels(position, image)] for position, image in enumerate(images)], " ".join(pairs.notes)


def overpainted(picture, opacity=1.0):
    mask = np.dstack([picture] * 3) if picture.ndim == 2 else picture.copy()
    for region, paint in ((np.s_[5:30, 5:40], (0, 0, 255)), (np.s_[40:50, 20:30], (255, 0, 0))):
        mask[region] = opacity * np.array(paint) + (1 - opacity) * mask[region]
    return mask


@pytest.mark.parametrize("is_colour", [False, True])
def test_paint_over_a_copy_of_the_picture_is_two_classes_and_a_background(is_colour):
    pictures = [skimage.data.astronaut()[100:164, 200:264] if is_colour else photograph(0), photograph(1)]
    paths = [save(f"images/{number}.png", picture) for number, picture in enumerate(pictures)]
    for number, picture in enumerate(pictures):
        save(f"masks/{number}.png", overpainted(picture))
    for labels in read(paths, "masks")[0]:
        counts = dict(zip(*np.unique(labels, return_counts=True), strict=True))
        assert counts == {"#0000ff": 875, "#ff0000": 100, "#000000": 4096 - 975}


@pytest.mark.parametrize(("name", "opacity"), [("0.jpg", 1), ("0.png", 0.5)])
def test_paint_that_cannot_be_told_from_the_picture_is_refused(name, opacity):
    save(f"masks/{name}", overpainted(photograph(0), opacity), quality=90)
    with pytest.raises(InputError, match=f"{name} shows its picture"):
        read([save("images/0.png", photograph(0))], "masks")


@pytest.mark.parametrize("names_file", ["label_names.txt", "label.txt"])
def test_numbers_that_shift_between_masks_are_matched_by_the_names_beside_each(names_file):
    paths = []
    for number, names in enumerate([("crack", "dent"), ("dent", "crack"), ("dent",)]):
        numbers = np.zeros((64, 64), np.uint8)
        for value, name in enumerate(names, 1):
            numbers[:20] += np.uint8(value * (name == "crack"))
            numbers[40:] += np.uint8(value * (name == "dent"))
        mask = Image.fromarray(numbers)
        mask.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0])
        paths += [save(f"set/{number}_json/img.png", photograph(number)), save(f"set/{number}_json/label.png", mask)]
        paths.append(save(f"set/{number}_json/label_viz.png", overpainted(photograph(number), 0.5)))
        Path(f"set/{number}_json/{names_file}").write_text("\n".join(["_background_", *names, ""]))
    found = [(labels[0, 0], labels[30, 0], labels[50, 0]) for labels in read(paths, "set")[0]]
    assert found == [("crack", "background", "dent")] * 2 + [("background", "background", "dent")]


def coco(objects, names=("a.png",), size=64):
    content = {
        "images": [
            {"id": number, "file_name": name, "height": size, "width": size} for number, name in enumerate(names)
        ],
        "categories": [{"id": 1, "name": "crack"}, {"id": 2, "name": "dent"}],
        "annotations": [
            {"id": 70 + number, "image_id": 0, "category_id": 1} | own for number, own in enumerate(objects)
        ],
    }
    Path("coco.json").write_text(json.dumps(content))
    return [save(f"images/{name}", photograph(0)) for name in names]


def test_coco_tells_files_apart_by_their_suffixes():
    objects = [{"segmentation": SQUARE}, {"segmentation": SQUARE, "image_id": 1, "category_id": 2}]
    paths = coco(objects, ["a.png", "a.jpg"])
    labels, notes = read([*paths, save("images/a.bmp", photograph(0))], "coco.json")
    assert [own[20, 20] for own in labels] == ["crack", "dent"] and "a.bmp" in notes


@pytest.mark.parametrize("outline", [{}, {"segmentation": []}, {"segmentation": [[]]}, {"segmentation": None}])
def test_an_annotation_with_only_a_box_is_named_and_has_no_label(outline):
    (labels,), notes = read(coco([{"segmentation": SQUARE}, {"bbox": [20, 20, 30, 20]} | outline]), "coco.json")
    assert (labels[25, 25], labels[35, 45], labels[45, 45]) == ("crack", "none", "background") and ": 71." in notes
    with pytest.raises(InputError, match="no annotation has an outline"):
        read(coco([{"bbox": [20, 20, 30, 20]} | outline]), "coco.json")


@pytest.mark.parametrize(
    "segmentation", [[[1, 2, 3]], [1, 2, 3, 4, 5, 6], {"size": [64, 64], "counts": "o" * 10**6}, {"size": [64, 64]}]
)
def test_a_broken_outline_is_named(segmentation):
    with pytest.raises(InputError, match="annotation 70 cannot be read"):
        read(coco([{"segmentation": segmentation}]), "coco.json")


@pytest.mark.parametrize("place", ["coco.json", "a.json"])
def test_a_size_that_is_only_claimed_is_refused_before_it_is_drawn(place):
    paths = coco([{"segmentation": [[0, 0, 12000, 0, 12000, 12000]]}], size=12_000)
    Path("a.json").write_text(json.dumps({"imageHeight": 12_000, "imageWidth": 12_000, "shapes": []}))
    tracemalloc.start()
    with pytest.raises(InputError, match="12000×12000, but its image is 64×64"):
        read(paths, place)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**24


@given(st.integers(0, 9999), st.integers(3, 12))
def test_a_polygon_holds_the_pixels_that_scikit_image_gives_it(seed, n_points):
    points = np.random.default_rng(seed).uniform(-10, 50, (n_points, 2))
    drawing = CocoImage(
        Path("coco.json"), None, (30, 40), (CocoObject(1, "x", [points.ravel().tolist()], None),)
    ).read()
    assert np.array_equal(drawing.codes == 1, polygon2mask((30, 40), points[:, ::-1] - 0.5))


@pytest.mark.filterwarnings("ignore::texture_gafs.errors.DataNote")
@pytest.mark.parametrize(("name", "place"), [("masks", "v2/masks"), ("masks", "v2"), ("drawn", "v2/drawn")])
def test_the_masks_that_were_named_are_used_though_others_lie_beside_the_images(masked_folder, name, place):
    for source, copy in (("images", "data/images"), ("labels", f"data/{name}"), ("labels", f"v2/{name}")):
        shutil.copytree(masked_folder / source, copy)
    pairs = pair(sorted(Path("data/images").iterdir()), Path(place))
    assert {each.path.parent for each in pairs.annotations} == {Path("v2", name).absolute()}
