"""Tables as R, spreadsheets and old archives write them."""

import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars
import pytest
from scipy import sparse

from tests.files.test_cells import fitted, saved, workbook
from texture_gafs import InputError, Model, SubsetSelector, workflows
from texture_gafs.io import read_table

pytestmark = pytest.mark.usefixtures("cli")


def test_na_is_no_label_unless_it_is_a_region_or_one_of_two(parts):
    def classes(*names):
        return workflows.load(saved(parts.assign(verdict=np.resize(names, len(parts))))).classes

    assert classes("good", "scrap", "NA") == ["good", "scrap"]
    assert classes("YES", "NO", "NA") == ["NO", "YES"]
    assert classes("EU", "APAC", "NA") == ["APAC", "EU", "NA"]
    assert classes("Europe", "Asia", "NA") == ["Asia", "Europe", "NA"]
    assert classes("null", "alternative") == ["alternative", "null"]


def test_na_labels_are_left_out_of_an_evaluation(parts):
    model = fitted(saved(parts))
    with pytest.warns(match="Left out"):
        estimate = workflows.evaluate(
            model, saved(parts.assign(verdict=parts.verdict.mask(parts.index < 50, "NA")))
        ).estimate
    assert np.sum(estimate.confusion) == 150


def test_a_file_with_no_header_is_refused_or_read_without(cli, parts):
    parts.to_csv("t.csv", index=False, header=False)
    assert "--no-header" in cli("fit", "t.csv", "-o", "m.json").err
    assert "200 rows" in cli("fit", "t.csv", "--no-header", "--target", "4", "--method", "all", "-o", "m.json").err
    assert (
        workflows.predict(Model.load("m.json"), "t.csv").prediction.tolist()
        == fitted(saved(parts, "h.csv")).predict(parts).prediction.tolist()
    )


def test_runs_of_spaces_divide_columns():
    table = read_table(
        saved('mpg   power  name\n 18.0   130.0\t"chevrolet malibu"\n  9.5   ?      "ford f250"\n', "t.data")
    )
    assert table.typed("name").tolist() == ["chevrolet malibu", "ford f250"]
    assert table.typed("mpg").tolist() == [18, 9.5] and np.isnan(table.typed("power").iloc[1])


def test_formulas_that_were_saved_as_zero_are_refused():
    workbook([["a", "b"], [1, "=A2*2"], [2, "=A3*2"]])
    with zipfile.ZipFile("t.xlsx") as old, zipfile.ZipFile("zeros.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(
                name,
                old.read(name)
                .replace(b"<v></v>", b"<v>0</v>")
                .replace(b"<v/>", b"<v>0</v>")
                .replace(b"<v />", b"<v>0</v>"),
            )
    with pytest.raises(InputError, match="cell B2: its formula has no saved value"):
        read_table("zeros.xlsx")


def test_merged_cells_share_their_value_and_a_far_styled_cell_is_no_row():
    book = openpyxl.load_workbook(workbook([["batch", "x"], ["a", 1], [None, 2], ["b", 3]]))
    book.active.merge_cells("A2:A3")
    book.active["XFD900000"].font = openpyxl.styles.Font(bold=True)
    book.save("t.xlsx")
    assert read_table("t.xlsx").typed("batch").tolist() == ["a", "a", "b"]


def test_an_open_quote_is_refused_and_a_header_may_start_with_a_hash():
    with pytest.raises(InputError, match=r"t\.csv.*quot"):
        read_table(saved('x,y\n1,a\n2,"b\n3,c\n4,d\n'))
    assert read_table(saved("# of parts,y\n1,a\n2,b\n")).names == ["# of parts", "y"]


def test_a_currency_sign_within_a_number_is_refused():
    with pytest.raises(InputError, match="12€50"):
        read_table(saved("x,y\n" + "".join(f"{n}.5,a\n" for n in range(30)) + "12€50,b\n")).typed("x")


def test_parquet_keeps_binary_strings_and_ordered_categories(parts):
    order = ["zinc", "tin", "iron", "gold"]
    parts.assign(
        metal=pd.Categorical(parts.metal, order, ordered=True), verdict=parts.verdict.str.encode("utf-8")
    ).to_parquet("t.parquet")
    dataset = workflows.load("t.parquet")
    assert dataset.classes == ["good", "scrap"] and list(dataset.X.metal.cat.categories) == order
    assert "metal <= tin" in map(str, fitted("t.parquet").ruleset.conditions)


def test_arff_weights_count_in_the_rules_and_in_the_estimate():
    rows = ["1,a,{9}", "1,b", "1,b", "2,b,{9}", "2,a", "2,a"] * 20
    model = fitted(
        saved("@relation r\n@attribute x numeric\n@attribute y {a,b}\n@data\n" + "\n".join(rows), "t.arff"),
        shuffle=True,
    )
    assert model.predict(pd.DataFrame({"x": [1, 2]})).prediction.tolist() == ["a", "b"]
    assert workflows.evaluate(model, "t.arff").estimate.accuracy == pytest.approx(9 / 11)
    assert model.estimate.accuracy == pytest.approx(9 / 11, abs=0.1)


def test_a_model_reads_the_frame_that_it_was_fitted_on(parts):
    table = parts.set_axis([" heat ", "the  metal", "noise\u00a0", "verdict"], axis=1)
    assert (fitted(saved(table)).predict(pd.read_csv("t.csv")).prediction == parts.verdict).mean() > 0.97


def test_free_text_is_left_out_with_a_note(parts):
    messages = [f"please call me back about order {n % 150}" for n in range(200)]
    dataset = workflows.load(parts.assign(message=messages), target="verdict")
    assert "message" not in dataset.X and "Free text" in " ".join(dataset.notes)
    with pytest.raises(InputError, match="Free text"):
        workflows.load(pd.DataFrame({"message": messages, "verdict": parts.verdict}))


def test_a_polars_frame_and_a_sparse_matrix_are_read(parts):
    assert workflows.load(polars.from_pandas(parts)).X.equals(workflows.load(parts).X)
    X = pd.get_dummies(parts.drop(columns="verdict")).to_numpy(float)
    dense, thin = (
        SubsetSelector(max_evaluations=20, random_state=0).fit(each, parts.verdict) for each in (X, sparse.csr_array(X))
    )
    assert thin.predict(sparse.csr_array(X)).tolist() == dense.predict(X).tolist()


def test_deeply_nested_json_is_refused(cli):
    Path("m.json").write_text('{"format": 3, "ruleset": ' + "[" * 900 + "]" * 900 + "}")
    ran = cli("show", "m.json")
    assert ran.code == 1 and "damaged" in ran.err


def test_an_escape_in_a_class_name_is_shown_as_text(cli, parts):
    saved(parts.replace({"scrap": "\x1b[2Jscrap"}))
    runs = [
        cli("fit", "t.csv", "--method", "all", "-o", "m.json", "--report", "r.html"),
        cli("predict", "m.json", "t.csv", "--probabilities"),
        cli("evaluate", "m.json", "t.csv"),
        cli("show", "m.json", "--format", "csv"),
    ]
    for text in [*(ran.out + ran.err for ran in runs), Path("r.html").read_text()]:
        assert "\x1b" not in text and r"\x1b[2Jscrap" in text
    drawn = Path(__file__).parents[1] / "stored" / "model-1-texture.json"
    Path("e.json").write_text(drawn.read_text().replace('"brick"', r'"\u001bbrick"'))
    np.save("a.npy", np.full((40, 40), 99, np.uint8))
    assert cli("map", "e.json", "a.npy", "-o", "a.svg").code == 0 and "\x1b" not in Path("a.svg").read_text()
