"""The commands. Each is a thin layer over `texture_gafs.workflows`."""

import json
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
from texture_gafs.cli.starting import announcing_compilation, without_pandas
from texture_gafs.cli.terminal import progress, say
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
        help=(
            "Nothing (embedded textures), image files (a class each), a folder with "
            "a subfolder a class, a table or a manifest."
        )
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
    "onnx": "ONNX export",
}
Form = StrEnum("Form", ["text", "csv", "json", "python", "sql", "onnx"])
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
def _running(jobs: int = -1, scheduler: str | None = None, learns_rules: bool = False) -> Iterator[int]:
    from texture_gafs._parallel import dask_cluster

    if jobs == 0:
        raise InputError("--jobs must be at least 1, or -1 for all cores.")
    with (
        announcing_compilation(learns_rules and jobs != 1),
        nullcontext() if scheduler is None else dask_cluster(scheduler),
    ):
        yield jobs


def _names(joined: list[str] | None) -> list[str]:
    return [name.strip() for each in joined or () for name in each.split(",") if name.strip()]


def _features(given: str) -> str | list[str]:
    return given.lower() if given.lower() in ("default", "extended", "all", "ibsi", "eigen") else _names([given])


def _load(data: list[Path] | None, reading: Given, n_jobs: int) -> Any:
    from texture_gafs import workflows

    reading = reading | ({"features": _features(reading["features"])} if "features" in reading else {})
    dataset = workflows.load(data or (), n_jobs=n_jobs, **reading)
    for line in (f"{dataset.description}.", *(f"Note: {note}" for note in [*dataset.notes, dataset.split] if note)):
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
    with _running(**running, learns_rules=True) as n_jobs, progress() as on_step:
        dataset = _load(data, reading, n_jobs)
        results = workflows.compare(
            dataset, _names(methods), _names(classifier), n_jobs=n_jobs, on_step=on_step, **limits
        )
    for note in results.record["data"]["notes"][len(dataset.notes) + bool(dataset.split) :]:
        say(f"Note: {note}")
    results.save(out)
    emit(str(results))
    say(f"Wrote {out / 'report.html'} and {out / 'results.json'}.")


@app.command()
@with_options(
    reading=options.READING | options.ONE_CLASS, limits=options.LIMITS | options.GOALS, running=options.RUNNING
)
def fit(
    data: Data = None,
    *,
    out: Annotated[Path, Option("--out", "-o", help="The model file to write.")],
    method: Annotated[
        str, Option(help="ga, all (no selection), sfs, sffs, nsga2, mutual-information or relieff.")
    ] = "ga",
    classifier: Annotated[str, Option(help="aq, aq15 or ripper.")] = "aq",
    checkpoint: Annotated[Path | None, Option(help="Save the search here as it goes, and resume from it.")] = None,
    report: Report = None,
    force: Force = False,
    reading: Given,
    limits: Given,
    running: Given,
) -> None:
    """Select features, learn rules, estimate how they do on unseen data, and save the model."""
    from texture_gafs import workflows

    check_destinations([(out, "model"), (checkpoint, "checkpoint"), (report, "report")], data or (), force)
    with _running(**running, learns_rules=True) as n_jobs, progress() as on_step:
        dataset = _load(data, reading, n_jobs)
        model = workflows.fit(
            dataset, method, classifier, checkpoint=checkpoint, report=report, n_jobs=n_jobs, on_step=on_step, **limits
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
    data: Annotated[list[Path], Argument(help="Images, folders of images, tables or manifests.")],
    out: Out = None,
    copy: Annotated[list[str] | None, Option(help="Columns of a table to carry over, such as its ids.")] = None,
    probabilities: Annotated[bool, Option("--probabilities", help="Add a column for each class.")] = False,
    force: Force = False,
    *,
    reading: Given,
) -> None:
    """Write the prediction, confidence and deciding rule of each image or row, as CSV."""
    from texture_gafs import Model
    from texture_gafs.io.writing import csv_parts
    from texture_gafs.workflows.applying import prediction_parts

    check_csv_name(out)
    check_destinations([(out, "table of predictions")], [model, *data], force)
    loaded = Model.load(model)
    is_plain = loaded.input.kind == "table" and all(path.suffix.lower() in (".csv", ".tsv") for path in data)
    with without_pandas() if is_plain else announcing_compilation():
        parts = prediction_parts(loaded, data, copy=copy or (), probabilities=probabilities, **reading)
        emit(csv_parts({name: _rounded(name, column) for name, column in part.items()} for part in parts), out)


def _rounded(name: str, column: Any) -> Any:
    if column.dtype.kind != "f" or name == "prediction":
        return column
    return column.round(4 if name in ("confidence", "match") else 6)


@app.command()
@with_options(reading=options.TARGETS | options.LABELS | options.MASKS | options.SHEETS)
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

    check_destinations([(report, "report")], [model, *data], force)
    with announcing_compilation():
        found = workflows.evaluate(Model.load(model), data, report=report, **reading)
    emit(json.dumps(found.to_dict(), indent=1, allow_nan=False) if as_json else str(found))
    if found.renewed is not None:
        found.renewed.save(model)
        say(f"{model} had been edited. Its counts and estimate are now those of this data.")


@app.command()
def show(
    model: ModelFile,
    form: Annotated[
        Form | None, Option("--format", case_sensitive=False, help="By default as -o is named, or text.")
    ] = None,
    table: Annotated[str, Option(help="The table that the SQL reads.")] = "data",
    out: Out = None,
    force: Force = False,
) -> None:
    """Print a model's rules, or export them."""
    from texture_gafs import Model
    from texture_gafs.io.writing import to_csv

    suffix = "" if out is None else out.suffix.lower()[1:].replace("py", "python")
    form = form or Form(suffix if suffix in _FORMS else "text")
    check_destinations([(out, _FORMS[form])], [model], force)
    loaded = Model.load(model)
    writers: dict[str, Any] = {
        "text": loaded.__str__,
        "csv": lambda: to_csv(loaded.ruleset.to_frame().reset_index()),
        "json": loaded.ruleset.to_json,
    }
    if form == "onnx" and out is None:
        raise InputError("An ONNX export is not text: name its file with -o.")
    emit(writers[form]() if form in writers else loaded.export(form, table), out)


@app.command()
@with_options(reading=options.TEXTURES | options.MASKS, running=options.RUNNING)
def extract(
    images: Annotated[list[Path], Argument(help="Images, or folders of images.")],
    features: Annotated[
        str | None, Option(help="default (the 18), extended, all, ibsi, or names joined by commas.")
    ] = None,
    model: Annotated[Path | None, Option(help="Extract exactly as this model does.")] = None,
    skip_bad: Annotated[
        bool, Option("--skip-bad", help="Go on past files that cannot be used, and list them.")
    ] = False,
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
    from texture_gafs.io.writing import to_csv

    check_csv_name(out)
    check_destinations([(out, "table of features")], [*images, model], force)
    reading |= {
        "patch_size": patch_size,
        "skip_bad": skip_bad,
        "per_object": per_object,
        "model": model and Model.load(model),
    }
    with _running(**running) as n_jobs:
        table = workflows.extract(images, None if features is None else _features(features), n_jobs=n_jobs, **reading)
    emit(to_csv(table), out)


def _map_into_folder(model: Path, images: list[Path], folder: Path, force: bool, **settings: Any) -> None:
    from texture_gafs import Model
    from texture_gafs.io.writing import to_csv
    from texture_gafs.workflows import mapping
    from texture_gafs.workflows.paths import image_files

    if any(folder.resolve().is_relative_to(each.resolve()) for each in images):
        raise InputError(
            f"Cannot write into {folder}: its maps would be taken for images. Choose a folder outside them."
        )
    loaded, files = Model.load(model), list(image_files(images, None).paths)
    check_destinations([(folder / mapping.AREAS, "table of areas")], [model], force)
    for file, stem in zip(files, mapping.output_stems(files), strict=True):
        outputs = mapping.outputs_of(folder, stem, file, loaded.is_one_class)
        check_destinations([(path, kind) for kind, path in outputs.items()], [], force)
    emit(to_csv(mapping.map_images(loaded, files, folder, **settings)))
    say(f"Wrote the maps of {len(files):,} image{'s' * (len(files) > 1)}, and {mapping.AREAS}, to {folder}.")


@app.command("map")
@with_options(running=options.RUNNING)
def draw_map(
    model: ModelFile,
    images: Annotated[list[Path], Argument(help="Images, or folders of images, to classify pixel by pixel.")],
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
    force: Force = False,
    *,
    running: Given,
) -> None:
    """Draw an image coloured by class or, into a folder, write overlays, labels, probabilities and areas."""
    from texture_gafs import Model, workflows
    from texture_gafs.report import ClassMap
    from texture_gafs.values import show as on_one_line

    is_single, is_folder = len(images) == 1 and not images[0].is_dir(), out.is_dir() or not out.suffix
    if (is_folder or not is_single) and (labels or feature or not is_folder):
        raise InputError("A picture, --save-labels and --feature are for one image. For more, give -o a folder.")
    with _running(**running) as n_jobs:
        if is_folder:
            return _map_into_folder(model, images, out, force, step=step, masks=mask, n_jobs=n_jobs)
        check_destinations(
            [(out, "image of values" if feature else "map"), (labels, "label map")], [model, *images, mask], force
        )
        if feature is not None:
            return workflows.map_feature(
                Model.load(model), images[0], feature, out, step=step, mask=mask, n_jobs=n_jobs
            )
        ClassMap.check_names(out, labels)
        drawn = workflows.map_image(Model.load(model), images[0], step=step, mask=mask, n_jobs=n_jobs)
    drawn.save_picture(out)
    if labels is not None:
        drawn.save_labels(labels)
    shares = enumerate(zip(drawn.classes, drawn.shares, strict=True))
    lines = (f"{number:6}  {share:6.1%}  {on_one_line(name)}" for number, (name, share) in shares)
    emit("\n".join(["number   share  class", *lines]))
