from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tests.rules import runtimes
from tests.rules.tables import messy_table
from tests.rules.test_printed import table
from texture_gafs import workflows


@pytest.fixture(scope="module", params=["sqlite", "duckdb", "postgres", "python", "onnx"])
def run(request):
    if request.param != "postgres":
        yield getattr(runtimes, f"in_{request.param}")
        return
    if runtimes.POSTGRES is None:
        pytest.skip("PostgreSQL is not installed")
    with runtimes.postgres_server() as server:
        yield partial(runtimes.in_postgres, server=server)


def check(run, model, path):
    expected, found = workflows.predict(model, path, probabilities=not model.ruleset.is_regression), run(model, path)
    if model.ruleset.is_regression:
        assert_allclose(found.prediction.astype(float), expected.prediction, rtol=1e-12)
    else:
        assert found.prediction.tolist() == expected.prediction.tolist()
        shares = expected.filter(like="probability_")
        assert_allclose(found[list(shares)].astype(float), shares, atol=1e-9)


def saved(seed, path, is_numeric):
    X, y = messy_table(seed, 300)
    X.columns = ['size "cm"', "select", "it's", "größe"]
    y = np.unique(y, return_inverse=True)[1] + X["select"].fillna(0) * 1e7 if is_numeric else y
    X.assign(y=y).to_csv(path, index=False)
    return path


@pytest.mark.filterwarnings("ignore::texture_gafs.errors.DataNote")
@pytest.mark.parametrize(
    "settings", [{}, {"crisp": True}, {"classifier": "aq15"}, {"cost": {"O'Neil": 4}}, {"metric": "r2"}], ids=str
)
def test_an_export_agrees_on_awkward_cells(run, settings, tmp_path):
    old, new = (saved(seed, tmp_path / f"{seed}.csv", "metric" in settings) for seed in (0, 1))
    model, rows = workflows.fit(workflows.load(old, repeats=1), "all", **settings), pd.read_csv(new, dtype=str)
    rows.loc[:9, "select"], rows.loc[10:19, "it's"], rows.loc[20:29, "it's"] = "NaN", " red ", "never seen"
    rows.to_csv(new, index=False)
    check(run, model, new)


@pytest.mark.filterwarnings("ignore::texture_gafs.errors.DataNote")
@pytest.mark.parametrize(
    "options",
    [{"loss": "squared_error"}, {"loss": "poisson"}, {"loss": "gamma"}, {"task": "ordinal"}, {"event": "died"}],
    ids=str,
)
def test_an_export_agrees_for_each_kind_of_target(run, options, tmp_path):
    X, score = table(0)
    rows = X.assign(died=np.arange(400) % 4 > 0) if "event" in options else X
    rows.assign(y=np.exp(score / 5).round() + 1).to_csv(tmp_path / "old.csv", index=False)
    table(1)[0].to_csv(tmp_path / "new.csv", index=False)
    model = workflows.fit(workflows.load(tmp_path / "old.csv", target="y", repeats=1, **options), "all")
    check(run, model, tmp_path / "new.csv")


@pytest.fixture(scope="module", params=["titanic", "telco", "soybean", "wine-quality"])
def real_model(request, real_data, tmp_path_factory):
    (path,) = real_data.glob(f"tables*/{request.param}.*")
    if request.param == "soybean":
        sample, path = workflows.load(path), tmp_path_factory.mktemp("soybean") / "soybean.csv"
        sample.X.assign(disease=sample.y).to_csv(path, index=False)
    options = {"titanic": {"target": "Survived"}, "wine-quality": {"task": "regression"}}.get(request.param, {})
    return workflows.fit(workflows.load(path, repeats=1, **options), "all"), path


def test_an_export_agrees_on_every_row_of_a_published_table(run, real_model):
    check(run, *real_model)
