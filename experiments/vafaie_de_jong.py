"""Vafaie and De Jong's 1992 study: python experiments/vafaie_de_jong.py BRODATZ_FOLDER"""

import argparse
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from texture_gafs import AQClassifier, SubsetSelector, TextureFeatures, workflows
from texture_gafs.criteria import EuclideanSeparability, MatchScore, Problem
from texture_gafs.features.patches import cut, disturb, tile
from texture_gafs.io import open_image
from texture_gafs.search import Genesis, RandomSearch, Sequential

IMAGES = ("D38", "D23", "D57", "D77")
CONDITIONS = {"clean": (0.0, 0.0), "disturbed": (10.0, 0.2)}  # noise and lighting
WINDOW = 7
METHODS = {
    "SBS on separability": (Sequential(), EuclideanSeparability()),
    "GA on fitness": (Genesis(), MatchScore()),
    "SBS on fitness": (Sequential(), MatchScore()),
    "GA on separability": (Genesis(), EuclideanSeparability()),
    "random on fitness": (RandomSearch(1000), MatchScore()),
}
Parts = tuple[np.ndarray, np.ndarray, list[np.ndarray]]  # X, y, and the rows that train, validate and test


def by_patches(files: list[Path], seed: int, noise: float, lighting: float) -> Parts:
    """One vector for each 30×30 patch."""
    sample = workflows.load(files, seed=seed, repeats=1, noise=noise, lighting=lighting)
    (train, test), (inner, validation) = sample.splits[0], sample.hold_outs[0]
    return sample.X.to_numpy(), sample.y, [train[inner], train[validation], test]


def by_pixels(files: list[Path], seed: int, noise: float, lighting: float) -> Parts:
    """200 vectors at pixels of a single 30×30 area; to test, 10 from each of 10 other areas."""
    rng, side, vectors = np.random.default_rng(seed), 30 + WINDOW - 1, []
    for file in files:
        image = open_image(file)
        tiling = tile(image.size, side, 11, file.name)
        corners, _ = tiling.draw(np.arange(len(tiling.corners)), 11, rng)
        areas = disturb(cut(replace(image, ranges=((0, 255),)), corners, side), noise, lighting, rng)
        extractor = TextureFeatures().fit(areas := areas.pixels[..., 0])
        for area, count in zip(areas, [200] + [10] * 10, strict=True):
            vectors.append(rng.choice(extractor.map(area, WINDOW).reshape(-1, 18), count, replace=False))
    part = np.tile(np.repeat([0, 1, 2], 100), len(files))
    return np.concatenate(vectors), np.repeat(IMAGES, 300), [np.flatnonzero(part == each) for each in range(3)]


def run(files: list[Path], sampling: str, condition: str, seed: int) -> list[dict[str, object]]:
    X, y, (inner, validation, test) = {"patches": by_patches, "pixels": by_pixels}[sampling](
        files, seed, *CONDITIONS[condition]
    )
    seen = np.concatenate([inner, validation])
    split = [(np.arange(len(inner)), np.arange(len(inner), len(seen)))]
    learner, results = AQClassifier("classic"), {}
    for name, (search, criterion) in METHODS.items():
        selector = SubsetSelector(learner, search=search, criterion=criterion, cv=split, random_state=seed)
        results[name] = selector.fit(X[seen], y[seen]).result_
    masks = {"all features": np.ones(18, bool), **{name: result.mask for name, result in results.items()}}
    same_size = results["SBS on separability"].best_of_size(masks["GA on fitness"].sum())
    masks["SBS at the GA's size"] = np.isin(np.arange(18), same_size.features)

    problem = Problem(X[seen], y[seen], learner, split)
    separability, match = EuclideanSeparability().bind(problem), MatchScore().bind(problem)
    rows = []
    for name, mask in masks.items():
        rules = AQClassifier("classic").fit(X[inner][:, mask], y[inner])
        figures = {
            "features": mask.sum(),
            "separability": separability(mask[None])[0],
            "fitness": MatchScore.fitness(match(mask[None])[0]),
            "paper's %": 100 * rules.score(X[validation][:, mask], y[validation]),
            "held-out %": 100 * rules.score(X[test][:, mask], y[test]),
        }
        rows.append({"sampling": sampling, "condition": condition, "method": name, "seed": seed, **figures})
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help=f"holds {', '.join(IMAGES)}, in any image format")
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument("--jobs", type=int, default=-1)
    arguments = parser.parse_args()
    files = [next(arguments.folder.glob(f"{name}.*"), None) for name in IMAGES]
    if None in files:
        parser.error(f"{arguments.folder} has no image named {IMAGES[files.index(None)]}")
    runs = product(("patches", "pixels"), CONDITIONS, range(arguments.seeds))
    table = pd.DataFrame(
        row for rows in Parallel(arguments.jobs)(delayed(run)(files, *each) for each in runs) for row in rows
    )
    for (sampling, condition), part in table.groupby(["sampling", "condition"], sort=False):
        summary = part.drop(columns="seed").groupby("method", sort=False).mean(numeric_only=True)
        held_out = part.pivot(index="seed", columns="method", values="held-out %")
        gains = held_out.sub(held_out["all features"], axis=0)
        summary["gain"], summary["± 2 s.e."] = gains.mean(), 2 * gains.sem()
        print(f"\n{sampling}, {condition}, {arguments.seeds} seeds\n{summary.round(2).to_string()}")


if __name__ == "__main__":
    main()
