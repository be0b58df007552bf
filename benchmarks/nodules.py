"""Benign or malignant, on 994 lung nodules of LIDC-IDRI: python -m benchmarks.nodules FOLDER.

FOLDER is `data` of the repository PabloLION/ct-slicing. The peers use pyradiomics' features, and our splits by patient.
"""

import logging
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.measuring import arguments, print_table
from texture_gafs import workflows

N_SEEDS = 5


def manifest_of(folder: Path) -> pd.DataFrame:
    votes = pd.read_excel(folder / "MetadatabyNoduleMaxVoting.xlsx", engine="calamine")
    names = votes.patient_id + "_R_" + votes.nodule_id.astype(str) + ".nii.gz"
    files = {
        column: f"{folder.resolve()}/VOIs/{place}/" + names
        for column, place in [("image", "image"), ("mask", "nodule_mask")]
    }
    table = pd.DataFrame({**files, "patient": votes.patient_id, "diagnosis": votes.Diagnosis})
    return table[[Path(image).exists() for image in table.image]]


def pyradiomics_features(table: pd.DataFrame) -> pd.DataFrame:
    import SimpleITK
    from radiomics import featureextractor, setVerbosity

    setVerbosity(logging.ERROR)
    SimpleITK.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
    settings = {"resampledPixelSpacing": [1, 1, 1], "interpolator": "sitkLinear", "binWidth": 25}
    extractor = featureextractor.RadiomicsFeatureExtractor(**settings, additionalInfo=False)
    return pd.DataFrame(map(extractor.execute, table.image, table["mask"])).astype(float)


def lasso(X: pd.DataFrame, y: np.ndarray, patients: np.ndarray) -> GridSearchCV:
    model = make_pipeline(StandardScaler(), LogisticRegression(l1_ratio=1, solver="liblinear", random_state=0))
    penalties = {"logisticregression__C": np.geomspace(0.01, 3, 10)}
    return GridSearchCV(model, penalties, scoring="neg_log_loss", cv=GroupKFold(5)).fit(X, y, groups=patients)


def scores_of(seed: int, manifest: Path, X: pd.DataFrame, table: pd.DataFrame) -> dict[str, tuple[float, float]]:
    """The mean ROC AUC over the folds, as `fit` reports it, and the features of a model."""
    dataset = workflows.load(manifest, target="diagnosis", groups="patient", seed=seed)
    model = workflows.fit(dataset)
    y = (table.diagnosis == "Malign").to_numpy()
    by_lasso, by_forest = np.zeros((2, len(y)))
    sizes = []
    for train, test in dataset.splits:
        tuned = lasso(X.iloc[train], y[train], table.patient.to_numpy()[train])
        by_lasso[test] = tuned.predict_proba(X.iloc[test])[:, 1]
        sizes.append(np.count_nonzero(tuned.best_estimator_[-1].coef_))
        forest = RandomForestClassifier(random_state=0).fit(X.iloc[train], y[train])
        by_forest[test] = forest.predict_proba(X.iloc[test])[:, 1]

    def area(scores: np.ndarray) -> float:
        return np.mean([roc_auc_score(y[test], scores[test]) for _, test in dataset.splits])

    return {
        "ours": (model.estimate.metrics["roc_auc"][0], len(model.ruleset.features_used)),
        "pyradiomics and lasso": (area(by_lasso), np.mean(sizes)),
        "pyradiomics and a forest": (area(by_forest), X.shape[1]),
        "the volume alone": (area(X.original_shape_MeshVolume.to_numpy()), 1),
    }


def main() -> None:
    table = manifest_of(arguments(__doc__)[0])
    with tempfile.TemporaryDirectory() as folder:
        manifest = Path(folder) / "nodules.csv"
        table.to_csv(manifest, index=False)
        workflows.extract(table.image.iloc[0], masks=table["mask"].iloc[0])  # compiles
        started = time.perf_counter()
        workflows.extract(manifest)
        ours = time.perf_counter() - started
        X = pyradiomics_features(table)
        theirs = time.perf_counter() - started - ours
        print(f"From file to features: {ours:.1f} s, and pyradiomics {theirs:.1f} s ({theirs / ours:.1f} times ours).")
        runs = [scores_of(seed, manifest, X, table) for seed in range(N_SEEDS)]
    rows = []
    for name in runs[0]:
        areas, sizes = np.transpose([run[name] for run in runs])
        rows.append([name, f"{areas[0]:.3f}", f"{areas.min():.3f} to {areas.max():.3f}", f"{sizes.mean():.0f}"])
    print_table(["Model", "ROC AUC", f"Over {N_SEEDS} seeds", "Features"], rows)


if __name__ == "__main__":
    main()
