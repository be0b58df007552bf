import numpy as np
import pandas as pd
import pytest
import skimage.data
from PIL import Image
from scipy.ndimage import gaussian_filter

from tests.commands.test_commands import frame
from texture_gafs import workflows

NAMES = ("brick", "grass", "moon")
UNSEEN = [
    getattr(skimage.data, name)()[top : top + 64, 30 + top : 94 + top] for name in NAMES for top in range(40, 400, 60)
]


def test_strange_images_are_marked_and_get_chance_confidence(photo_folder):
    model = workflows.fit(workflows.load(photo_folder, repeats=1))
    noise = np.random.default_rng(0).integers(0, 256, (64, 64), np.uint8)
    blurred = gaussian_filter(UNSEEN[7], 2)
    found = model.predict(
        [np.full((64, 64), 255, np.uint8), noise, skimage.data.camera()[::8, ::8], blurred, UNSEEN[7] // 3]
    )
    assert (
        found.unfamiliar.all() and (found.confidence <= 1 / 3).all() and found.out_of_range.str.contains(" is ").all()
    )
    assert model.predict(UNSEEN).unfamiliar.mean() < 0.15


def test_a_map_greys_out_what_is_strange(tmp_path):
    model = workflows.fit(workflows.load(repeats=1), max_evaluations=30)
    noise = np.random.default_rng(0).integers(0, 256, (200, 200), np.uint8)
    Image.fromarray(np.hstack([skimage.data.grass()[:200, :200], noise])).save(tmp_path / "scene.png")
    drawn = workflows.map_image(model, tmp_path / "scene.png")
    assert drawn.is_unfamiliar[:, 260:].all() and not drawn.is_unfamiliar[:, :180].any()
    assert np.ptp(drawn.overlay()[:, 260:], axis=2).max() == 0


def test_a_row_far_out_of_range_is_marked(parts):
    model = workflows.fit(workflows.load(parts, repeats=1))
    found = model.predict(pd.DataFrame({"heat": [60, 600, 60, np.nan], "metal": ["tin", "tin", "lead", "tin"]}))
    assert found.unfamiliar.tolist() == [False, True, True, True] and found.confidence[1] == 0.5
    assert found.out_of_range[1].startswith("heat is 600, outside") and "metal" in found.out_of_range[2]


@pytest.mark.parametrize("options", [{}, {"patch_size": 30, "patches": 60}])
def test_changed_copies_follow_their_originals_and_make_the_model_robust(photo_folder, options):
    dataset = workflows.load(photo_folder, robust_to="lighting,focus", repeats=1, **options)
    model = workflows.fit(dataset, max_evaluations=50)
    assert all(set(dataset.groups[train]).isdisjoint(dataset.groups[test]) for train, test in dataset.splits)
    for images in ([each // 2 for each in UNSEEN], [gaussian_filter(each, 1) for each in UNSEEN]):
        assert model.evaluate(images, np.repeat(NAMES, 6)).accuracy > 0.9
    assert set(model.estimate.changed) == {"lighting", "focus"}


@pytest.mark.parametrize(("values", "numbers"), [((7, 300), [7, 300]), ((255, 255), [1, 2])])
def test_a_row_for_each_object(cli, tmp_path, values, numbers):
    image, mask = skimage.data.gravel()[:80, :80], np.zeros((80, 80), np.uint16)
    mask[5:30, 5:20], mask[40:70, 30:75] = values
    (tmp_path / "masks").mkdir()
    Image.fromarray(image).save("a.png")
    Image.fromarray(mask).save("masks/a.png")
    table = frame(cli("extract", "a.png", "--masks", "masks", "--per-object"))
    assert table.object.tolist() == numbers
    assert table["mean"].tolist() == pytest.approx([image[5:30, 5:20].mean(), image[40:70, 30:75].mean()])
