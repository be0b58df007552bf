import json

import pytest

from texture_gafs import InputError
from texture_gafs.data.masks.labelme import LabelmeFile


@pytest.mark.parametrize(
    ("label", "coordinate", "message"),
    [
        ("crack", None, "not a number"),
        ("crack", float("nan"), "not a number"),
        ("crack", float("inf"), "not a number"),
        ("", 9, "no label"),
        (None, 9, "no label"),
    ],
)
def test_a_broken_shape_is_refused(tmp_path, label, coordinate, message):
    shape = {"label": label, "points": [[1, 1], [coordinate, 2], [5, 9]]}
    path = tmp_path / "part.json"
    path.write_text(json.dumps({"imageHeight": 20, "imageWidth": 20, "shapes": [shape]}))
    with pytest.raises(InputError, match=f"part.json.*{message}"):
        LabelmeFile(path).read()
