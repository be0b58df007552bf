"""The six commands. Each is a thin layer over `texture_gafs.workflows`."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option, Typer

from texture_gafs import __version__
from texture_gafs.cli import options
from texture_gafs.cli.options import with_options
from texture_gafs.cli.outputs import check_csv_name, check_destinations, emit
from texture_gafs.cli.terminal import announcing_compilation, progress, say
from texture_gafs.errors import InputError

app = Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Given = dict[str, Any]
Data = Annotated[
    list[Path] | None,
    Argument(
        help="Nothing (embedded textures), image files (a class each), a folder with a subfolder a class, or a table."
    ),
]
ModelFile = Annotated[Path, Argument(help="A model that `fit` saved.")]
Out = Annotated[Path | None, Option("--out", "-o", help="Write to this file instead of standard output.")]
Force = Annotated[bool, Option("--force", help="Replace a file that is not this command's own kind of output.")]
_FORMS = {
    "text": "text of rules",
    "csv": "table of rules",
    "json": "rule set",
    "python": "Python export",
    "sql": "SQL export",
}
Form = StrEnum("Form", ["text", "csv", "json", "python", "sql"])


def _print_version(wanted: bool) -> None:
    if wanted:
        emit(f"texture-gafs {__version__}")
        raise Exit


@app.callback()
def _start(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Find the few features that matter and turn them into rules a person can read."""


@contextmanager
def _running(jobs: int = -1, scheduler: str | None = None) -> Iterator[int]:
    from texture_gafs._parallel import dask_cluster

    if jobs == 0:
        raise InputError("--jobs must be at least 1, or -1 for all cores.")
    with announcing_compilation(), nullcontext() if scheduler is None else dask_cluster(scheduler):
        yield jobs


def _names(joined: list[str] | None) -> list[str]:
    return [name.strip() for each in joined or () for name in each.split(",") if name.strip()]


def _features(given: str) -> str | list[str]:
    return given.lower() if given.lower() in ("default", "extended", "eigen") else _names([given])


def _load(data: list[Path] | None, reading: Given, n_jobs: int) -> Any:
    from texture_gafs import workflows

    reading = {**reading, "features": _features(reading.get("features", "default"))}
    dataset = workflows.load(data or (), n_jobs=n_jobs, **reading)
    for line in (f"{dataset.description}.", *(f"Note: {note}" for note in dataset.notes)):
        say(line)
    return dataset


@app.command()
@with_options(reading=options.READING, limits=options.LIMITS | options.POPULATION, running=options.RUNNING)
def compare(
    data: Data = None,
    out: Annotated[Path, Option("--out", "-o", help="The folder for results.json and report.html.")] = Path(
        "texture-gafs-results"
    ),
    methods: Annotated[
        list[str] | None,
        Option(
            help="Joined by commas: all, sbs, genesis, random, ga (those five by default), exhaustive, sbs-fitness, "
            "genesis-separability, sfs, sffs, nsga2, mutual-information, relieff, top-k, top-k-cv, top-k-mean, sfbs, "
            "sun-bebis."
        ),
    ] = None,
    classifier: Annotated[
        list[str] | None,
        Option(
            help="Joined by commas: aq (default), aq15, ripper, svm (default for eigen), svm-unscaled, bayes, lda, "
            "nn, tree, forest."
        ),
    ] = None,
    force: Force = False,
    *,
    reading: Given,
    limits: Given,
    running: Given,
) -> None:
    """Set selection methods side by side on held-out data, and write a report."""
    from texture_gafs import workflows

    check_destinations([(out / "results.json", "results file"), (out / "report.html", "report")], data or (), force)
    with _running(**running) as n_jobs, progress() as on_step:
        dataset = _load(data, reading, n_jobs)
        results = workflows.compare(
            dataset, _names(methods), _names(classifier), n_jobs=n_jobs, on_step=on_step, **limits
        )
    for note in results.record["data"]["notes"][len(dataset.notes) :]:
        say(f"Note: {note}")
    results.save(out)
    emit(str(results))
    say(f"Wrote {out / 'report.html'} and {out / 'results.json'}.")


@app.command()
@with_options(reading=options.READING, limits=options.LIMITS, running=options.RUNNING)
def fit(
    data: Data = None,
    *,
    out: Annotated[Path, Option("--out", "-o", help="The model file to write.")],
    method: Annotated[
        str, Option(help="ga, all (no selection), sfs, sffs, nsga2, mutual-information or relieff.")
    ] = "ga",
    classifier: Annotated[str, Option(help="aq, aq15 or ripper.")] = "aq",
    checkpoint: Annotated[Path | None, Option(help="Save the search here as it goes, and resume from it.")] = None,
    force: Force = False,
    reading: Given,
    limits: Given,
    running: Given,
) -> None:
    """Select features, induce rules, estimate their accuracy on unseen data, and save the model."""
    from texture_gafs import workflows

    check_destinations([(out, "model"), (checkpoint, "checkpoint")], data or (), force)
    with _running(**running) as n_jobs, progress() as on_step:
        dataset = _load(data, reading, n_jobs)
        model = workflows.fit(
            dataset, method, classifier, checkpoint=checkpoint, n_jobs=n_jobs, on_step=on_step, **limits
        )
    if model.estimate is None and out.exists():  # a stopped run must not replace a finished one
        out = out.with_name(f"{out.stem}-interrupted{out.suffix}")
        check_destinations([(out, "model")], [*(data or ()), checkpoint], force)
    model.save(out)
    emit(str(model))
    say(f"Saved {out}." if model.estimate else f"Interrupted. Saved the best model so far, with no estimate, as {out}.")
    if model.estimate is None:
        raise Exit(130)


@app.command()
@with_options(reading=options.MASKS | options.SHEETS)
def predict(
    model: ModelFile,
    data: Annotated[list[Path], Argument(help="Images, folders of images, or tables.")],
    out: Out = None,
    copy: Annotated[list[str] | None, Option(help="Columns of a table to carry over, such as its ids.")] = None,
    force: Force = False,
    *,
    reading: Given,
) -> None:
    """Write the class, confidence and deciding rule of each image or row, as CSV."""
    from texture_gafs import Model, workflows
    from texture_gafs.io.writing import to_csv

    check_csv_name(out)
    check_destinations([(out, "table of predictions")], [model, *data], force)
    with announcing_compilation():
        predictions = workflows.predict(Model.load(model), data, copy=copy or (), **reading)
    emit(to_csv(predictions.round({"confidence": 4, "match": 4})), out)


@app.command()
def show(
    model: ModelFile,
    form: Annotated[Form, Option("--format", case_sensitive=False, help="How to write the rules.")] = Form.text,
    table: Annotated[str, Option(help="The table that the SQL reads.")] = "data",
    out: Out = None,
    force: Force = False,
) -> None:
    """Print a model's rules, or export them."""
    from texture_gafs import Model
    from texture_gafs.io.writing import to_csv

    check_destinations([(out, _FORMS[form])], [model], force)
    loaded = Model.load(model)
    writers: dict[str, Any] = {
        "text": loaded.__str__,
        "csv": lambda: to_csv(loaded.ruleset.to_frame().reset_index()),
        "json": loaded.ruleset.to_json,
        "python": loaded.ruleset.to_python,
        "sql": lambda: loaded.ruleset.to_sql(table),
    }
    emit(writers[form](), out)


@app.command()
@with_options(reading=options.TEXTURES | options.MASKS, running=options.RUNNING)
def extract(
    images: Annotated[list[Path], Argument(help="Images, or folders of images.")],
    features: Annotated[str | None, Option(help="default (the 18), extended, or names joined by commas.")] = None,
    model: Annotated[Path | None, Option(help="Extract exactly as this model does.")] = None,
    skip_bad: Annotated[
        bool, Option("--skip-bad", help="Go on past files that cannot be used, and list them.")
    ] = False,
    patch_size: Annotated[int | None, Option(help="A row for each patch of this side, not for each image.")] = None,
    out: Out = None,
    force: Force = False,
    *,
    reading: Given,
    running: Given,
) -> None:
    """Write texture features as CSV."""
    from texture_gafs import Model, workflows
    from texture_gafs.io.writing import to_csv

    check_csv_name(out)
    check_destinations([(out, "table of features")], [*images, model], force)
    reading |= {"patch_size": patch_size, "skip_bad": skip_bad, "model": model and Model.load(model)}
    with _running(**running) as n_jobs:
        table = workflows.extract(images, None if features is None else _features(features), n_jobs=n_jobs, **reading)
    emit(to_csv(table), out)


@app.command("map")
@with_options(running=options.RUNNING)
def draw_map(
    model: ModelFile,
    image: Annotated[Path, Argument(help="The image to classify, pixel by pixel.")],
    out: Annotated[Path, Option("--out", "-o", help="The picture to write: .png, .jpg, .tif, .pdf or .svg.")],
    labels: Annotated[
        Path | None, Option("--save-labels", help="Also save each pixel's class number: .npy, .png or .tif.")
    ] = None,
    step: Annotated[int | None, Option(help="Pixels between windows (default: a tenth of a window).")] = None,
    mask: Annotated[Path | None, Option(help="A mask whose black pixels are left out.")] = None,
    force: Force = False,
    *,
    running: Given,
) -> None:
    """Draw an image coloured by class, with a legend."""
    from texture_gafs import Model, workflows
    from texture_gafs.report import ClassMap
    from texture_gafs.values import show as on_one_line

    ClassMap.check_names(out, labels)
    check_destinations([(out, "map"), (labels, "label map")], [model, image, mask], force)
    with _running(**running) as n_jobs:
        drawn = workflows.map_image(Model.load(model), image, step=step, mask=mask, n_jobs=n_jobs)
    drawn.save_picture(out)
    if labels is not None:
        drawn.save_labels(labels)
    shares = enumerate(zip(drawn.classes, drawn.shares, strict=True))
    lines = (f"{number:6}  {share:6.1%}  {on_one_line(name)}" for number, (name, share) in shares)
    emit("\n".join(["number   share  class", *lines]))
