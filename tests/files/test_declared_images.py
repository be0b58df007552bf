"""What a file declares about its pixels decides how they are read."""

import io
import struct
from pathlib import Path

import imagecodecs
import numpy as np
import pandas as pd
import pytest
import skimage.data
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.ndimage import gaussian_filter

from tests.files.masks import read_labels
from texture_gafs import InputError, Model, TextureFeatures, workflows
from texture_gafs.io import ImageFiles, open_image, read_image

pytestmark = pytest.mark.filterwarnings("ignore:The files declare no range")
GREY = skimage.data.gravel()[:48, :64]
RAMP = np.arange(256, dtype=np.uint16) * 257
DISC = np.hypot(*np.indices((96, 96)) - 48) < 20


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def features(path, **options):
    return workflows.extract(path, **options).drop(columns="file")


def with_border(value, dtype, text):
    pixels = np.pad(GREY.astype(dtype), 6, constant_values=value)
    return lambda path: tifffile.imwrite(path, pixels, extratags=[("GDAL_NODATA", "s", 0, text, True)])


def pages(*parts):
    def write(path):
        with tifffile.TiffWriter(path) as writer:
            for pixels, options in parts:
                writer.write(pixels, metadata=None, **options)

    return write


def written(pixels, **options):
    return lambda path: tifffile.imwrite(path, pixels, **options)


SAME_AS_PLAIN = {
    "no-data": with_border(-9999, np.float32, "-9999"),
    "least float as no-data": with_border(np.finfo("f4").min, np.float32, "-3.4028234663852886e+38"),
    "whole no-data": with_border(-32768, np.int16, "-32768"),
    "turned": written(np.rot90(GREY), extratags=[("Orientation", "H", 1, 6, True)]),
    "blue display": written(GREY, imagej=True, colormap=np.array([0 * RAMP, 0 * RAMP, RAMP])),
    "jpeg 2000": written(GREY, compression="jpeg2000", compressionargs={"reversible": True}),
    "lerc": written(GREY, compression="lerc"),
    "big-endian BigTIFF": written(GREY, bigtiff=True, byteorder=">"),
    "thumbnail first": pages((GREY[::4, ::4], {"subfiletype": 1}), (GREY, {})),
    "internal mask": pages(
        (np.pad(GREY, 6, constant_values=99), {}),
        (np.pad(np.ones(GREY.shape, bool), 6), {"subfiletype": 4, "photometric": "mask"}),
    ),
    "cmyk": lambda path: Image.fromarray(GREY).convert("CMYK").save(path),
    "ycbcr": lambda path: Image.fromarray(GREY).convert("YCbCr").save(path),
}


@pytest.mark.parametrize("form", SAME_AS_PLAIN)
def test_a_tiff_has_the_features_of_the_plain_picture(form):
    SAME_AS_PLAIN[form]("a.tif")
    assert_allclose(features("a.tif"), TextureFeatures().fit_transform([GREY]), atol=1e-9)


def test_a_true_palette_stays_colour():
    tifffile.imwrite("a.tif", GREY, colormap=np.array([0 * RAMP, 0 * RAMP, RAMP]))
    assert_array_equal(read_image("a.tif"), np.dstack([0 * GREY, 0 * GREY, GREY]))


def test_bands_are_named_as_the_file_names_them():
    deep = GREY.astype(np.uint16) * 16
    nir = deep * (np.arange(64) < 32)
    tifffile.imwrite("nir.tif", np.dstack([deep] * 3 + [nir]).astype("u2"), photometric="rgb", extrasamples=[0])
    tifffile.imwrite("five.tif", np.stack([GREY] * 5), photometric="minisblack", planarconfig="separate")
    channels = {"axes": "CYX", "Channel": {"Name": ["DAPI", "gfp"]}, "SignificantBits": 12}
    tifffile.imwrite("two.ome.tif", np.stack([deep, deep // 4]), metadata=channels)
    tifffile.imwrite("imagej.tif", np.stack([GREY] * 3), imagej=True, metadata={"axes": "CYX"})
    items = '<GDALMetadata><Item name="DESCRIPTION" sample="1" role="description">Red edge</Item></GDALMetadata>'
    tags = [("GDAL_METADATA", "s", 0, items, True)]
    tifffile.imwrite("gdal.tif", np.dstack([GREY] * 2), planarconfig="contig", extrasamples=[0], extratags=tags)
    np.save("four.npy", np.dstack([GREY, GREY, GREY, 0 * GREY]))
    found = {path.name: open_image(path) for path in Path().iterdir()}
    assert {name: " ".join(image.bands) for name, image in found.items()} == {
        "nir.tif": "red green blue band4",
        "five.tif": "band1 band2 band3 band4 band5",
        "two.ome.tif": "dapi gfp",
        "imagej.tif": "band1 band2 band3",
        "gdal.tif": "band1 red_edge",
        "four.npy": "band1 band2 band3 band4",
    }
    assert all(image.valid is None for image in found.values())
    table = features("two.ome.tif")
    assert table.shape == (1, 36)
    assert_allclose(table[["dapi_mean", "gfp_mean"]], np.array([[16, 4]]) * GREY.mean() * 255 / 4095)
    assert TextureFeatures().fit(ImageFiles([Path("two.ome.tif")])).names_ == list(table)


def test_a_bare_fourth_channel_is_alpha_only_if_it_is_on_or_off():
    opacity = np.tile((np.arange(64) < 20) * np.uint8(255), (48, 1))
    clipped = TextureFeatures().fit_transform([np.dstack([GREY] * 3 + [opacity])])
    assert_allclose(clipped, TextureFeatures().fit_transform([GREY[:, :20]]))
    assert TextureFeatures().fit([np.dstack([GREY] * 4)]).names_[-18] == "band4_mean"
    assert TextureFeatures(bands=["vv", "vh"]).fit([np.dstack([GREY, opacity])]).names_[-18] == "vh_mean"


@pytest.mark.parametrize("mode", ["L", "RGB", "I;16"])
def test_a_transparent_colour_is_left_out(mode):
    pixels = np.pad(GREY | 1, 4)
    picture = Image.fromarray(pixels.astype("u2")) if mode == "I;16" else Image.fromarray(pixels).convert(mode)
    picture.save("a.png", transparency=(0, 0, 0) if mode == "RGB" else 0)
    assert_array_equal(read_image("a.png").mask, pixels == 0)


def test_a_16_bit_ppm_keeps_its_depth():
    pixels = np.array([[[100, 100, 101], [65535, 200, 201]]], ">u2")
    Path("a.ppm").write_bytes(b"P6 2 1 65535\n" + pixels.tobytes())
    assert_array_equal(read_image("a.ppm"), pixels)


def test_transparent_and_nan_labels_are_no_class():
    numbers = np.repeat([[0, 1, 2]], 4, axis=0).astype(np.uint8)
    picture = Image.fromarray(numbers).convert("P")
    picture.putpalette([0, 0, 0, 255, 0, 0, 0, 255, 0])
    picture.save("a.png", transparency=0)
    tifffile.imwrite("a.tif", np.where(numbers == 0, np.nan, numbers))
    for name, expected in {"a.png": ([-1, 1, 0], ["#00ff00", "#ff0000"]), "a.tif": ([-1, 0, 1], ["1", "2"])}.items():
        labels, classes = read_labels(name)
        assert (labels[0].tolist(), classes) == expected


def test_a_files_features_do_not_depend_on_its_neighbours():
    for name, gain in {"dim": 8, "dim-too": 8, "bright": 128}.items():
        Image.fromarray(GREY.astype(np.uint16) * gain).save(f"{name}.png")
    assert features(["dim.png", "dim-too.png"])[:1].equals(features("dim.png"))
    with pytest.raises(InputError, match=r"dim.png fits 0 to 2047.*--range 0,32767"):
        features(["dim.png", "bright.png"])
    together = features(["dim.png", "bright.png"], range="0,32767")
    assert together[:1].equals(features("dim.png", range=(0, 32767)))
    assert together["mean"][1] == pytest.approx(16 * together["mean"][0])


@pytest.mark.parametrize("side", [3, 6, 16])
def test_very_bright_pixels_leave_the_grey_levels_alone(side):
    pixels = (skimage.data.gravel()[:64, :64] / 800).astype(np.float32)
    pixels[:side, :side] += 50
    tifffile.imwrite("a.tif", pixels)
    assert features("a.tif", patch_size=32).entropy.iloc[-1] > 1


@pytest.mark.parametrize(("suffix", "blur"), [("jpg", 0), ("png", 0.7), ("png", 2), ("jpg", 1)])
def test_a_blurred_mask_has_two_classes(suffix, blur):
    Path("masks").mkdir()
    Image.fromarray(np.where(DISC, 200, 10).astype(np.uint8)).save("disc.png")
    Image.fromarray(gaussian_filter(DISC * 255.0, blur).round().astype(np.uint8)).save(f"masks/disc.{suffix}")
    assert features("disc.png", masks="masks")["mean"][0] == pytest.approx(200, abs=1 if blur else 1e-9)
    labels, classes = read_labels(f"masks/disc.{suffix}")
    assert classes == ["0", "255"] and np.mean(labels == DISC) > 0.995


def test_thin_strokes_and_small_numbered_objects_are_not_taken_for_blur():
    strokes = np.zeros((40, 40), np.uint8)
    strokes[5::5] = np.array([10, 50, 90, 130, 170, 210, 250])[:, None]
    objects = np.kron(np.arange(400).reshape(20, 20), np.ones((2, 2))).astype(np.uint16)
    for pixels in (strokes, objects):
        Image.fromarray(pixels).save("a.png")
        assert read_labels("a.png", mask_values="classes")[1] == list(map(str, np.unique(pixels)))


def save_classes(make, suffix="tif", count=12):
    rng = np.random.default_rng(0)
    for label in (0, 1):
        Path("set", str(label)).mkdir(parents=True)
        for number in range(count):
            pixels, path = make(label, rng), Path("set", str(label), f"{number}.{suffix}")
            if suffix == "npy":
                np.save(path, pixels)
            elif pixels.shape[2:] == (4,):
                tags = [(33550, "d", 3, (10.0, 10.0, 0.0), True)]
                tifffile.imwrite(path, pixels, photometric="rgb", extrasamples=[0], extratags=tags)
            else:
                tifffile.imwrite(path, pixels)


def four_bands(label, rng):
    pixels = rng.normal(2000, 400, (40, 40, 4))
    pixels[..., 3] = gaussian_filter(pixels[..., 3], label)
    return pixels.astype(np.uint16)


@pytest.mark.parametrize("suffix", ["tif", "npy"])
def test_classes_that_differ_only_in_the_fourth_band(cli, suffix):
    save_classes(four_bands, suffix)
    assert cli("fit", "set", "-o", "m.json").code == 0
    model, rng = Model.load("m.json"), np.random.default_rng(1)
    assert model.estimate.accuracy == 1 and all(name.startswith("band4_") for name in model.ruleset.features_used)
    assert model.predict([four_bands(label, rng) for label in (0, 1)]).prediction.tolist() == ["0", "1"]
    assert cli("map", "m.json", f"set/1/0.{suffix}", "-o", "a.png", "--save-labels", "a.tif").code == 0
    assert read_image("a.tif").min() == 1
    assert open_image("a.tif").georeference == open_image(f"set/1/0.{suffix}").georeference
    extracted = pd.read_csv(io.StringIO(cli("extract", "set", "--model", "m.json").out))
    assert model.ruleset.predict(extracted).tolist() == workflows.predict(model, "set").prediction.tolist()
    with pytest.raises(InputError, match=r"one grey band.*4 bands"):
        model.predict([GREY])


def test_12_bits_are_refused_by_a_model_of_16():
    save_classes(lambda label, rng: rng.normal(30000, 4000 * (1 + label), (20, 20)).astype(np.uint16))
    model = workflows.fit(workflows.load("set", repeats=1), "all")
    with pytest.raises(InputError, match=r"reach only.*ran from 0 to 65535"):
        model.predict([read_image("set/0/0.tif") // 16])


def test_grey_is_refused_by_a_model_that_uses_colour():
    save_classes(lambda label, rng: rng.normal([100 + 50 * label, 100, 100], 9, (20, 20, 3)).astype(np.uint8))
    model = workflows.fit(workflows.load("set", features=["red_mean"], repeats=1), "all")
    for grey in (GREY, np.dstack([GREY] * 3)):
        with pytest.raises(InputError, match="grey, but the model uses colour"):
            model.predict([grey])


@pytest.mark.parametrize("mask", ["a/x.png", "a/x_mask.png", "a/masks/x.png", "labels/x.png"])
def test_a_mask_among_the_photographs_is_refused(mask):
    for name, pixels in {"a/x.jpg": skimage.data.grass()[:96, :96], "b/y.jpg": GREY, mask: DISC}.items():
        Path("set", name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(Path("set", name))
    with pytest.raises(InputError, match=r"the mask of .*x.jpg.*--masks or --labels"):
        workflows.load("set")


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: Path(path).write_bytes(b"II*\0" + struct.pack("<I", 0) + bytes(120) + b"DICM"), "DICOM"),
        (written(np.stack([GREY] * 5), imagej=True, metadata={"axes": "ZYX"}), "Z-stack of 5"),
        (written(np.stack([GREY] * 5), imagej=True, metadata={"axes": "ZYX"}, truncate=True), "Z-stack of 5"),
        (written(np.stack([GREY] * 2), ome=True, metadata={"axes": "TYX"}), "time series of 2"),
        (lambda path: Path(path).write_bytes(imagecodecs.jpeg2k_encode(GREY.copy())), "JPEG 2000"),
    ],
)
def test_a_refusal_says_what_the_file_is(write, message):
    write("a.tif")
    with pytest.raises(InputError, match=f"a.tif is .*{message}"):
        read_image("a.tif")


def test_skip_bad_goes_on_and_lists_them(cli):
    for folder in ("images", "masks"):
        Path(folder).mkdir()
    for name in "abc":
        Image.fromarray(GREY).save(f"images/{name}.png")
        Image.fromarray(np.full(GREY.shape, name != "b")).save(f"masks/{name}.png")
    Path("images/c.png").write_text("broken")
    stopped = cli("extract", "images", "--masks", "masks")
    assert (stopped.code, stopped.out) == (1, "") and "b.png" in stopped.err and "--skip-bad" in stopped.err
    ran = cli("extract", "images", "--masks", "masks", "--skip-bad")
    assert (ran.code, len(ran.out.splitlines())) == (0, 2) and "b.png" in ran.err and "c.png" in ran.err
