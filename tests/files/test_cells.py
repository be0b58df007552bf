"""Cells mean the same in every format and in training and prediction alike."""

import re
import tracemalloc
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlwt

from texture_gafs import InputError, workflows
from texture_gafs.data.files import limits
from texture_gafs.io import read_table


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(text, name="t.csv", encoding="utf-8"):
    Path(name).write_text(text if isinstance(text, str) else text.to_csv(index=False), encoding)
    return name


def fitted(name, **options):
    return workflows.fit(workflows.load(name, repeats=1, **options), "all")


def workbook(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save("t.xlsx")
    return "t.xlsx"


@pytest.mark.parametrize("share", [0.02, 0.45, 0.9])
@pytest.mark.parametrize("word", ["<1.8", "inf", "n.d.", "missing"])
def test_measurements_never_become_categories(parts, share, word):
    table = read_table(saved(parts.assign(heat=parts.heat.astype(object).mask(parts.index < 200 * share, word))))
    if word == "missing":
        assert table.typed("heat").isna().mean() == share
    else:
        with pytest.raises(InputError, match=f"line 2, column 'heat': '{word}' is not a finite number"):
            table.typed("heat")


def test_codes_among_numbers_are_categories_aloud():
    tickets = [f"{['PC', 'A/5', 'SC'][n % 3]} {n}" if n % 4 == 0 else 1000 + 7 * n for n in range(100)]
    table = read_table(saved(pd.DataFrame({"ticket": tickets, "y": 0})))
    assert table.typed("ticket").tolist() == list(map(str, tickets)) and "as categories" in table.notes[0]


def test_na_in_text_is_missing_unless_training_saw_it_as_a_category(parts):
    model, gaps = fitted(saved(parts)), parts.assign(metal=parts.metal.mask(parts.index % 2 == 0))
    empty, spelt = (saved(gaps.to_csv(index=False, na_rep=mark), f"{mark}.1.csv") for mark in ("", "NA"))
    assert workflows.predict(model, spelt).equals(workflows.predict(model, empty))

    regions = parts.assign(metal=parts.metal.replace({"tin": "NA", "zinc": "EU", "iron": "SA", "gold": "APAC"}))
    regions.loc[0, "noise"] = np.nan
    name = saved(regions.to_csv(index=False, na_rep="NA"))
    assert "NA" in fitted(name).ruleset.categories["metal"]
    assert workflows.predict(fitted(name), name).prediction.tolist() == parts.verdict.tolist()


def test_a_training_file_from_r_equals_one_with_empty_cells(parts):
    gaps = parts.mask((np.arange(200) % 9 == 0)[:, None] & [True, True, False, False])
    empty, spelt = (workflows.load(saved(gaps.to_csv(index=False, na_rep=mark))) for mark in ("", "NA"))
    assert spelt.X.equals(empty.X) and spelt.featurizer.missing == ("NA",)


@pytest.mark.parametrize(
    ("labels", "classes"),
    [("0 1 0 1 0.0 1.0", ["0", "1"]), ("007 7 007 7 007 7", ["007", "7"]), ("y n y n y n", ["n", "y"])],
)
def test_labels(labels, classes):
    rows = "".join(f"{n / 3},{label}\n" for n, label in enumerate(labels.split()))
    assert sorted(set(workflows.load(saved("x,y\n" + rows)).y)) == classes


@pytest.mark.parametrize("encoding", ["cp1251", "cp1252"])
def test_other_encodings_are_refused_until_named(encoding):
    label = {"cp1251": "брак", "cp1252": "grün"}[encoding]
    name = saved(f"x,y\n1,{label}\n", encoding=encoding)
    with pytest.raises(InputError, match=r"t.csv is not UTF-8 text: see line 2.*--encoding"):
        read_table(name)
    assert read_table(name, encoding=encoding).text("y").tolist() == [label]
    with pytest.raises(InputError, match="not a text encoding"):
        read_table(name, encoding="hex")


def test_a_model_remembers_its_decimal_mark():
    rows = "".join(f"{n // 10}.{n % 10}00;3,5;{n > 19}\n" for n in [*range(10, 40)] * 2)
    model = fitted(saved("load;width;broke\n" + rows))
    assert workflows.predict(model, saved("load;width\n2.500;3\n")).prediction[0] == "True"
    with pytest.raises(InputError, match=r"point in 2.500.*--decimal"):
        workflows.predict(model, saved("load,width\n2.500,3\n"))
    with pytest.raises(InputError, match=r"point in 2.500.*--decimal"):
        read_table(saved("load;width\n2.500;3\n")).typed("load")


def test_typed_numbers_are_never_parsed_again():
    table = read_table(workbook([["a", "b", "c"], [2.125, "1,5", 2.125], [1.375, "2,5", "3,5"]]))
    assert [table.typed(name).tolist() for name in "abc"] == [[2.125, 1.375], [1.5, 2.5], [2.125, 3.5]]
    frame = pd.DataFrame({"a": [Decimal("2.125"), None], "b": ["1,5", "2,5"]}, pd.MultiIndex.from_tuples(["ax", "by"]))
    frame.to_parquet("t.parquet")
    table = read_table("t.parquet")
    assert (table.names, table.typed("a").iloc[0]) == (["a", "b"], 2.125)


def test_xls_and_ods(parts):
    parts.to_excel("t.ods", index=False)
    sheet = (book := xlwt.Workbook()).add_sheet("parts")
    for (row, column), value in np.ndenumerate(np.vstack([parts.columns, parts])):
        sheet.write(row, column, value)
    book.save("t.xls")
    expected = workflows.load(saved(parts)).X
    assert workflows.load("t.ods").X.equals(expected) and workflows.load("t.xls").X.equals(expected)


def test_formulas_without_values_are_refused():
    with pytest.raises(InputError, match="cell B2: its formula has no saved value"):
        read_table(workbook([["a", "b"], [1, "=A2*2"], [2, "=A3*2"]]))


def test_a_model_without_rules_is_not_saved(cli):
    ran = cli("fit", saved("a,y\n" + "1,x\n1,z\n" * 10), "-o", "m.json")
    assert ran.code == 1 and "No rule could be learnt" in ran.err and not Path("m.json").exists()


def test_arff_as_weka_reads_it():
    header = '@RELATION r\n@attribute day date "yyyy-MM-dd"\n@attribute\tspeed integer\n'
    header += "@attribute 'n legs' integer [0,9] % few\n@attribute y {a,'b, 5%'}\n@data\n"
    rows = "2020-01-01,1.25,0,a % row\n'2020-01-02'\t? 3 'b, 5%', {2}\n\n{0 2020-01-03, 2 4}\n"
    table = read_table(saved(header + rows, "t.arff"))
    assert {name: table.typed(name).fillna(-1).tolist() for name in table.names} == {
        "day": ["2020-01-01", "2020-01-02", "2020-01-03"],
        "speed": [1.25, -1, 0],
        "n legs": [0, 3, 4],
        "y": ["a", "b, 5%", "a"],
    }


def test_oranges_types_and_roles():
    header = "y\tu\tcode\tnote\ndiscrete\tcontinuous\td\tstring\nclass\t\t\tmeta\n"
    sample = workflows.load(saved(header + "a\t1\t1\tx\nb\t2\t2\tx\n" * 3, "t.tab"))
    assert (sample.X.to_numpy().tolist()[:2], set(sample.y)) == ([[1.0, "1"], [2.0, "2"]], {"a", "b"})


def test_lines_are_counted_through_quoted_breaks_and_blank_rows():
    table = read_table(saved('a,b\n1,"two\nlines"\n\n# note\n2,x\n , \n3,y\n'))
    assert table.text("b").to_dict() == {2: "two\nlines", 6: "x", 8: "y"}
    with pytest.raises(InputError, match="line 2: a quotation mark is not closed"):
        read_table(saved('a,b\n1,"open\n' + "2,x\n" * 9))


def test_predict_reads_only_what_it_needs_and_copies_any_column(parts):
    model = fitted(saved(parts), drop=["noise"])
    new = saved("self,heat,metal,noise,noise\nA,60,tin,oops,1.5\n")
    assert workflows.predict(model, new, copy=["self"])[["self", "prediction"]].to_numpy().tolist() == [["A", "scrap"]]


@pytest.mark.parametrize("header", ["a,b\n", "@relation r\n@attribute a real\n@attribute b real\n@data\n"])
def test_a_table_past_the_limit_is_refused_before_it_is_held(monkeypatch, header):
    name = saved(header + "1.2345678,2.3456789\n" * 2_000_000, "t.arff" if "@" in header else "t.csv")
    monkeypatch.setitem(limits.LIMITS, "cells", 3_000_000)
    tracemalloc.start()
    with pytest.raises(InputError, match="limit of 3,000,000 cells"):
        read_table(name)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < Path(name).stat().st_size / 3


@pytest.mark.parametrize(
    "late",
    [
        "",
        "\n",
        "1;2;x;3\n",
        "a;b;c;d\n",
        "n/a;1.234;x;4\n",
        "inf;1;x;1\n",
        ";;;\n",
        "1;2\n",
        "0x1F;1;x;1\n",
        "1;01234;x;1\n",
    ],
)
@pytest.mark.parametrize("mark", ".,")
def test_a_late_row_of_a_long_file_is_read_as_in_a_short_one(mark, late):
    rows = "".join(f"{n}{mark}25;{n % 7 or 'NA'};{'tin' * (n % 2)};{n:03}\n" for n in range(300))

    def read(n_copies):
        try:
            table = read_table(saved("Parts\na;b;c;d\n" + rows * n_copies + late + "5;6;zinc;7"))
            return repr([(table.typed(each).tolist()[-9:], table.text(each).tolist()[-9:]) for each in table.names])
        except InputError as error:
            return re.sub(r"line \d+", "", str(error), flags=re.IGNORECASE)

    assert read(500) == read(1)
