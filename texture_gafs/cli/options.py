"""Options that several commands share. One that is not given is left to the library's default."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from typer import Option

Command = Callable[..., None]


class Spec(NamedTuple):
    """One option. It is shown in `panel`, unless a command puts it first."""

    type: Any
    help: str
    panel: str


def _group(panel: str, **options: tuple[Any, str]) -> dict[str, Spec]:
    return {name: Spec(*option, panel) for name, option in options.items()}


TEXTURES = _group(
    "Images",
    levels=(int, "Grey levels (default 32)."),
    range=(str, "LOW,HIGH: the pixel values of black and white (default: what the files declare or fit)."),
    normalise_lighting=(bool, "Give every patch or image the same mean and contrast."),
)
MASKS = _group(
    "Masks", masks=(Path, "Masks or outlines: a folder of them named as the images, one file, or a manifest's column.")
)
ROI = _group(
    "Scans", roi=(str, "The structure to use: its whole name, its label, or a manifest's column that holds either.")
)
SCANS = ROI | _group(
    "Scans",
    modality=(str, "ct, mr, pet, or other for values that compare as they stand (default: found from the scans)."),
    spacing=(str, "Resample to cubic voxels of so many millimetres, or native (default 1, and 3 for PET)."),
    bin_width=(float, "Grey levels of this width, instead of --levels (default for CT: 25)."),
    resegment=(str, "LOW,HIGH: only intensities in this range count (default for CT: -1000,3000)."),
)
SHEETS = _group(
    "Tables",
    images=(str, "The column of a manifest that names the images (default: the first that does)."),
    sheet=(str, "The sheet of a workbook (default: the first with a table)."),
    decimal=(str, "The decimal mark, . or , where the file leaves it in doubt."),
    encoding=(str, "The encoding of a text file that is not UTF-8, such as cp1252."),
    no_header=(bool, "The first row is data. The columns are then column1, column2 and so on."),
)
LABELS = _group(
    "Masks",
    labels=(Path, "Where the classes are drawn: a folder of label images or labelme files, a COCO file, or a column."),
    unlabelled=(str, "The values of --labels that are no class, joined by commas, such as 0 around brush strokes."),
)
LEGEND = _group(
    "Masks",
    background=(str, "The value or class of --labels that is the background, or none (default: found from the masks)."),
    mask_values=(str, "classes, or objects if each object has its own number (default: found from the masks)."),
)
TARGETS = _group(
    "Tables",
    target=(str, "The column to predict (default: the last)."),
    event=(str, "COLUMN[=VALUE] says whether the event happened; the target is then the time to it."),
    censored=(list[str], "The values of --event that mean no event yet. Any other value is a competing event."),
    groups=(str, "A column whose equal values mark rows that belong together, such as a patient's."),
    weights=(str, "A column of row weights, such as a survey's. They are relative, whatever their scale."),
    counts=(str, "A column that says how many cases each row stands for."),
)
ONE_CLASS = _group(
    "Good parts only",
    one_class=(bool, "Anomaly detection: learn from good parts alone."),
    false_alarms=(float, "The share of good images that may be flagged (default 0.05)."),
    defects=(Path, "A folder with a few defective images, which help to choose the features."),
)
GOALS = _group(
    "What to aim at",
    metric=(str, "accuracy (default), balanced_accuracy, f1, roc_auc, average_precision or log_loss."),
    cost=(list[str], "CLASS=NUMBER: the cost of missing that class, where others cost 1."),
    min_recall=(str, "[CLASS=]SHARE: find at least this share of a class (default: the rarest)."),
    min_precision=(str, "[CLASS=]SHARE: be correct at least this often when naming a class."),
)
READING = {
    **_group(
        "Cross-validation",
        seed=(int, "The same seed gives the same result (default 0)."),
        repeats=(int, "Held-out folds (default 5)."),
        time=(str, "A column of dates or numbers: each split then tests later rows."),
        shuffle=(bool, "Split at random, whatever groups or order the data seem to have."),
    ),
    **_group(
        "Images",
        features=(
            str,
            "all (the default of fit), default (the paper's 18), extended, ibsi, eigen, or names joined by commas.",
        ),
        patch_size=(int, "Learn from patches of this side (default 30, if a class has few images)."),
        patches=(int, "Patches a class to train and search on (default 200)."),
        whole_images=(bool, "Learn from whole images, however few there are."),
        noise=(float, "Add Gaussian noise of this many grey levels to each patch."),
        lighting=(float, "Scale each patch's brightness by up to this share, such as 0.2."),
        robust_to=(
            list[str],
            "Augment the data with what will vary, joined by commas: lighting, focus, rotation, scale, noise, outline.",
        ),
    ),
    **TEXTURES,
    **LABELS,
    **LEGEND,
    **SCANS,
    **MASKS,
    **_group(
        "Eigen-features",
        components=(float, "A count, or a share of the variance (default 100)."),
        lda=(bool, "Linear discriminants instead of principal components."),
        equalise=(bool, "Equalise each image's histogram."),
    ),
    **_group(
        "Tables",
        task=(str, "classification, ordinal or regression (default: found from the target)."),
        order=(list[str], "The grades of an ordinal target, from lowest to highest, joined by commas."),
        loss=(str, "For a number: squared_error, poisson or gamma (default: found from the target)."),
        drop=(list[str], "Columns to leave out. Repeat it, or join names by commas."),
        nominal=(list[str], "Columns of numbers that are codes."),
        use=(list[str], "Columns to use although they look like identifiers."),
    ),
    **TARGETS,
    **SHEETS,
}
LIMITS = _group(
    "Search",
    max_features=(int, "Keep at most this many features."),
    max_rules=(int, "Keep at most this many rules."),
    max_conditions=(int, "Keep at most this many conditions in all."),
    max_rule_length=(int, "At most this many conditions in a rule (default 5)."),
    crisp=(bool, "Thresholds only, and whole points: a scorecard to use by hand."),
    max_evaluations=(int, "Score at most this many subsets in each search."),
    max_time=(float, "Stop each search after this many seconds."),
    balanced=(bool, "Count every class alike, so that rare ones are found, at a cost in accuracy."),
    weigh_costs=(bool, "Prefer texture features that are quick to compute."),
)
KNOWLEDGE = _group(
    "What you know",
    increasing=(list[str], "Features that may only raise the risk, or the number. Repeat it, or join names by commas."),
    decreasing=(list[str], "Features that may only lower it."),
    keep=(list[str], "Features that must be in the model."),
    pdo=(float, "With --crisp, give a credit score in which so many points double the odds (default 20)."),
    base_score=(float, "With --crisp, the credit score of even odds (default 600)."),
)
LEARNERS = _group(
    "Search",
    method=(
        str,
        "auto (default), elimination, ga, all (no selection), sfs, sffs, nsga2, mutual-information or relieff.",
    ),
    classifier=(str, "aq (default), aq15 or ripper."),
    checkpoint=(Path, "Save the search here as it goes, and resume from it."),
)
POPULATION = _group(
    "Search",
    population=(int, "For sun-bebis (default 100; published 2000)."),
    generations=(int, "For sun-bebis (default 40; published 200)."),
)
RUNNING = _group(
    "Running",
    jobs=(int, "Cores to use (default: all)."),
    scheduler=(str, "The address of a Dask scheduler, such as tcp://127.0.0.1:8786."),
)


def _parameter(name: str, spec: Spec, is_first: bool) -> inspect.Parameter:
    option = Option(f"--{name.replace('_', '-')}", help=spec.help, rich_help_panel=None if is_first else spec.panel)
    annotation = Annotated[spec.type | None, option]  # type: ignore[name-defined]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def with_options(first: tuple[str, ...] = (), **groups: dict[str, Spec]) -> Callable[[Command], Command]:
    """Each keyword names a parameter that is handed, as one dict, those options of its group that were given.

    The options named in `first` lead the help, with the command's own.
    """

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**given: Any) -> None:
            for parameter, group in groups.items():
                values = {name: given.pop(name) for name in group}
                given[parameter] = {name: value for name, value in values.items() if value is not None}
            command(**given)

        specs = {name: spec for group in groups.values() for name, spec in group.items()}
        parameters = [each for each in inspect.signature(command).parameters.values() if each.name not in groups]
        parameters += (_parameter(name, specs[name], name in first) for name in dict.fromkeys([*first, *specs]))
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate
