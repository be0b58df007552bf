"""A set of masks has one legend, however it was written, and each image gets its own mask."""

import contextlib
import tempfile
from pathlib import Path

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image

from tests.conftest import scratched
from tests.files.masks import COLOURS, WAYS, boxes, painted, photograph, read_set, save, write_set
from texture_gafs import InputError, Model, workflows
from texture_gafs.io import read_image

pytestmark = pytest.mark.usefixtures("cli")
SQUARE = painted([(1, 5, 5, 10)])
OTHER = painted([(1, 18, 30, 12)])


def save_pairs(labels, images="images/{}.png", masks="masks/{}.png"):
    for number, own in enumerate(labels):
        save(images.format(number), photograph(own > 0, number))
        save(masks.format(number), own)


@pytest.mark.parametrize("way", WAYS)
@settings(max_examples=6)
@given(st.integers(0, 999), st.integers(3, 4), st.integers(3, 6))
def test_the_same_labels_give_the_same_legend_in_every_form(way, seed, n_classes, n_images):
    rng = np.random.default_rng(seed)
    all_shapes = boxes(rng, n_classes, n_images)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        names = write_set(way, all_shapes, rng)
        legend, labels = read_set()
    expected = np.array(list(map(painted, all_shapes)))
    assert list(legend.names) == names[:n_classes] and legend.has_background and not legend.numbers_objects
    assert_array_equal(list(labels.values()), expected)
    shares = np.bincount(expected.ravel()) / expected.size
    assert [entry.share for entry in legend.entries] == pytest.approx(shares, abs=1e-6)


BINARY = {
    "1 and 255": lambda n, mask: save(f"masks/{n}.png", (mask * (255 if n % 2 else 1)).astype(np.uint8)),
    "boolean tiff": lambda n, mask: tifffile.imwrite(f"masks/{n}.tif", mask),
    "1-bit png": lambda n, mask: save(f"masks/{n}.png", mask),
    "gif": lambda n, mask: save(f"masks/{n}.gif", Image.fromarray(mask).convert("RGB").quantize(2)),
    "rgb, some empty": lambda n, mask: save(f"masks/{n}.png", Image.fromarray(mask).convert("RGB" if n else "L")),
    "jpeg": lambda n, mask: save(f"masks/{n}.jpg", mask.astype(np.uint8) * 255, quality=90),
}


@pytest.mark.parametrize("way", BINARY)
def test_a_binary_mask_has_two_classes_and_the_object_is_what_counts(way):
    masks = [SQUARE * 0 > 0, SQUARE > 0, OTHER > 0, SQUARE == 0]
    Path("masks").mkdir()
    for number, mask in enumerate(masks):
        save(f"images/{number}.png", photograph(mask * 3, number))
        BINARY[way](number, mask)
    legend, labels = read_set()
    assert legend.names == ("0", "255")
    assert_array_equal(list(labels.values()), masks)
    assert workflows.extract("images/1.png", masks="masks")["mean"][0] == pytest.approx(180, abs=3)


def test_masks_that_were_resized_bilinearly_keep_their_three_classes():
    drawn = [painted([(6, 2 + n, 2, 11), (10, 18, 20 + n, 11)]) for n in range(4)]
    save_pairs([np.array(Image.fromarray(each).resize((150, 102), Image.Resampling.BILINEAR)) for each in drawn])
    legend, labels = read_set()
    assert legend.names == ("0", "6", "10")
    expected = np.searchsorted([0, 6, 10], drawn[0]).repeat(3, axis=0).repeat(3, axis=1)
    assert np.mean(labels["images/0.png"] == expected) > 0.98


def test_a_number_for_each_object_is_one_class_unless_the_user_says_otherwise():
    rng = np.random.default_rng(0)
    shapes = [
        [(1 + k, 2 + 16 * (k // 3), 2 + 16 * (k % 3), rng.integers(6, 12)) for k in range(n)] for n in (3, 6, 4, 5, 6)
    ]
    save_pairs(list(map(painted, shapes)))
    legend, labels = read_set()
    assert legend.names == ("background", "object")
    assert_array_equal(labels["images/1.png"], painted(shapes[1]) > 0)
    assert len(read_set(mask_values="classes")[0].names) == 7


def test_dark_membranes_on_white_are_the_object_and_the_background_can_be_named():
    cells = np.full((34, 50), 255, np.uint8)
    cells[5::8] = cells[:, 5::12] = 0
    save_pairs([cells, cells[::-1]])
    assert read_set()[0].names == ("255", "0") and read_set()[0].has_background
    assert read_set(background="0")[0].names == ("0", "255")
    assert not read_set(background="none")[0].has_background


def test_several_values_can_be_unlabelled():
    labels = painted([(1, 2, 2, 9), (2, 2, 20, 9), (255, 20, 2, 9)])
    save_pairs([labels])
    legend, found = read_set(unlabelled="0,255")
    assert legend.names == ("1", "2")
    assert_array_equal(found["images/0.png"], np.select([labels == 1, labels == 2], [0, 1], -1))


def test_a_good_part_takes_no_mask_from_another_folder():
    for kind, mask in {"crack": SQUARE, "hole": OTHER, "good": None}.items():
        for number in range(2):
            save(f"test/{kind}/00{number}.png", photograph(SQUARE, number))
            if mask is not None:
                save(f"ground_truth/{kind}/00{number}_mask.png", mask * 255)
    labels = read_set("test", "ground_truth")[1]
    assert_array_equal(
        [labels[f"test/{kind}/001.png"] for kind in ("crack", "hole", "good")], [SQUARE, OTHER, 0 * OTHER]
    )
    Path("ground_truth/hole/001_mask.png").unlink()
    with pytest.raises(InputError, match=r"hole.001\.png has no mask"):
        read_set("test", "ground_truth")


@pytest.mark.parametrize(
    ("images", "masks"),
    [
        ("images/2{}_training.tif", "masks/2{}_manual1.gif"),
        ("images/x{}.png", "images/x{}_mask.png"),
        ("images/x{}.jpg", "images/x{}.png"),
        ("images/img_{}.png", "masks/mask_{}.png"),
    ],
)
def test_masks_are_paired_where_there_is_one_way_to_pair_them(images, masks):
    save_pairs([SQUARE * 255, OTHER * 255], images, masks)
    labels = read_set("images", Path(masks).parent)[1]
    assert list(labels) == [images.format(number) for number in range(2)]
    assert_array_equal(list(labels.values()), [SQUARE, OTHER])


def test_an_exif_turn_on_the_image_alone_is_followed_or_refused():
    exif = Image.Exif()
    save("masks/0.png", SQUARE)
    exif[0x0112] = 6
    save("images/0.jpg", photograph(SQUARE), exif=exif)
    assert_array_equal(read_set()[1]["images/0.jpg"], np.rot90(SQUARE, -1))
    exif[0x0112] = 3
    save("images/0.jpg", photograph(SQUARE), exif=exif)
    with pytest.raises(InputError, match="EXIF"):
        read_set()


def test_a_folder_of_masks_among_the_classes_is_refused():
    save_pairs([SQUARE * 255, OTHER * 255], "set/crack/{}.png", "set/truth/{}.png")
    save("set/sound/9.png", photograph(0 * SQUARE, 9))
    with pytest.raises(InputError, match=r"truth.0\.png seems to be the mask"):
        workflows.load("set")


def test_names_and_colours_reach_the_rules_the_report_and_the_maps(cli):
    Path("labelmap.txt").write_text("background:0,0,0::\nscratch:48,200,32::\n")
    for number in range(6):
        image, mask = scratched(number)
        save(f"images/{number}.png", image)
        save(f"masks/{number}.png", COLOURS[2 * mask])
        save(f"plain/{number}.png", mask)
    fitted = cli("fit", "images", "--labels", "masks", "--repeats", "1", "-o", "m.json", "--report", "r.html")
    assert "background (97." in fitted.err and "scratch (2." in fitted.err and "#30c820" in fitted.out
    assert Model.load("m.json").classes == ("background", "scratch")
    assert "raises the odds of scratch" in Path("r.html").read_text() and "#30c820" in Path("r.html").read_text()
    assert cli("map", "m.json", "images", "-o", "maps").code == 0
    assert_array_equal(Image.open("maps/0-labels.png").convert("RGB"), COLOURS[2 * read_image("maps/0-labels.png")])
    scores = [
        workflows.evaluate(Model.load("m.json"), "images", labels=each).estimate.accuracy for each in ("masks", "plain")
    ]
    assert scores[0] == scores[1] > 0.8
