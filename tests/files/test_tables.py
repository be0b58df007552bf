import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from tests.rules.test_exports import by_python, by_sql
from texture_gafs import InputError, workflows
from texture_gafs.data.files import limits
from texture_gafs.data.tables.csv_output import to_csv
from texture_gafs.io import read_table

CLEAN = "größe,metal,class\n1.5,tin,007\n-2.25,zinc,NA\n,tin,007\n1234.5,,NA\n"
EXPECTED = pd.DataFrame(
    {"größe": [1.5, -2.25, np.nan, 1234.5], "metal": pd.Series(["tin", "zinc", "tin", None], dtype=object)}
)
SAVED = {
    "clean": CLEAN.encode(),
    "excel": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "quoted after spaces": CLEAN.replace(",tin", ', "tin"').encode(),
    "units": CLEAN.replace("class\n", "class\n[mm],,\n").encode(),
    "ragged": CLEAN.replace("007\n", "007,,\n", 1).encode(),
    "non-breaking space": CLEAN.replace("tin", "tin\u00a0", 1).encode(),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "german": CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234").encode(),
    "declared": b"sep=|\n" + CLEAN.replace(",", "|").encode(),
    "titled": b"Parts, March,\n,,\n" + CLEAN.encode(),
    "empty rows and columns": CLEAN.replace("\n", ",,\n\n,,,,\n").encode(),
    "padded": CLEAN.replace(",", " , ").encode(),
    "formatted": CLEAN.replace("1234.5", '"$1,234.50"').replace("-2.25", "−2.25").replace("\n,", "\nN/A,").encode(),
    "joined files": CLEAN.replace("\n,tin", "\ngröße,metal,class\n,tin").encode(),
}


def check(path):
    sample = workflows.load(path)
    assert_frame_equal(sample.X, EXPECTED)
    assert sample.y.tolist() == ["007", "NA", "007", "NA"]


def loaded(tmp_path, table, **options):
    (tmp_path / "t.csv").write_text(table if isinstance(table, str) else table.to_csv(index=False))
    return workflows.load(tmp_path / "t.csv", **options)


@pytest.mark.parametrize("form", SAVED)
def test_text_as_people_save_it(tmp_path, form):
    (tmp_path / "t.CSV").write_bytes(SAVED[form])
    check(tmp_path / "t.CSV")


def test_xlsx_parquet_and_arff(tmp_path):
    table = EXPECTED.assign(label=["007", "NA", "007", "NA"])
    table.to_excel(tmp_path / "t.xlsx", index=False, startrow=2, startcol=1)
    table.to_parquet(tmp_path / "t.parquet")
    header = "% note\n@relation r\n@attribute größe real\n@attribute metal {tin,zinc}\n@attribute c {007,NA}\n@data\n"
    (tmp_path / "t.arff").write_text(header + "1.5,tin,007\n-2.25,zinc,NA\n?,tin,007\n1234.5,?,NA\n")
    for suffix in ("xlsx", "parquet", "arff"):
        check(tmp_path / f"t.{suffix}")


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=9), st.sampled_from(".,"))
def test_numbers_are_read_to_the_last_digit(tmp_path_factory, numbers, decimal):
    path = tmp_path_factory.mktemp("numbers") / "t.csv"
    pd.DataFrame({"x": [0.5, *numbers], "y": "a"}).to_csv(path, sep=";", decimal=decimal, index=False)
    assert read_table(path).typed("x").tolist() == [0.5, *numbers]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("a,b,a\n1,2,x\n", "2 columns named 'a'"),
        ("a,b,c\n1,2,x\n1,2,x\n1,2,x\n1,2,x\n1,y\n", "line 6 has 2 cells"),
        ("a,b\n1.5,x\n2.5,y\n3.5,x\noops,y\n", "line 5, column 'a': 'oops'"),
        ("a;b\n1,234;x\n2,345;y\n", "line 2, column 'a'.*--decimal"),
        ("a,b\n" + "".join(f"{n}.5 mm,{n % 2}\n" for n in range(30)), "'0.5 mm'.*unit"),
        ("a,b\n1,x\n2,x\n", "only one class, 'x'"),
        ("1.5,2,x\n2.5,3,y\n3.5,1,x\n1.5,0,y\n", "no header"),
        ("a,b\n" + "".join(f"{n % 3},note {n}\n" for n in range(30)), "does not hold classes.*--target"),
    ],
)
def test_a_bad_or_ambiguous_table_names_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=f"t.csv.*{message}"):
        loaded(tmp_path, text)


@pytest.mark.parametrize("what", ["rows", "columns", "cells", "classes"])
def test_limits(tmp_path, parts, monkeypatch, what):
    monkeypatch.setitem(limits.LIMITS, what, 1)
    with pytest.raises(InputError, match=f"limit of 1 {what}"):
        loaded(tmp_path, parts)


def test_options_find_columns_whatever_their_case(tmp_path, parts):
    dataset = loaded(
        tmp_path,
        parts.assign(code=np.arange(200) % 3, lot=np.arange(200) // 25),
        target="VERDICT",
        drop=["noise,Heat"],
        nominal=["code"],
        groups="lot",
    )
    assert (set(dataset.X.metal), set(dataset.X.code)) == ({"gold", "iron", "tin", "zinc"}, set("012"))
    assert list(dataset.X) == ["metal", "code"]
    assert all(set(train // 25).isdisjoint(test // 25) for train, test in dataset.splits)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("n", np.arange(200)),
        ("", np.arange(200)),
        ("shuffled", np.arange(200) * 7 % 200),
        ("ticket", 5000 + np.arange(200) ** 2),
        ("PatientID", np.arange(200) * 7919 % 10007),
        ("who", [f"P-{n}" for n in range(200)]),
    ],
)
def test_an_identifier_never_becomes_a_rule(tmp_path, parts, name, values):
    table = parts.sort_values("verdict")
    table.insert(0, name, values)
    dataset = loaded(tmp_path, table)
    assert list(dataset.X) == ["heat", "metal", "noise"]
    assert "only to identify rows" in dataset.notes[0]
    assert loaded(tmp_path, table, use=[name or "Unnamed 1"]).X.shape[1] == 4


def test_measurements_are_not_taken_for_identifiers(tmp_path, parts):
    table = parts.sort_values("noise").assign(
        pay=np.random.default_rng(0).integers(10**6, size=200), valid=np.arange(200) % 50
    )
    assert loaded(tmp_path, table, target="verdict").notes == []


def test_a_name_that_gives_the_class_away_becomes_the_group(tmp_path, parts):
    table = parts.assign(batch=parts.verdict + (parts.index % 15).astype(str))
    sample = loaded(tmp_path, table, target="verdict")
    assert "batch" not in sample.X
    assert all(set(table.batch[train]).isdisjoint(table.batch[test]) for train, test in sample.splits)


def test_letter_case_splits_no_word_but_keeps_short_codes_apart(tmp_path):
    dataset = loaded(tmp_path, "metal,gene,c\ntin,Aa,yes\nTIN,aa,yes\ntin,AA,Yes\nzinc,Aa,no\nzinc,aa,no\n")
    assert dataset.X.nunique().to_dict() == {"metal": 2, "gene": 3}
    assert dataset.y.tolist() == ["yes", "yes", "yes", "no", "no"]
    assert dataset.notes == ["Labels that differ only in spelling are one class: 'Yes' as 'yes'."]


def test_a_sorted_measurement_and_a_telling_category_are_kept(tmp_path, parts):
    prices = np.sort(np.random.default_rng(0).choice(10**5, 200, replace=False))
    dataset = loaded(
        tmp_path, parts.assign(price=prices, defect=parts.verdict + (parts.index % 6).astype(str)), target="verdict"
    )
    assert list(dataset.X)[-2:] == ["price", "defect"]
    assert dataset.notes[0].startswith("defect alone gives the class")


def test_copied_rows_stay_on_one_side_but_natural_repeats_are_split(tmp_path, parts):
    tripled = pd.concat([parts] * 3).assign(lot=np.arange(600) % 200 // 2)
    for options in ({"drop": ["lot"]}, {"groups": "lot"}):
        splits = loaded(tmp_path, tripled, **options).splits
        unit = 2 if "groups" in options else 1
        assert all(set(train % 200 // unit).isdisjoint(test % 200 // unit) for train, test in splits)
    assert loaded(tmp_path, parts[["metal", "verdict"]]).groups is None


def test_the_exports_know_every_spelling_of_the_training_file(tmp_path, parts):
    table = parts.assign(metal=parts.metal.where(parts.index % 3 > 0, parts.metal.str.title()))
    model = workflows.fit(loaded(tmp_path, table, repeats=1), "all")
    assert by_sql(model.ruleset, table) == model.predict(table).prediction.tolist() == table.verdict.tolist()


def test_percentages_are_shares_padded_numbers_are_codes_and_dates_are_left_out(tmp_path):
    dataset = loaded(
        tmp_path, "rate;zip;day;c\n7%;01234;1.2.2024;a\n12,5 %;99999;1.2.2024;b\n0,5;01234;3.2.2024;a\n;;;b\n"
    )
    assert dataset.X.rate.tolist()[:3] == [0.07, 0.125, 0.5]
    assert dataset.X.zip.tolist()[:3] == ["01234", "99999", "01234"]
    assert dataset.notes[0].startswith("Dates are not used in rules: day.")


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_the_exports_take_booleans_as_booleans(tmp_path, parts, suffix):
    table = parts.assign(metal=parts.metal.isin(["tin", "zinc"]))
    {"csv": table.to_csv, "xlsx": table.to_excel, "parquet": table.to_parquet}[suffix](
        tmp_path / f"t.{suffix}", index=False
    )
    ruleset = workflows.fit(workflows.load(tmp_path / f"t.{suffix}", repeats=1), "all").ruleset
    assert by_sql(ruleset, table) == by_python(ruleset, table.to_dict("records")) == table.verdict.tolist()


def test_rows_with_no_label_are_left_out_aloud(tmp_path):
    dataset = loaded(tmp_path, CLEAN + "Total,,\n")
    assert_frame_equal(dataset.X, EXPECTED)
    assert dataset.notes == ["Left out, as they have no class: line 6."]


def test_csv_output_keeps_text_from_running_as_a_formula():
    written = to_csv(pd.DataFrame({"=name": ["=1+1", "@x", "-1", "+a", "a=b"], "n": -1.5}))
    assert [line.split(",")[0] for line in written.splitlines()] == ["'=name", "'=1+1", "'@x", "-1", "'+a", "a=b"]
