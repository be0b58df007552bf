"""The commands. Each is a thin layer over `texture_gafs.workflows`."""

import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option, Typer

from texture_gafs import __version__
from texture_gafs.cli import options
from texture_gafs.cli.options import with_options
from texture_gafs.cli.terminal import emit, progress, say
from texture_gafs.errors import InputError, check_choice
from texture_gafs.utils.formatting import counted
from texture_gafs.workflows.overwrite_guard import CHECKPOINT, MODEL, Outputs

if TYPE_CHECKING:
    import numpy as np

    from texture_gafs.dataset import Dataset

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
        help=(
            "Nothing (embedded textures), image files (a class each), a folder with "
            "a subfolder a class, a table or a manifest."
        )
    ),
]
ModelFile = Annotated[Path, Argument(help="A model that `fit` saved.")]
Out = Annotated[Path | None, Option("--out", "-o", help="Write to this file instead of standard output.")]
Force = Annotated[
    bool,
    Option("--force", help="Replace a file that is not an unchanged output of this kind.", rich_help_panel="Running"),
]
SkipBad = Annotated[bool, Option("--skip-bad", help="Go on past files that cannot be used, and name them.")]
Report = Annotated[Path | None, Option(help="Also write a page about the model, as HTML.")]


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
    from texture_gafs.utils.parallel import dask_cluster

    if jobs == 0:
        raise InputError("--jobs must be at least 1, or -1 for all cores.")
    with nullcontext() if scheduler is None else dask_cluster(scheduler):
        yield jobs


def _outputs(inputs: Iterable[Path | None] | None, reading: Given, force: bool) -> Outputs:
    return Outputs([*(inputs or ()), reading.get("labels"), reading.get("masks"), reading.get("defects")], force)


def _check_csv_name(path: Path | None) -> None:
    if path is not None and path.suffix.lower() not in ("", ".csv", ".txt"):
        raise InputError(f"Cannot write {path}: the output is CSV, so name it .csv.")


def _names(joined: list[str] | None) -> list[str]:
    return [name.strip() for each in joined or () for name in each.split(",") if name.strip()]


def _numbers(joined: list[str] | None, option: str) -> list[float] | None:
    try:
        return None if joined is None else list(map(float, _names(joined)))
    except ValueError as error:
        raise InputError(f"{option} takes numbers joined by commas: {error}.") from error


def _features(given: str) -> str | list[str]:
    return (
        given.lower() if given.lower() in ("default", "extended", "all", "ibsi", "shape", "eigen") else _names([given])
    )


def _load(data: list[Path] | None, reading: Given, n_jobs: int) -> "Dataset":
    from texture_gafs import workflows

    if "features" in reading:
        reading = reading | {"features": _features(reading["features"])}
    dataset = workflows.load(data or (), n_jobs=n_jobs, **reading)
    say(f"{dataset.description}.")
    for note in filter(None, [*dataset.notes, dataset.split]):
        say(f"Note: {note}")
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
            help="Joined by commas: all, sbs, genesis, random, ga (those five by default), elimination, auto, "
            "exhaustive, sbs-fitness, genesis-separability, sfs, sffs, nsga2, mutual-information, relieff, top-k, "
            "top-k-cv, top-k-mean, sfbs, sun-bebis."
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

    with _outputs(data, reading, force) as outputs:
        outputs.claim(out / "results.json", "results file")
        outputs.claim(out / "report.html", "report")
        with _running(**running) as n_jobs, progress() as on_step:
            dataset = _load(data, reading, n_jobs)
            results = workflows.compare(
                dataset, _names(methods), _names(classifier), n_jobs=n_jobs, on_step=on_step, **limits
            )
        for note in results.record["data"]["notes"]:
            if note not in (*dataset.notes, dataset.split):
                say(f"Note: {note}")
        results.save(out)
    emit(str(results))
    say(f"Wrote {out / 'report.html'} and {out / 'results.json'}.")


@app.command()
@with_options(
    first=("target", "labels", "groups", "max_features"),
    reading=options.READING | options.ONE_CLASS,
    settings=options.LIMITS | options.KNOWLEDGE | options.LEARNERS | options.GOALS,
    running=options.RUNNING,
)
def fit(
    data: Data = None,
    *,
    out: Annotated[Path, Option("--out", "-o", help="The model file to write.")],
    report: Report = None,
    reading: Given,
    settings: Given,
    running: Given,
    force: Force = False,
) -> None:
    """Select features, learn rules, estimate by cross-validation how they do on unseen data, and save the model."""
    from texture_gafs.workflows.fitting import run_fit, write_report

    with _outputs(data, reading, force) as outputs:
        outputs.claim(out, MODEL)
        outputs.claim(settings.get("checkpoint"), CHECKPOINT)
        outputs.claim(report, "report")
        with _running(**running) as n_jobs, progress() as on_step:
            run = run_fit(_load(data, reading, n_jobs), report=report, n_jobs=n_jobs, on_step=on_step, **settings)
        is_finished = run.model.estimate is not None
        if not is_finished and out.exists():  # a stopped run must not replace a finished one
            out = out.with_name(f"{out.stem}-interrupted{out.suffix}")
            outputs.claim(out, MODEL)
        try:
            run.model.save(out)
        finally:
            emit(str(run.model))
        if not is_finished:
            say(f"Interrupted. Saved the best model so far, with no estimate, as {out}.")
            raise Exit(130)
        say(f"Saved {out}.")
        if report is not None:
            write_report(run, report)


def _streamed(data: list[Path]) -> Iterator[Path] | None:
    from texture_gafs.workflows.streaming import paths_in

    return paths_in(sys.stdin.buffer) if data == [Path("-")] else None


def _rounded(name: str, column: "np.ndarray") -> "np.ndarray":
    if column.dtype.kind != "f" or name in ("prediction", "lower", "upper"):
        return column
    return column.round(4 if name in ("confidence", "match") else 6)


@app.command()
@with_options(reading=options.MASKS | options.ROI | options.SHEETS)
def predict(
    model: ModelFile,
    data: Annotated[
        list[Path], Argument(help="Images, scans, folders, tables or manifests; - reads paths from standard input.")
    ],
    out: Out = None,
    copy: Annotated[list[str] | None, Option(help="Columns of a table to carry over, such as its ids.")] = None,
    probabilities: Annotated[bool, Option("--probabilities", help="Add a column for each class.")] = False,
    interval: Annotated[
        float | None, Option(help="For a number: add a range that holds this share, such as 0.9.")
    ] = None,
    times: Annotated[
        list[str] | None, Option(help="For survival: the times to give its chance at, joined by commas.")
    ] = None,
    skip_bad: SkipBad = False,
    force: Force = False,
    *,
    reading: Given,
) -> None:
    """Write the prediction, confidence and reasons of each image or row, as CSV."""
    from texture_gafs import Model
    from texture_gafs.data.tables.csv_output import csv_parts
    from texture_gafs.workflows.predicting import prediction_parts
    from texture_gafs.workflows.streaming import append_rows

    _check_csv_name(out)
    stream = _streamed(data)
    with _outputs([model, *(data if stream is None else [Path("/dev/stdin")])], reading, force) as outputs:
        log = None if stream is None else out
        if log is None:
            outputs.claim(out, "table of predictions")
        else:
            outputs.check_place(log, "table of predictions")
        extras: Given = {"probabilities": probabilities, "interval": interval, "times": _numbers(times, "--times")}
        parts = prediction_parts(
            Model.load(model), stream or data, copy=copy or (), skip_bad=skip_bad, **extras, **reading
        )
        texts = csv_parts({name: _rounded(name, column) for name, column in part.items()} for part in parts)
        if log is None:
            emit(texts, out)
        else:
            append_rows(texts, log, force)


@app.command()
@with_options(reading=options.TARGETS | options.LABELS | options.MASKS | options.ROI | options.SHEETS)
def evaluate(
    model: ModelFile,
    data: Annotated[list[Path], Argument(help="A table or manifest, folders of classes, or images with --labels.")],
    as_json: Annotated[bool, Option("--json", help="Print JSON instead of text.")] = False,
    report: Report = None,
    force: Force = False,
    *,
    reading: Given,
) -> None:
    """Score a model on new labelled data. One that was edited by hand gets new counts and a new estimate."""
    from texture_gafs import Model, workflows

    with _outputs([model, *data], reading, force) as outputs:
        outputs.claim(report, "report")
        scorecard = workflows.evaluate(Model.load(model), data, **reading)
        emit(json.dumps(scorecard.to_dict(), indent=1, allow_nan=False) if as_json else str(scorecard))
        if scorecard.renewed is not None:
            scorecard.renewed.save(model)
            say(f"{model} had been edited. Its counts and estimate are now those of this data.")
        if report is not None:
            scorecard.save_report(report)


@app.command()
def show(
    model: ModelFile,
    form: Annotated[
        str | None, Option("--format", help="text, csv, json, python, sql or onnx (default: as -o is named, or text).")
    ] = None,
    table: Annotated[str, Option(help="The table that the SQL reads.")] = "data",
    out: Out = None,
    force: Force = False,
) -> None:
    """Print a model's rules, or export them."""
    from texture_gafs import Model
    from texture_gafs.data.tables.csv_output import to_csv
    from texture_gafs.rules.ruleset.exports import FORMS

    by_suffix = {".csv": "csv", ".json": "json"} | {export.suffix: name for name, export in FORMS.items()}
    form = (form or by_suffix.get("" if out is None else out.suffix.lower(), "text")).lower()
    check_choice("--format", form, ["text", *by_suffix.values()])
    with Outputs([model], force) as outputs:
        outputs.claim(out, f"{form} export")
        loaded = Model.load(model)
        if form == "text":
            content: str | bytes = str(loaded)
        elif form == "csv":
            content = to_csv(loaded.ruleset.to_frame().reset_index())
        elif form == "json":
            content = loaded.ruleset.to_json()
        else:
            content = loaded.export(form, table)
        if isinstance(content, bytes) and out is None:
            raise InputError(f"The {form} export is not text: name its file with -o.")
        emit(content, out)


@app.command()
@with_options(reading=options.TEXTURES | options.MASKS | options.SCANS, running=options.RUNNING)
def extract(
    images: Annotated[list[Path], Argument(help="Images or scans, folders of them, or a manifest of scans.")],
    features: Annotated[
        str | None, Option(help="default (the 18), extended, all, ibsi, shape, or names joined by commas.")
    ] = None,
    model: Annotated[Path | None, Option(help="Extract exactly as this model does.")] = None,
    skip_bad: SkipBad = False,
    per_object: Annotated[bool, Option("--per-object", help="A row for each object of an image's mask.")] = False,
    patch_size: Annotated[int | None, Option(help="A row for each patch of this side, not for each image.")] = None,
    out: Out = None,
    force: Force = False,
    *,
    reading: Given,
    running: Given,
) -> None:
    """Write texture features as CSV."""
    from texture_gafs import Model, workflows
    from texture_gafs.data.tables.csv_output import to_csv

    _check_csv_name(out)
    with _outputs([*images, model], reading, force) as outputs:
        outputs.claim(out, "table of features")
        with _running(**running) as n_jobs:
            table = workflows.extract(
                images,
                None if features is None else _features(features),
                patch_size=patch_size,
                model=None if model is None else Model.load(model),
                per_object=per_object,
                skip_bad=skip_bad,
                n_jobs=n_jobs,
                **reading,
            )
        emit(to_csv(table), out)


@app.command("map")
@with_options(running=options.RUNNING)
def draw_map(
    model: ModelFile,
    images: Annotated[list[Path], Argument(help="Images, or folders of images; - reads paths from standard input.")],
    out: Annotated[
        Path, Option("--out", "-o", help="A folder or, for one image, a picture: .png, .jpg, .tif, .pdf or .svg.")
    ],
    labels: Annotated[
        Path | None,
        Option("--save-labels", help="With a picture, also save each pixel's class number: .npy, .png or .tif."),
    ] = None,
    feature: Annotated[str | None, Option(help="Save this feature of each pixel instead: .tif, .npy or .png.")] = None,
    step: Annotated[
        int | None, Option(help="Pixels between a patch model's windows (default: a tenth of one).")
    ] = None,
    mask: Annotated[Path | None, Option(help="A mask, or a folder of masks, whose black pixels are left out.")] = None,
    skip_bad: SkipBad = False,
    force: Force = False,
    *,
    running: Given,
) -> None:
    """Draw an image coloured by class or, into a folder, write overlays, labels, probabilities and areas."""
    from texture_gafs import Model, workflows
    from texture_gafs.data.tables.csv_output import csv_parts, to_csv
    from texture_gafs.report import ClassMap
    from texture_gafs.workflows.map_outputs import map_each

    stream = _streamed(images)
    is_into_folder = out.is_dir() or not out.suffix
    is_one_image = len(images) == 1 and not images[0].is_dir() and stream is None
    if (labels or feature) if is_into_folder else not is_one_image:
        raise InputError("A picture, --save-labels and --feature are for one image. For more, give -o a folder.")
    with Outputs([model, *images, mask], force) as outputs, _running(**running) as n_jobs:
        if stream is not None:
            settings: Given = {"step": step, "masks": mask, "force": force, "n_jobs": n_jobs}
            emit(csv_parts(map_each(Model.load(model), stream, out, skip_bad, **settings)))
        elif is_into_folder:
            areas = workflows.map_images(
                Model.load(model), images, out, step=step, masks=mask, force=force, skip_bad=skip_bad, n_jobs=n_jobs
            )
            emit(to_csv(areas))
            say(f"Wrote the maps of {counted(len(set(areas['file'])), 'image')}, and areas.csv, to {out}.")
        elif feature is not None:
            outputs.claim(out, "image of a feature", is_image=True)
            workflows.map_feature(Model.load(model), images[0], feature, out, step=step, mask=mask, n_jobs=n_jobs)
        else:
            outputs.claim(out, "map", is_image=True)
            outputs.claim(labels, "label image", is_image=True)
            ClassMap.check_names(out, labels)
            drawn = workflows.map_image(Model.load(model), images[0], step=step, mask=mask, n_jobs=n_jobs)
            if labels is not None:
                drawn.save_labels(labels)
            drawn.save_picture(out)
            emit(drawn.summary())
