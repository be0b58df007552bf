"""Earlier formats of the model file, and what their content is in today's format."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from texture_gafs.datatypes.image import RGB
from texture_gafs.datatypes.legend import Legend
from texture_gafs.features.pixel_format import PixelFormat
from texture_gafs.rules.ruleset.migration import RuleSet1, upgrade_ruleset
from texture_gafs.rules.ruleset.ruleset import RuleSet
from texture_gafs.utils.versioned_json import checksum, validated

_WHAT = "model file"
_Ranges = dict[Literal["uint8", "integer", "float"], tuple[float, float]]


@dataclass(frozen=True)
class _Texture1:
    kind: Literal["texture"]
    levels: int
    grey_ranges: _Ranges
    normalise_lighting: bool
    window: int
    by_patches: bool
    masked: bool


@dataclass(frozen=True)
class _Eigen1:
    kind: Literal["eigen"]
    shape: tuple[int, int]
    grey_ranges: _Ranges
    equalise: bool
    mean: list[float]
    components: dict[str, list[float]]


@dataclass(frozen=True)
class _Table1:
    kind: Literal["table"]
    target: str
    values: dict[str, list[str]]


@dataclass(frozen=True)
class _Model1:
    ruleset: RuleSet1
    input: _Texture1 | _Eigen1 | _Table1
    estimate: dict[str, Any] | None
    written_by: str


def from_format_1(content: dict[str, Any]) -> dict[str, Any]:
    """What format 1 did not record is left open, so that the model takes all that it took."""
    old = validated(content, _Model1, _WHAT)
    featurizer = asdict(old.input)
    ruleset = upgrade_ruleset(old.ruleset)
    if isinstance(old.input, _Table1):
        ruleset["categories"] = featurizer.pop("values")
    else:
        ranges = {pixel_type: [span] * len(RGB) for pixel_type, span in featurizer.pop("grey_ranges").items()}
        featurizer["pixel_format"] = {"bands": RGB, "ranges": ranges, "dimmest": 0, "has_grey": True}
    return {
        "ruleset": ruleset,
        "input": featurizer,
        "task": {"kind": "classification"},
        "estimate": old.estimate,
        "written_by": old.written_by,
    }


# Format 2's checksum covers its inputs field by field, so they are kept here as they were.
_CONDITION_2 = "feature operator threshold values reach near floor if_missing"
_RULE_2 = "points t_weight u_weight coverage"
_RULESET_2 = "classes feature_names decision base_points unit offsets categories n_rows base_rates is_counted"


@dataclass(frozen=True)
class _Table2:
    kind: Literal["table"]
    target: str
    decimal: Literal[".", ","] | None
    delimiter: str | None
    missing: tuple[str, ...]


@dataclass(frozen=True)
class _Texture2:
    kind: Literal["texture"]
    levels: int
    pixel_format: PixelFormat
    normalise_lighting: bool
    window: int
    by_patches: bool
    masked: bool
    pooling: int = 1
    manifest: _Table2 | None = None
    column: str | None = None
    measurements: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Eigen2:
    kind: Literal["eigen"]
    shape: tuple[int, int]
    pixel_format: PixelFormat
    equalise: bool
    mean: list[float]
    components: dict[str, list[float]]


@dataclass(frozen=True)
class _Pixels2:
    kind: Literal["pixels"]
    pixel_format: PixelFormat
    smoothing: int = 0
    least_size: int = 0
    unlabelled: str | None = None


@dataclass(frozen=True)
class _Model2:
    ruleset: RuleSet
    input: _Texture2 | _Eigen2 | _Table2 | _Pixels2
    estimate: dict[str, Any] | None = None
    written_by: str = ""
    familiar: dict[str, Any] | None = None
    checksum: Any = None


def _task_of(old: _Model2) -> dict[str, Any]:
    if not isinstance(old.input, _Pixels2):
        return {"kind": "regression" if old.ruleset.is_regression else "classification"}
    if len(old.ruleset.classes) == 1 and old.familiar:
        return {"kind": "anomaly", "smoothing": old.input.smoothing}
    legend = Legend.of_classes(old.ruleset.classes, [] if old.input.unlabelled is None else [old.input.unlabelled])
    return {
        "kind": "segmentation",
        "legend": asdict(legend),
        "smoothing": old.input.smoothing,
        "least_size": old.input.least_size,
    }


def _in_format_2(ruleset: RuleSet) -> dict[str, Any]:
    """With only the fields that its checksum covered."""

    def only(part: Any, names: str) -> dict[str, Any]:
        return {name: getattr(part, name) for name in names.split()}

    rules = [
        {"conditions": [only(each, _CONDITION_2) for each in rule.conditions], **only(rule, _RULE_2)}
        for rule in ruleset
    ]
    return {"rules": rules, **only(ruleset, _RULESET_2)}


def from_format_2(content: dict[str, Any]) -> tuple[dict[str, Any], bool]:
    """The content, and whether it was edited after it was written."""
    old = validated(content, _Model2, _WHAT)
    ruleset = _in_format_2(old.ruleset)
    featurizer = asdict(old.input)
    is_edited = old.checksum != checksum([ruleset, featurizer])
    if isinstance(old.input, _Table2):
        ruleset["cells"] = {"decimal": old.input.decimal or "."}
    if isinstance(old.input, _Pixels2):
        featurizer = {name: featurizer[name] for name in ("kind", "pixel_format")}
    task = _task_of(old)
    upgraded = {
        "ruleset": ruleset,
        "input": featurizer,
        "task": task,
        "estimate": old.estimate and old.estimate | {"task": task["kind"]},
        "written_by": old.written_by,
        "familiar": old.familiar,
    }
    return upgraded, is_edited


# Format 3 differs from today's only in its scans, and in lacking some fields.


def scans_from_format_3(featurizer: dict[str, Any]) -> dict[str, Any]:
    """It knew only whether a scan is CT, took every other as stored, and found a structure by the start of its name."""
    sequences = []
    for sequence in featurizer["sequences"]:
        processing = dict(sequence["processing"])
        modality = "ct" if processing.pop("is_ct") else "other"
        sequences.append(sequence | {"processing": processing | {"modality": modality, "is_modality_given": True}})
    roi = featurizer["roi"] or ""
    return featurizer | {"sequences": sequences, "roi": roi if roi.isdigit() else f"{roi}*"}


def scans_in_format_3(featurizer: dict[str, Any]) -> dict[str, Any]:
    """The reverse, for its checksum."""
    sequences = [
        sequence | {"processing": sequence["processing"] | {"is_ct": sequence["processing"]["modality"] == "ct"}}
        for sequence in featurizer["sequences"]
    ]
    return featurizer | {"sequences": sequences, "roi": featurizer["roi"].removesuffix("*") or None}
