import html
import json
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import pytest
from sklearn.datasets import load_diabetes

from texture_gafs import Model, workflows

HOSTILE = "<script>alert(1)</script>$\\frac{$"
# The page forbids scripts, so a frame of the wanted width holds it and is measured from outside.
HARNESS = """<iframe style="width:{width}px;height:800px;border:0" srcdoc="{page}"></iframe><pre></pre><script>
onload = () => {{
  const page = frames[0].document, root = page.documentElement;
  document.querySelector("pre").textContent = JSON.stringify({{
    overflow: root.scrollWidth - root.clientWidth,
    images: page.images.length,
    broken: [...page.images].filter(image => !image.naturalWidth || image.width < 30).length,
    conclusion: page.querySelector("#conclusion").getBoundingClientRect().top,
  }});
}}</script>"""


class Parsed(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def named(self, *names):
        return [attributes for tag, attributes in self.tags if tag in names]


SECTIONS = {
    "compare": ["of unseen images were", "The classes", "Misclassified"],
    "eigen": ["of unseen images were", "The classes", "eigen-images"],
    "fit": [
        "Held-out accuracy",
        "The effects",
        "Lowest",
        "Working out a case",
        "logistic regression",
        "against size",
        "Calibration",
        "Confusion",
    ],
    "evaluate": [
        "given to evaluate",
        "The effects",
        "Highest",
        "Working out a case",
        "Precision against recall",
        "mistakes",
    ],
    "regression": [
        "Held-out R²",
        "The effects",
        "Working out a case",
        "a linear model",
        "True against predicted",
        "The worst mistakes",
    ],
    "pixels": ["Held-out IoU", "are held out", "The effects", "Maps", "Working out a case", "Confusion"],
}


@pytest.fixture(scope="module", params=SECTIONS)
def page(request, photo_folder, masked_folder, tmp_path_factory):
    folder, kind = tmp_path_factory.mktemp("report"), request.param
    photos, report = shutil.copytree(photo_folder, folder / "photos"), folder / "report.html"
    (photos / "moon").rename(photos / ("a_very_long_name_" * 5))
    if kind in ("compare", "eigen"):
        dataset = workflows.load(photos, features="eigen" if kind == "eigen" else None, repeats=2)
        workflows.compare(dataset, max_evaluations=60).save(folder)
    elif kind == "pixels":
        workflows.fit(
            workflows.load(masked_folder / "images", labels=masked_folder / "labels", repeats=1), report=report
        )
    else:
        data = load_diabetes(as_frame=True).frame if kind == "regression" else photos
        model = workflows.fit(workflows.load(data, repeats=2), report=report)
    if kind == "evaluate":
        (photos / "brick/00.png").rename(photos / "grass/stray.png")
        workflows.evaluate(model, photos, report=report)
    return kind, report.read_text()


def test_the_page_is_self_contained_and_starts_with_its_conclusion(page):
    parsed = Parsed(page[1])
    assert all(image["src"].startswith("data:") and image["alt"] for image in parsed.named("img"))
    assert not parsed.named("script", "link", "a", "iframe")
    assert re.search(".*".join(SECTIONS[page[0]]), parsed.text, re.DOTALL)


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on the PATH")
@pytest.mark.parametrize("width", [1280, 360])
def test_in_a_browser(page, tmp_path, width):
    (tmp_path / "harness.html").write_text(HARNESS.format(width=width, page=html.escape(page[1])))
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --dump-dom"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [
        "chromium",
        *flags.split(),
        f"--user-data-dir={tmp_path / 'profile'}",
        (tmp_path / "harness.html").as_uri(),
    ]
    shown = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    seen = json.loads(re.search(r"<pre>(\{.*?\})</pre>", shown)[1])
    assert (seen["overflow"], seen["broken"]) == (0, 0)
    assert seen["images"] > (4 if page[0] == "regression" else 12) and seen["conclusion"] < 300


def test_users_text_stays_text(cli, parts):
    parts.rename(columns={"heat": HOSTILE}).replace({"scrap": "=1+1", "good": "[/red]<b>"}).to_csv("t.csv", index=False)
    assert "[/red]<b>" in cli("compare", "t.csv", "--repeats", 1).out
    cli("fit", "t.csv", "-o", "m.json", "--repeats", 1, "--report", "m.html")
    pages = Path("texture-gafs-results/report.html").read_text(), Path("m.html").read_text()
    for page in (*pages, Model.load("m.json")._repr_html_()):
        assert "<script>" not in page and "[/red]<b>" not in page and HOSTILE[:25] in Parsed(page).text

    for ran in (cli("predict", "m.json", "t.csv"), cli("show", "m.json", "--format", "csv")):
        assert ",'=1+1," in ran.out and ",=1+1" not in ran.out
