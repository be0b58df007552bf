import importlib
import re
import runpy
import shlex
from pathlib import Path

import pytest
from typer.main import get_command

from benchmarks.figures import BLOCK
from texture_gafs.cli.commands import app
from texture_gafs.evaluation.methods import CLASSIFIERS, METHODS
from texture_gafs.features import feature_names
from texture_gafs.rules.additive.stages import FINISHING_STAGES, SEARCH_STAGES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
CODE = re.compile(r"```(python|sh|console)\n(.*?)```", re.DOTALL)
NUMBER = re.compile(r"([-+]?\d+(?:,\d{3})*(?:\.\d+)?)")
PUBLIC_MODULES = ("criteria", "evaluation", "features", "io", "report", "rules", "search", "selection", "workflows")


def text_of(page):
    return page.read_text(encoding="utf-8")


def is_printed(sample, out):
    """Word for word, with anything in place of "...". Another processor may round a number differently."""
    words = [NUMBER.pattern if NUMBER.fullmatch(part) else re.escape(part) for part in NUMBER.split(sample.strip())]
    pattern = re.sub(r"(\\\s)+", r"\\s+", "".join(words)).replace(re.escape("..."), ".*?")
    found = re.search(pattern, f"\n{out}\n", re.DOTALL)
    shown, printed = (
        [float(each.replace(",", "")) for each in numbers]
        for numbers in (NUMBER.findall(sample), found.groups() if found else ())
    )
    return bool(found) and printed == pytest.approx(shown, rel=0.01)


@pytest.mark.parametrize("page", [page for page in PAGES if CODE.search(text_of(page))], ids=lambda page: page.name)
def test_the_code_and_commands_of_a_page_run_and_print_what_it_shows(page, cli):
    namespace = {}
    for language, code in CODE.findall(text_of(page)):
        if language == "python":
            exec(code, namespace)
            continue
        commands, sample = code.removeprefix("$ ").split("\n", 1) if language == "console" else (code, "")
        for program, *arguments in map(shlex.split, commands.splitlines()):
            ran = cli(*arguments)
            assert (program, ran.code) == ("texture-gafs", 0), ran.err
            assert is_printed(sample, ran.out), ran.out


def test_a_stale_sample_is_noticed():
    assert is_printed("...\naccuracy:  93.3%\n...", "Rules\naccuracy: 93.3%\nDone")
    assert not is_printed("...\naccuracy:  93.3%\n...", "Rules\naccuracy: 92.1%\nDone")
    assert not is_printed("...\naccuracy:  93.3%\n...", "Rules\nrecall: 93.3%\nDone")


def test_the_readmes_figures_are_those_that_the_benchmarks_wrote():
    written = {
        each for _, output in BLOCK.findall(text_of(ROOT / "docs/figures.md")) for each in NUMBER.findall(output)
    }
    headlines = re.search(r"## Figures(.*?)The constants", text_of(ROOT / "README.md"), re.DOTALL)[1]
    assert {each for each in NUMBER.findall(headlines) if "." in each} - written == set()


@pytest.mark.parametrize("module", ["", *(f".{name}" for name in PUBLIC_MODULES)])
def test_every_public_name_can_be_imported(module):
    imported = importlib.import_module(f"texture_gafs{module}")
    assert all(getattr(imported, name) is not None for name in imported.__all__)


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


def test_the_architecture_names_only_files_that_exist_and_every_stage():
    page = text_of(ROOT / "docs/architecture.md")
    files = [
        path.as_posix() for folder in ("texture_gafs", "tests", "benchmarks") for path in (ROOT / folder).rglob("*.py")
    ]
    assert [
        name for name in re.findall(r"`([\w/]+\.py)`", page) if not any(each.endswith(f"/{name}") for each in files)
    ] == []
    assert [stage for stage in (*SEARCH_STAGES, *FINISHING_STAGES) if f"| `{stage.__name__}` |" not in page] == []
