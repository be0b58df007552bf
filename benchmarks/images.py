"""Accuracy on real images: python -m benchmarks.images FOLDER, which holds brodatz/ and neu_steel/"""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from benchmarks import data
from benchmarks.measuring import folder_argument, print_table
from texture_gafs import workflows
from texture_gafs.io import read_image


def _rows(title: str, dataset: workflows.Dataset, methods: list[str], **limits: Any) -> Iterator[list[str]]:
    ours = workflows.compare(dataset, methods, n_jobs=-1, **limits).record["methods"]
    everything = workflows.compare(dataset, ["all"], ["aq", "forest"], n_jobs=-1).record["methods"]
    for method in ours + everything:
        spread = f" ± {100 * method['accuracy_spread']:.1f}" if method["accuracies"][1:] else ""
        accuracy = f"{100 * method['accuracy']:.1f}{spread}"
        rules = "-" if method["n_rules"] is None else f"{method['n_rules']:.1f}"
        yield [title, f"{method['name']} + {method['classifier']}", accuracy, f"{method['n_features']:.1f}", rules]
        title = ""


def _accuracies(folder: Path) -> Iterator[list[str]]:
    def brodatz(numbers: tuple[int, ...] | range, **options: Any) -> workflows.Dataset:
        return workflows.load(data.plates(folder / "brodatz", numbers), n_jobs=-1, **options)

    yield from _rows("the paper's four, 18 features", brodatz(data.PAPERS_PLATES), ["genesis", "ga"])
    steel = workflows.load(folder / "neu_steel", features="extended", n_jobs=-1)
    yield from _rows("NEU steel", steel, ["ga"], max_features=10, max_rules=25)
    yield from _rows("the harder eight", brodatz(data.HARDER_PLATES, features="extended"), ["ga"], max_features=10)
    album = brodatz(range(1, 113), features="extended", repeats=1)
    yield from _rows("all 112 plates", album, ["ga"], max_features=20, max_evaluations=300)


def mosaic_accuracy(files: list[Path], features: str) -> float:
    """Train on the left half of each plate, and map four 256² squares cut from the right halves."""
    images = [read_image(file) for file in files]
    with tempfile.TemporaryDirectory() as folder:
        for number, image in enumerate(images):
            Image.fromarray(image[:, : image.shape[1] // 2]).save(Path(folder, f"{number}.png"))
        model = workflows.fit(workflows.load(folder, features=features, repeats=1), n_jobs=-1)
    squares = [image[len(image) // 2 - 128 : len(image) // 2 + 128, -256:] for image in images]
    labels = model.map(np.block([squares[:2], squares[2:]]))
    return float(np.mean(labels == np.kron([[0, 1], [2, 3]], np.ones((256, 256)))))


def main() -> None:
    folder = folder_argument(__doc__)
    mosaics = (
        [" ".join(f"D{number}" for number in numbers)]
        + [
            f"{100 * mosaic_accuracy(data.plates(folder / 'brodatz', numbers), bank):.1f}"
            for bank in ("default", "extended")
        ]
        for numbers in (data.PAPERS_PLATES, data.HARDER_PLATES[:4], data.HARDER_PLATES[4:])
    )
    print_table(("Mosaic, % of pixels right", "18 features", "Extended bank"), mosaics)
    print_table(("Images", "Method", "Held-out %", "Features", "Rules"), _accuracies(folder))


if __name__ == "__main__":
    main()
