"""What the report says of a feature is true of the model's own predictions."""

import html
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from texture_gafs import TextureFeatures, workflows
from texture_gafs.datatypes.image import GREY, as_image
from texture_gafs.features import feature_meaning
from texture_gafs.features.dense import look_up_dense
from texture_gafs.features.tiles import dense_strips
from texture_gafs.selection import stand_ins

pytestmark = pytest.mark.filterwarnings("ignore::texture_gafs.errors.DataNote")
NUMBER = r"(-?[\d.]*\d)%?"


def fitted(kind, seed, joining, folder):
    """The model, its table, and each feature's sentence."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.integers(1, 8, (900, 3)), columns=list("abc")).astype(float)
    own = rng.uniform(-0.6, 0.6, 2)
    score = (
        own[0] * X.a
        + own[1] * X.b
        + 0.15 * (X.c - 4) ** 2
        + joining * (X.a < 4) * (X.b > 4)
        + rng.logistic(0, 0.6, 900)
    )
    ranks = score.rank(pct=True)
    y = {"two": np.where(ranks > 0.6, "yes", "no"), "grades": np.ceil(4 * ranks).astype(int), "number": score - 5}.get(
        kind
    )
    y = np.array(list("xyz"))[np.ceil(3 * ranks).astype(int) - 1] if kind == "three" else y
    options = {"task": "ordinal"} if kind == "grades" else {}
    model = workflows.fit(
        workflows.load(X.assign(y=y), repeats=1, shuffle=True, **options), report=folder / "page.html"
    )
    found = re.findall(r'<div class="rule"><h3>(\w)</h3>\s*<p>(.*?)</p>', (folder / "page.html").read_text())
    return model, X, {name: html.unescape(sentence) for name, sentence in found}


def outcomes(kind, model, X):
    """Of each row: on the scale that is averaged, and on that of the points."""
    if kind == "number":
        return (model.predict(X).prediction.to_numpy(),) * 2
    shares = model.predict_proba(X)
    return 100 * shares[:, 1] if kind == "two" else shares @ [1, 2, 3, 4], np.log(shares[:, 1] / shares[:, 0])


@settings(max_examples=10)
@given(st.sampled_from(["two", "grades", "number"]), st.integers(0, 999), st.sampled_from([0, 5]))
def test_the_direction_and_the_size_agree_with_the_predictions(tmp_path_factory, kind, seed, joining):
    model, X, sentences = fitted(kind, seed, joining, tmp_path_factory.mktemp("page"))
    assert sentences
    for name, sentence in sentences.items():

        def at(value, name=name):
            return outcomes(kind, model, X.assign(**{name: float(value)}))

        def assert_size(size, start, stop, verb):
            change = (at(stop)[1] - at(start)[1]) * (1 if verb == "raises" else -1)
            assert (change if kind == "number" else np.exp(change)) == pytest.approx(float(size), rel=0.05)

        if found := re.match(rf"On average, .* from {NUMBER} at {NUMBER} to {NUMBER} at {NUMBER}", sentence):
            first, start, last, stop = map(float, found.groups())
            assert [at(start)[0].mean(), at(stop)[0].mean()] == pytest.approx([first, last], rel=0.01, abs=0.06)
            assert ("lowers" in sentence) == (last < first)
            against = np.mean((at(stop)[0] - at(start)[0]) * np.sign(last - first) < -1e-9)
            assert f"For {against:.0%} of" in sentence if against >= 0.005 else "other way" not in sentence
        elif found := re.match(rf"A higher value (\w+) .* {NUMBER}\.$", sentence):
            assert_size(found[2], 1, 7, found[1])
        elif found := re.match(rf"Against {NUMBER}, {NUMBER} raises .* {NUMBER}\.$", sentence):
            assert_size(found[3], found[1], found[2], "raises")
        else:
            found = re.match(
                rf"Up to {NUMBER} a higher value (\w+) .* {NUMBER}, and beyond that it (\w+) .* {NUMBER}\.$", sentence
            )
            assert_size(found[3], 1, found[1], found[2])
            assert_size(found[5], found[1], 7, found[4])


def test_a_class_is_said_to_gain_only_if_its_probability_does(tmp_path):
    model, X, sentences = fitted("three", 0, 5, tmp_path)
    moves = [(name, *each) for name, own in sentences.items() for each in re.findall(r"(\w) \((\d+)% to (\d+)%\)", own)]
    assert moves
    for name, label, low, high in moves:
        means = [model.predict_proba(X.assign(**{name: value})).mean(axis=0)["xyz".index(label)] for value in (1, 7)]
        assert means == pytest.approx([int(low) / 100, int(high) / 100], abs=0.0051)


def test_a_stand_in_keeps_its_sign():
    x = np.random.default_rng(0).normal(size=(2, 300))
    X = pd.DataFrame({"a": x[0], "against": 0.3 * x[1] - x[0], "along": x[0] + 0.4 * x[1]})
    expected = X.corr("spearman").a.round(2)
    assert stand_ins(X, ["a"]) == {"a": {"against": expected.against, "along": expected.along}} and expected.against < 0


@pytest.mark.parametrize("lines", ["horizontal", "vertical", "rising diagonal", "falling diagonal"])
def test_a_directional_feature_names_the_stripes_that_make_it_high(lines):
    down, right = np.indices((64, 64))
    # Stripes that rise to the right, as a person sees them, keep down + right constant.
    across = {"horizontal": down, "vertical": right, "rising diagonal": down + right, "falling diagonal": down - right}
    phases = across[lines] / (2**0.5 if "diagonal" in lines else 1)
    image = (128 + 80 * np.sin(2 * np.pi * phases / 6)).astype(np.uint8)
    directions = ["h", "v", "ur", "ul"]
    families = {"gabor_{}6_rel": directions, "gabor_{}6_vs_avg": directions, "correlation_{}2": directions}
    families |= {"contrast_{}": directions} if "diagonal" in lines else {"contrast_{}": "hv", "wavelet_{}1": "hv"}
    for pattern, own in families.items():
        names = list(map(pattern.format, own))
        assert f" {lines} lines" in feature_meaning(names[TextureFeatures(names).fit_transform([image]).argmax()])
    features = look_up_dense(
        [f"direction_{each}2_4" for each in (directions[2:] if "diagonal" in lines else "hv")], GREY
    )
    means = np.concatenate(list(dense_strips(features, replace(as_image(image), ranges=((0, 255),)), 1)), axis=1).mean(
        axis=(1, 2)
    )
    assert f" {lines} lines" in str(features[means.argmax()].meaning)
