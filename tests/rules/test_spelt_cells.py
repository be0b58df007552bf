"""An export, in its real runtime, reads a cell as `predict` does or raises an error."""

import csv
import sqlite3

import duckdb
import numpy as np
import pandas as pd
import psycopg
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument

from tests.rules.test_runtimes import check, run  # noqa: F401
from texture_gafs import InputError, RipperClassifier, workflows

pytestmark = pytest.mark.filterwarnings("ignore::texture_gafs.errors.DataNote")
REFUSALS = (ValueError, sqlite3.Error, duckdb.Error, psycopg.Error, Fail, InvalidArgument)
SWAPPED = str.maketrans(",.", ".,")
NUMBERS = {
    "plain": lambda number: f"{number / 1000:.3f}",
    "exponent": "{:.4E}".format,
    "padded": " {:+.2f}\u00a0".format,
    "dollar": lambda number: f"{'-' if number < 0 else ''}${abs(number):,.2f}",
    "euro": lambda number: f"{number:,.2f} €".translate(SWAPPED),
    "percent": lambda number: f"{number / 50:.1f}%",
    "thousands": "{:,.0f}".format,
    "thousands with a point": lambda number: f"{number:,.0f}".translate(SWAPPED),
    "decimal comma": lambda number: f"{number / 1000:.3f}".translate(SWAPPED),
    "spaces": lambda number: f"{number:,.1f}".replace(",", "\u202f"),
    "swiss": lambda number: f"{number:,.1f}".replace(",", "'"),
    "accounts": lambda number: f"({-number:,.2f})" if number < 0 else f"{number:,.2f}",
    "minus sign": lambda number: f"{number:.2f}".replace("-", "\u2212"),
}
SPELLINGS = [
    ["zinc", "Zinc", "ZINC", " zinc "],
    ["mild steel", "mild\u00a0steel", "Mild Steel"],
    ["ölig", "Ölig", "o\u0308lig", "\u200bölig"],
    ["3", " 3"],
]
MISSING = ["", "NA", "n/a", "?", "#N/A", "-"]


def write(path, way, seed, header=("x", "kind", "z", "y")):
    rng = np.random.default_rng(seed)
    numbers, kinds = rng.uniform(-3000, 5000, 300), rng.integers(4, size=300)
    is_swapped = way in ("euro", "thousands with a point", "decimal comma")
    with path.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.writer(stream)
        writer.writerow(header)
        for number, kind in zip(numbers, kinds, strict=True):
            cell = rng.choice(MISSING) if rng.random() < 0.05 else NUMBERS[way](number)
            label = "high" if number + 1500 * (kind % 2) > 1200 or number < -2000 else "low"
            writer.writerow([cell, rng.choice(SPELLINGS[kind]), f"0{',' if is_swapped else '.'}5", label])
    return path


@pytest.mark.parametrize("way", NUMBERS)
def test_an_export_agrees_on_every_spelling_that_it_was_fitted_on(run, way, tmp_path):  # noqa: F811
    model = workflows.fit(workflows.load(write(tmp_path / "old.csv", way, 0), repeats=1), "all")
    assert model.ruleset.features_used == ["x", "kind"] and model.estimate.accuracy > 0.85
    check(run, model, write(tmp_path / "new.csv", way, 1))


@pytest.mark.parametrize("fitted_on", ["plain", "thousands", "decimal comma"])
def test_an_export_agrees_or_raises_on_every_other_spelling(run, fitted_on, tmp_path):  # noqa: F811
    model = workflows.fit(workflows.load(write(tmp_path / "old.csv", fitted_on, 0), repeats=1), "all")
    n_agreed = 0
    # Where every cell is a number under either decimal mark, only the rest of the file shows that it has changed.
    undecidable = ["plain", "thousands"] if fitted_on == "decimal comma" else ["thousands with a point"]
    for seed, way in enumerate(way for way in NUMBERS if way not in undecidable):
        path = write(tmp_path / "new.csv", way, seed)
        try:
            run(model, path)
        except REFUSALS:
            continue
        check(run, model, path)
        n_agreed += 1
    assert n_agreed


def test_an_export_finds_a_column_with_spaces_in_its_header(run, tmp_path):  # noqa: F811
    path = write(tmp_path / "t.csv", "plain", 0, header=("the  x", "kind\u00a0of", "z", "y"))
    check(run, workflows.fit(workflows.load(path, repeats=1), "all"), path)


def test_long_class_names_give_different_columns(run, parts, tmp_path):  # noqa: F811
    parts.assign(verdict="ä" * 40 + parts.verdict).to_csv(tmp_path / "t.csv", index=False)
    model = workflows.fit(workflows.load(tmp_path / "t.csv", repeats=1), "all")
    found = run(model, tmp_path / "t.csv")
    assert found.columns.is_unique and found.filter(like="probability_").shape[1] == 2
    assert found.prediction.tolist() == model.predict(parts).prediction.tolist()


def test_ripper_answers_alike_in_single_and_double_precision():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.integers(30, size=400) / 10})
    ripper = RipperClassifier().fit(X.astype(np.float32), X.x + rng.normal(0, 0.2, 400) > 2)
    assert ripper.predict(X).tolist() == ripper.predict(X.astype(np.float32)).tolist()


def test_a_table_with_both_decimal_marks_is_read_but_not_exported(parts, tmp_path):
    commas = parts.heat.astype(str).str.replace(".", ",")
    parts.assign(heat=commas, noise=parts.noise + 1, verdict=parts.heat / 10 + parts.noise > 5).to_csv(
        tmp_path / "t.csv", index=False
    )
    model = workflows.fit(workflows.load(tmp_path / "t.csv", repeats=1), "all")
    assert model.estimate.accuracy > 0.9
    for form in ("sql", "python"):
        with pytest.raises(InputError, match="with another decimal mark"):
            model.export(form)


@pytest.mark.parametrize("form", ["{:.2f}", "{:.6f}"])
def test_a_category_that_is_padded_with_zeros_is_the_same_number(tmp_path, run, form):  # noqa: F811
    codes = np.tile([0, 1, 2, 2.5, 10, 20], 30)
    rows = pd.DataFrame({"grade": [f"{code:g}" for code in codes], "y": np.where(np.isin(codes, (0, 2, 20)), "a", "b")})
    model = workflows.fit(workflows.load(rows, nominal="grade", shuffle=True, repeats=1))
    path = tmp_path / "padded.csv"
    rows.assign(grade=list(map(form.format, codes))).to_csv(path, index=False)
    assert workflows.predict(model, path).prediction.tolist() == rows.y.tolist()
    check(run, model, path)
    with duckdb.connect() as database:
        database.execute(
            "CREATE TABLE data AS SELECT CAST(grade AS DECIMAL(9, 2)) AS grade FROM read_csv(?)", [str(path)]
        )
        assert database.execute(model.export("sql")).df().prediction.tolist() == rows.y.tolist()
