import html
import json
import os
import re
import shutil
import subprocess

import pytest
from bs4 import BeautifulSoup

from texture_gafs import workflows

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


@pytest.fixture(scope="module", params=["default", "eigen"])
def page(request, photo_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    shutil.copytree(photo_folder, folder / "photos")
    (folder / "photos/moon").rename(folder / "photos" / ("a_very_long_name_" * 5))
    dataset = workflows.load(folder / "photos", features=request.param, repeats=2)
    workflows.compare(dataset, max_evaluations=60).save(folder)
    return (folder / "report.html").read_text()


def test_the_page_is_self_contained_and_starts_with_its_conclusion(page):
    soup = BeautifulSoup(page, "html.parser")
    assert all(image["src"].startswith("data:") and image["alt"] for image in soup("img"))
    assert not soup(["script", "link", "a", "iframe"])
    assert page.index("of unseen images were classified") < page.index("The classes") < page.index("Misclassified")
    assert [soup.find(id=name) is not None for name in ("methods", "confusion", "frequencies")] == [True] * 3


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on the PATH")
@pytest.mark.parametrize("width", [1280, 360])
def test_in_a_browser(page, tmp_path, width):
    (tmp_path / "harness.html").write_text(HARNESS.format(width=width, page=html.escape(page)))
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
    assert seen["images"] > 12 and seen["conclusion"] < 300


def test_users_text_stays_text(cli, parts, tmp_path):
    parts.rename(columns={"heat": HOSTILE}).replace({"scrap": "=1+1", "good": "[/red]<b>"}).to_csv("t.csv", index=False)
    assert "then [/red]<b>" in cli("compare", "t.csv", "--repeats", 1).out
    soup = BeautifulSoup((tmp_path / "texture-gafs-results/report.html").read_text(), "html.parser")
    assert not soup(["script", "b"]) and HOSTILE in soup.get_text()
    cli("fit", "t.csv", "-o", "m.json", "--repeats", 1)
    for ran in (cli("predict", "m.json", "t.csv"), cli("show", "m.json", "--format", "csv")):
        assert ",'=1+1," in ran.out and ",=1+1" not in ran.out
