import re
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.rules.tables import messy_table
from texture_gafs import AQClassifier, InputError, RipperClassifier, RuleSet


def by_python(ruleset, rows):
    namespace = {}
    exec(ruleset.to_python(), namespace)
    return list(map(namespace["predict"], rows))


def by_sql(ruleset, X):
    with closing(sqlite3.connect(":memory:")) as database:
        X.to_sql("my table", database, index=False)
        return [row[-1] for row in database.execute(ruleset.to_sql("my table"))]


@pytest.mark.parametrize("learner", [AQClassifier(), AQClassifier("classic", min_coverage=4), RipperClassifier("irep")])
@settings(max_examples=8)
@given(seed=st.integers(0, 999))
def test_every_export_predicts_what_the_model_does(learner, seed):
    ruleset, (X, _) = learner.fit(*messy_table(seed)).ruleset_, messy_table(seed + 1)
    X.iloc[:10, 2] = "never seen"
    for row, condition in enumerate(each for rule in ruleset for each in rule.conditions if each.is_numeric):
        X.loc[row % len(X), condition.feature] = condition.threshold
    expected = learner.predict(X).tolist()
    assert by_python(ruleset, X.to_dict("records")) == expected
    assert by_python(ruleset, X.to_numpy().tolist()) == expected
    assert by_sql(ruleset, X) == expected
    assert RuleSet.from_json(ruleset.to_json()) == ruleset


def test_sql_holds_more_rules_than_sqlite_allows_in_one_union():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(3000, 3)), columns=list("abc"))
    model = AQClassifier("classic", maxstar=1).fit(X, rng.integers(2, size=3000))
    assert len(model.ruleset_) > 500
    assert by_sql(model.ruleset_, X[:50] + 0.1) == model.predict(X[:50] + 0.1).tolist()


def test_codes_that_a_file_gave_as_text_are_met_by_numbers():
    codes = pd.DataFrame({"code": np.arange(60) % 3})
    ruleset = AQClassifier().fit(codes.astype(str), codes.code == 1).ruleset_
    expected = (codes.code == 1).tolist()
    assert by_python(ruleset, codes.to_dict("records")) == by_sql(ruleset, codes) == expected
    assert ruleset.predict(codes.astype(float)).tolist() == expected


def test_the_frame_has_a_row_for_each_rule():
    ruleset = AQClassifier().fit(*messy_table(0)).ruleset_
    frame = ruleset.to_frame()
    assert len(frame) == len(ruleset) == int(re.findall(r"^ *(?:\d+-)?(\d+) ", str(ruleset), re.MULTILINE)[-1])
    assert (frame.precision == frame.t_weight / frame.coverage).all()


def test_a_function_name_cannot_carry_code():
    with pytest.raises(InputError, match="not a valid name"):
        AQClassifier().fit([[0], [1]], [0, 1]).ruleset_.to_python("f(): pass\ndef g")
