import struct
import zlib

import imagecodecs
import numpy as np
import pytest
import skimage.data
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

from texture_gafs import InputError, TextureFeatures
from texture_gafs.data.files.folders import find_classes
from texture_gafs.io import read_image

GREY = skimage.data.gravel()[:40, :50]
DEEP = GREY.astype(np.uint16) * 257


def as_mode(mode):
    return lambda path: Image.fromarray(GREY).convert(mode).save(path, lossless=True)


def shuffled_palette(path):
    order = np.random.default_rng(0).permutation(256)
    image = Image.fromarray(np.argsort(order).astype(np.uint8)[GREY]).convert("P")
    image.putpalette(np.repeat(order, 3).tolist())
    image.save(path)


FORMS = {
    **{
        f"{mode}.{suffix}": as_mode(mode)
        for mode in ("L", "RGB")
        for suffix in ("PNG", "tif", "bmp", "gif", "pgm", "webp")
    },
    **{f"{mode}.{suffix}": as_mode(mode) for mode in ("LA", "RGBA") for suffix in ("png", "TIFF")},
    **{f"palette.{suffix}": shuffled_palette for suffix in ("png", "gif", "bmp", "tif")},
    **{f"16.{suffix}": Image.fromarray(DEEP).save for suffix in ("png", "tif", "pgm")},
    "48.png": lambda path: path.write_bytes(imagecodecs.png_encode(np.dstack([DEEP] * 3))),
    "big-endian.tif": lambda path: tifffile.imwrite(path, DEEP, byteorder=">", compression="lzw"),
    "planar.tif": lambda path: tifffile.imwrite(path, np.stack([DEEP] * 3), photometric="rgb", planarconfig="separate"),
    "white-is-0.tif": lambda path: tifffile.imwrite(path, 255 - GREY, photometric="miniswhite"),
    "white-is-0-16.tif": lambda path: tifffile.imwrite(path, 65535 - DEEP, photometric="miniswhite"),
    "float.tif": lambda path: tifffile.imwrite(path, (GREY / 255).astype(np.float32)),
    "float-255.tif": lambda path: tifffile.imwrite(path, GREY.astype(float)),
}


@pytest.mark.parametrize("name", FORMS)
def test_one_picture_in_every_form_has_the_same_features(tmp_path, name):
    FORMS[name](tmp_path / name)
    found, expected = (
        TextureFeatures("extended").fit_transform([each]) for each in (read_image(tmp_path / name), GREY)
    )
    assert_allclose(found, expected, rtol=1e-4, atol=1e-6)


def test_48_bit_colour_keeps_its_low_byte(tmp_path):
    pixels = np.array([[[100, 100, 101], [200, 200, 201]]], np.uint16)
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(pixels))
    assert_array_equal(read_image(tmp_path / "a.png"), pixels)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
def test_exif_rotation(tmp_path, orientation, suffix):
    exif, path = Image.Exif(), tmp_path / f"a.{suffix}"
    exif[0x0112] = orientation
    Image.fromarray(GREY).save(path, exif=exif)
    with path.open("rb") as stream, Image.open(stream) as image:  # by name, Pillow scrambles a turned TIFF
        assert_array_equal(read_image(path), ImageOps.exif_transpose(image))


def test_transparent_pixels_are_left_out(tmp_path):
    Image.fromarray(np.dstack([GREY, np.tile((np.arange(50) < 20) * np.uint8(255), (40, 1))])).save(tmp_path / "a.png")
    assert_allclose(*TextureFeatures().fit_transform([read_image(tmp_path / "a.png"), GREY[:, :20]]))


def huge_header(path):
    Image.fromarray(GREY).save(path)
    content = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", 60_000, 60_000) + content[24:29]
    path.write_bytes(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: path.write_bytes(b""), "damaged"),
        (lambda path: path.write_bytes(imagecodecs.png_encode(GREY.copy())[:500]), "truncated"),
        (lambda path: tifffile.imwrite(path, np.stack([GREY] * 5)), "5 frames"),
        (huge_header, "limit of 160,000,000 pixels"),
    ],
)
def test_a_bad_image_is_named(tmp_path, write, message):
    write(tmp_path / "bad.png")
    with pytest.raises(InputError, match=f"bad.png.*{message}"):
        read_image(tmp_path / "bad.png")


def test_clutter_is_ignored_and_other_strays_are_noted(tmp_path):
    for name in (
        "a/1.JPG",
        "a/deeper/2.png",
        "a/.DS_Store",
        "a/._1.JPG",
        "b/Thumbs.db",
        "b/3.tif",
        "b/notes.txt",
        "__MACOSX/a/1.JPG",
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    classes, notes = find_classes([tmp_path])
    assert {label: [path.name for path in paths] for label, paths in classes.items()} == {
        "a": ["1.JPG", "2.png"],
        "b": ["3.tif"],
    }
    assert len(notes) == 1 and "notes.txt" in notes[0]
