"""Images as GDAL and microscopes write them: nothing is made up, and the place on the earth is kept."""

import gzip
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import skimage.data
import tifffile
from numpy.testing import assert_allclose, assert_array_equal

from texture_gafs import InputError
from texture_gafs.io import open_image, read_image

pytestmark = pytest.mark.usefixtures("cli")
MODEL = Path(__file__).parents[1] / "stored" / "model-2-pixels.json"
GREY = skimage.data.brick()[:64, :64]


def test_lerc_keeps_its_own_mask():
    values = np.full((32, 32), 100.5, np.float32)
    is_valid = np.indices(values.shape)[1] < 16
    tile = imagecodecs.lerc_encode(values, masks=is_valid)
    tifffile.imwrite("a.tif", iter([tile]), shape=values.shape, dtype=values.dtype, tile=(32, 32), compression="lerc")
    assert_array_equal(open_image("a.tif").valid, is_valid)
    assert read_image("a.tif").mean() == 100.5


def test_a_sparse_tile_is_no_data_if_the_file_says_so_and_otherwise_an_error():
    def write(*tags):
        tiles = iter([GREY[:32, :32], None, None, None])
        tifffile.imwrite("a.tif", tiles, shape=(64, 64), dtype=np.uint8, tile=(32, 32), extratags=tags)

    write(("GDAL_NODATA", "s", 0, "255", True))
    assert open_image("a.tif").valid.sum() == 32 * 32
    write()
    with pytest.raises(InputError, match=r"a\.tif"):
        open_image("a.tif")


def test_an_ome_tiff_whose_companion_is_missing_is_refused():
    planes = "".join(
        f'<TiffData FirstC="{n}" IFD="0" PlaneCount="1"><UUID FileName="c{n}.ome.tif">urn:uuid:{n}</UUID></TiffData>'
        for n in range(2)
    )
    pixels = 'DimensionOrder="XYCZT" Type="uint8" SizeX="64" SizeY="64" SizeC="2" SizeZ="1" SizeT="1"'
    xml = f'<?xml version="1.0"?><OME UUID="urn:uuid:0"><Image><Pixels {pixels}>{planes}</Pixels></Image></OME>'
    tifffile.imwrite("c0.ome.tif", GREY, description=xml, metadata=None)
    with pytest.raises(InputError, match=r"c1\.ome\.tif"):
        open_image("c0.ome.tif")


def test_names_and_pixels_come_from_the_same_series():
    with tifffile.TiffWriter("a.ome.tif") as writer:
        writer.write(np.zeros((2, 8, 8), np.uint8), metadata={"axes": "CYX", "Channel": {"Name": ["dapi", "gfp"]}})
        writer.write(np.array([GREY, GREY * 0]), metadata={"axes": "CYX", "Channel": {"Name": ["gfp", "dapi"]}})
    image = open_image("a.ome.tif")
    assert_array_equal(image.pixels[..., image.bands.index("gfp")], GREY)


def test_three_grey_bands_in_jpeg_are_not_taken_for_colour_differences():
    bands = np.dstack([GREY, GREY.T // 2, 255 - GREY])
    strip = imagecodecs.jpeg8_encode(bands, level=95, colorspace="unknown", outcolorspace="unknown")
    with tifffile.TiffWriter("a.tif") as writer:
        writer.write(
            iter([strip]), shape=bands.shape, dtype=np.uint8, photometric="rgb", compression="jpeg", rowsperstrip=64
        )
    with tifffile.TiffFile("a.tif", mode="r+") as tiff:
        tiff.pages[0].tags["PhotometricInterpretation"].overwrite(1)
    assert np.abs(read_image("a.tif") - bands.astype(float)).mean() < 3


@pytest.mark.parametrize(
    "tag", [(34737, "s", 0, "Réseau géodésique|".encode(), True), (50844, "d", 92, tuple(range(92)), True)]
)
def test_a_map_keeps_accented_text_and_rational_polynomials(cli, tag):
    tifffile.imwrite("a.tif", GREY, extratags=[tag])
    assert cli("map", MODEL, "a.tif", "-o", "maps").code == 0
    for name in ("labels", "probabilities"):
        assert open_image(f"maps/a-{name}.tif").georeference == open_image("a.tif").georeference != ()


@pytest.mark.parametrize(("name", "world_file"), [("a.tif", "a.tfw"), ("a.png", "a.pgw")])
def test_a_map_keeps_the_place_that_a_world_file_gives(cli, name, world_file):
    imagecodecs.imwrite(name, GREY)
    Path(world_file).write_text("2\n0\n0\n-2\n501\n899\n")
    assert cli("map", MODEL, name, "-o", "maps").code == 0
    for output in (f"a-labels.{name[2:]}", "a-probabilities.tif"):
        tags = {code: value for code, _, _, value, _ in open_image(f"maps/{output}").georeference}
        assert_allclose([*tags[33550], *tags[33922]], [2, 2, 0, 0, 0, 0, 500, 900, 0])


def test_volumes_are_refused_by_name():
    np.save("scan.npy", np.zeros((25, 256, 256), np.int16))
    Path("scan.nii.gz").write_bytes(gzip.compress(bytes(344) + b"n+1\0"))
    for name in ("scan.npy", "scan.nii.gz"):
        with pytest.raises(InputError, match=f"{name}.*(volume|NIfTI)"):
            open_image(name)
