"""Weka's RIPPER, run through Java. It needs Debian's `weka`, or WEKA_JAR set to a weka.jar."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd


def _write(path: Path, X: pd.DataFrame, labels: np.ndarray, rows: np.ndarray) -> None:
    columns, header = {}, "@relation r\n"
    for position, (_, column) in enumerate([*X.items(), ("class", pd.Series(labels, dtype=object))]):
        kind, columns[position] = "numeric", column.to_numpy()
        if column.dtype == object:
            codes, found = pd.factorize(column, sort=True)
            names = [f"v{code}" for code in range(len(found))]
            kind, columns[position] = "{" + ",".join(names) + "}", np.array([*names, "?"])[codes]
        header += f"@attribute f{position} {kind}\n"
    path.write_text(header + "@data\n" + pd.DataFrame(columns).iloc[rows].to_csv(header=False, index=False, na_rep="?"))


def run_jrip(X: pd.DataFrame, labels: np.ndarray, train: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, int]:
    """The test rows' class probabilities, and the number of conditions."""
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "train.arff"), Path(folder, "test.arff")
        for path, rows in zip(files, (train, test), strict=True):
            _write(path, X, labels, rows)
        jar = os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar")
        command = ["java", "-cp", jar, "weka.classifiers.rules.JRip", "-t", files[0], "-T", files[1]]
        rules, predictions = (
            subprocess.run([*command, *more], capture_output=True, text=True, check=True).stdout
            for more in ([], ["-p", "0", "-distribution"])
        )
    lines = [line.split()[-1].replace("*", "") for line in predictions.splitlines() if re.match(r"\s*\d+\s+\d+:", line)]
    return np.array([line.split(",") for line in lines], float), len(re.findall(r"\(f\d+ [<>]?= ", rules))
