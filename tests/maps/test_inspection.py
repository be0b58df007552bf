import subprocess
import sys

import numpy as np
import pytest
import skimage.data
from PIL import Image
from scipy import ndimage

from texture_gafs import InputError, Model, workflows
from texture_gafs.anomaly.learning import limit_for
from texture_gafs.datatypes.image import GREY
from texture_gafs.datatypes.image import Image as Pixels
from texture_gafs.features.cell_grid import CellGrid, cell_features
from texture_gafs.features.dense import look_up_dense
from texture_gafs.features.tiles import dense_strips


def part(seed, bar=30):
    """Every good part has a dark bar in the same place."""
    pixels = 150 + 25 * ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(96, 96)), 1)
    pixels[:, bar : bar + 4] -= 70
    return pixels.astype(np.uint8)


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """As MVTec lays it out."""
    folder = tmp_path_factory.mktemp("parts")
    for seed in range(40):
        save(folder / f"train/good/{seed}.png", part(seed))
    for seed in range(8):
        save(folder / f"test/good/{seed}.png", part(100 + seed))
        mask = np.zeros((96, 96), np.uint8)
        mask[10 + 8 * seed : 18 + 8 * seed, 60:70] = 1
        save(folder / f"test/spot/{seed}.png", part(200 + seed) - 50 * mask)
        save(folder / f"ground_truth/spot/{seed}_mask.png", 255 * mask)
    dataset = workflows.load(folder / "train", one_class=True, shuffle=True, defects=folder / "test/spot")
    workflows.fit(dataset, report=folder / "fit.html").save(folder / "model.json")
    return folder


def test_a_mark_is_judged_by_its_place_and_explained(folder):
    found = Model.load(folder / "model.json").predict([part(300, bar=70)]).iloc[0]
    assert found.score > 1 and found.out_of_range.startswith("near x ") and "standard deviations" in found.out_of_range
    assert "aligned" in (folder / "fit.html").read_text()


def test_evaluate_scores_images_and_pixels(folder):
    model = Model.load(folder / "model.json")
    by_folder = workflows.evaluate(model, folder / "test").to_dict()
    by_mask = workflows.evaluate(model, folder / "test", labels=folder / "ground_truth", report=folder / "new.html")
    assert by_folder["roc_auc"] == by_mask.to_dict()["roc_auc"] == 1 and "pixel_roc_auc" not in by_folder
    assert by_mask.to_dict()["pixel_roc_auc"] > 0.95 and "caught at the model's limit: 100.0%" in str(by_mask)
    assert "Defects that were caught" in (folder / "new.html").read_text()
    with pytest.raises(InputError, match="named good"):
        workflows.evaluate(model, folder / "test/spot")


@pytest.mark.parametrize(("n_scores", "rate"), [(100, 0.05), (40, 0.2), (12, 0.05), (50, 0.01)])
def test_the_limit_gives_the_rate_that_was_asked_for(n_scores, rate):
    from scipy.stats import gumbel_r

    samples = gumbel_r(1, 0.1).rvs((2000, n_scores), random_state=0)
    rates = gumbel_r(1, 0.1).sf([limit_for(scores, rate) for scores in samples])
    assert rates.mean() == pytest.approx(rate, abs=0.012)


def test_cells_are_block_means_of_the_dense_features():
    image = Pixels(part(0)[..., None], GREY, None, ((0, 255),))
    names = ["detail_1", "black_hat_2"]
    planes = np.abs(np.concatenate(list(dense_strips(look_up_dense(names, GREY), image)), axis=1))
    expected = planes.reshape(2, 24, 4, 24, 4).mean(axis=(2, 4)).transpose(1, 2, 0)
    np.testing.assert_allclose(cell_features(image, names, CellGrid(1, 4)), expected, rtol=1e-4)


def test_a_line_gets_each_answer_before_it_sends_the_next_frame(folder, tmp_path):
    (tmp_path / "cut.png").write_bytes((folder / "test/good/0.png").read_bytes()[:200])
    command = [sys.executable, "-m", "texture_gafs", "predict", folder / "model.json", "-", "--skip-bad"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def answer(path):
            print(path, file=process.stdin, flush=True)
            return process.stdout.readline()

        assert answer(folder / "test/spot/0.png").strip().endswith(",error")
        assert ",departs," in process.stdout.readline()
        assert "Cannot read the image" in answer(tmp_path / "cut.png")
        assert "There is no file" in answer(tmp_path / "gone.png")
        assert ",departs," in answer(folder / "test/spot/1.png")
    assert process.returncode == 0


def test_bad_frames_cost_only_themselves(folder, tmp_path):
    model = Model.load(folder / "model.json")
    save(tmp_path / "in/b.png", part(5))
    (tmp_path / "in/a.png").write_bytes(b"half")
    with pytest.raises(InputError, match=r"a\.png"):
        workflows.predict(model, tmp_path / "in")
    found = workflows.predict(model, tmp_path / "in", skip_bad=True)
    assert found.prediction.isna().tolist() == (found.error != "").tolist() == [True, False]
    with pytest.warns(match=r"Skipped .*a\.png"):
        areas = workflows.map_images(model, tmp_path / "in", tmp_path / "maps", skip_bad=True)
    assert set(areas["file"]) == {str(tmp_path / "in/b.png")}
    command = [
        sys.executable,
        "-m",
        "texture_gafs",
        "map",
        folder / "model.json",
        "-",
        "-o",
        tmp_path / "more",
        "--skip-bad",
    ]
    paths = f"{tmp_path / 'in/a.png'}\n{tmp_path / 'in/b.png'}\n"
    assert subprocess.run(command, input=paths, text=True, capture_output=True, check=True).stdout.count("b.png") == 2
    assert (tmp_path / "more/b-heat.tif").exists()


@pytest.mark.parametrize("options", [{}, {"patch_size": 30}])
def test_a_strange_picture_or_scale_is_unfamiliar(options, tmp_path):
    scene = np.hstack([skimage.data.brick(), skimage.data.grass()])
    save(tmp_path / "scene.png", scene[:256])
    save(tmp_path / "labels.png", np.tile(np.arange(1024) >= 512, (256, 1)))
    model = workflows.fit(workflows.load(tmp_path / "scene.png", labels=tmp_path / "labels.png", repeats=1, **options))
    cat = np.asarray(Image.fromarray(skimage.data.chelsea()).convert("L"))
    enlarged = ndimage.zoom(scene[300:400, 450:600], 3, order=1)
    known = scene[256:, 512:] if options else scene[256:]  # patches give one class to a whole image
    assert model.predict([known, cat, enlarged]).unfamiliar.tolist() == [False, True, True]


def test_an_aligned_model_refuses_another_size(folder):
    with pytest.raises(InputError, match=r"20×20 pixels.*96×96"):
        Model.load(folder / "model.json").predict([part(0)[:20, :20]])


def test_a_masked_model_needs_masks_and_like_masks_make_no_copies(tmp_path):
    (tmp_path / "kept").mkdir()
    for seed in range(12):
        save(tmp_path / f"job/parts/{seed}.png", part(seed, bar=0))
        save(tmp_path / f"job/kept/{seed}.png", np.pad(np.ones((70, 70), bool), 13))
    dataset = workflows.load(tmp_path / "job/parts", masks=tmp_path / "job/kept", one_class=True)
    assert dataset.groups is None
    with pytest.raises(InputError, match="give their masks"):
        workflows.predict(workflows.fit(dataset), tmp_path / "job/parts")
