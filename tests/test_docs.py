import re
import runpy
import shlex
from pathlib import Path

import pytest
from typer.main import get_command

from texture_gafs.cli.commands import app
from texture_gafs.evaluation.methods import CLASSIFIERS, METHODS
from texture_gafs.features import feature_names

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def text_of(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["images", "tables", "scans", "segmentation", "api", "selection"])
def test_the_code_and_commands_of_a_page_run(name, cli):
    blocks, namespace = re.findall(r"```(python|sh)\n(.*?)```", text_of(ROOT / f"docs/{name}.md"), re.DOTALL), {}
    assert blocks
    for language, code in blocks:
        if language == "python":
            exec(code, namespace)
        for program, *arguments in map(shlex.split, code.splitlines() if language == "sh" else ()):
            ran = cli(*arguments)
            assert (program, ran.code) == ("texture-gafs", 0), ran.err


def test_the_example_of_bits_packs_its_knapsack():
    found = runpy.run_path(str(ROOT / "examples/bits.py"))
    best = [0] * 101
    for weight, value in zip(found["weights"], found["values"], strict=True):
        best = [max(own, best[room - weight] + value if room >= weight else 0) for room, own in enumerate(best)]
    assert found["result"].score >= 0.97 * best[-1]


def test_the_reference_names_every_option_method_and_classifier():
    page, commands = text_of(ROOT / "docs/cli.md"), get_command(app).commands
    options = {name for command in commands.values() for each in command.params for name in each.opts if name[0] == "-"}
    assert [name for name in options if name not in page] == []
    compare_help = " ".join(each.help or "" for each in commands["compare"].params)
    assert [name for name in (*METHODS, *CLASSIFIERS) if f"`{name}`" not in page or name not in compare_help] == []


@pytest.mark.parametrize("bank", ["extended", "all"])
def test_the_catalogue_counts_the_features(bank):
    counts = (len(feature_names(bank, colour)) for colour in (False, True))
    assert "{}, or {} with colour".format(*counts) in text_of(ROOT / "docs/features.md")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text_of(page)):
        if path.endswith(".jpg"):
            assert (page.parent / path).is_file()
            continue
        headings = re.findall(r"^#+ (.*)", text_of(page.parent / path if path else page), re.MULTILINE)
        assert anchor in ["", *(re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings)]
