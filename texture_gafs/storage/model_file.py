"""A model as versioned JSON."""

import json
import os
import re
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from texture_gafs.anomaly.task import AnomalyDetection
from texture_gafs.errors import InputError
from texture_gafs.features.featurizers import StoredFeaturizer
from texture_gafs.fitted_model import AnyModel, FittedModel
from texture_gafs.rules.ruleset.ruleset import RuleSet
from texture_gafs.segmentation.task import Segmentation
from texture_gafs.stats.novelty import Novelty
from texture_gafs.stats.overlap import RowSketch
from texture_gafs.storage.migration import from_format_1, from_format_2, scans_from_format_3, scans_in_format_3
from texture_gafs.tasks import Classification, Grading, Regression, Survival
from texture_gafs.utils.atomic_writes import write_atomically
from texture_gafs.utils.versioned_json import checksum, read_stored, validated

StoredTask = Classification | Grading | Regression | Survival | Segmentation | AnomalyDetection
FORMAT = 4
_WHAT = "model file"
_LIST_OF_NUMBERS = re.compile(r"\[\n[-+.,\de\s]*\]")


@dataclass(frozen=True)
class _Content:
    """The file's keys. The task says what the estimate holds."""

    ruleset: RuleSet
    input: StoredFeaturizer
    task: StoredTask
    written_by: str = ""
    estimate: dict[str, Any] | None = None
    familiar: Novelty | None = None
    training_rows: RowSketch | None = None

    def checksum(self, stored: dict[str, Any], featurizer: dict[str, Any] | None = None) -> str:
        """Of all that the counts and the estimate depend on, with the keys that the `stored` file has.

        `featurizer` is the input as an earlier format wrote it.
        """
        parts = {key: _as_dict(getattr(self, key)) for key in ("ruleset", "input", "task", "familiar")}
        parts["input"] = featurizer or parts["input"]
        return checksum([_with_keys_of(stored.get(key), part) for key, part in parts.items()])


def _with_keys_of(stored: Any, read: Any) -> Any:
    """Without the fields that later formats added, which an earlier checksum cannot cover."""
    if isinstance(read, dict) and isinstance(stored, dict):
        return {key: _with_keys_of(stored[key], own) for key, own in read.items() if key in stored}
    if isinstance(read, list | tuple) and read and isinstance(read[0], dict):
        return list(map(_with_keys_of, stored, read))
    return read


def _as_dict(part: Any) -> dict[str, Any] | None:
    return None if part is None else asdict(part)


def write_model(model: FittedModel, path: str | os.PathLike[str]) -> None:
    content = {
        "ruleset": _as_dict(model.ruleset),
        "input": _as_dict(model.featurizer),
        "task": _as_dict(model.task),
        "estimate": _as_dict(model.estimate),
        "written_by": model.written_by,
        "familiar": _as_dict(model.novelty),
        "training_rows": _as_dict(model.training_rows),
    }
    as_read = validated(content, _Content, "model")  # in which every number has its declared type
    text = json.dumps({"format": FORMAT, **content, "checksum": as_read.checksum(content)}, indent=1, allow_nan=False)
    write_atomically(path, _LIST_OF_NUMBERS.sub(lambda found: " ".join(found[0].split()), text) + "\n")


def _build(model_type: type[AnyModel], content: _Content, is_edited: bool) -> AnyModel:
    estimate = None
    if content.estimate is not None and not is_edited:
        estimate = validated(content.estimate, content.task.estimate_type, _WHAT, within="estimate")
    ruleset = replace(content.ruleset, is_counted=False) if is_edited else content.ruleset
    model = model_type(
        ruleset, content.input, content.task, estimate, content.familiar, content.written_by, content.training_rows
    )
    try:
        model.task.check(model)
        model.featurizer.restrict(model.needed)
    except ValueError as error:
        raise InputError(f"This {_WHAT} is damaged: {str(error).rstrip('.')}.") from error
    return model


def _read_format_1(model_type: type[AnyModel], stored: dict[str, Any]) -> AnyModel:
    return _build(model_type, validated(from_format_1(stored), _Content, _WHAT), is_edited=False)


def _read_format_2(model_type: type[AnyModel], stored: dict[str, Any]) -> AnyModel:
    upgraded, is_edited = from_format_2(stored)
    return _build(model_type, validated(upgraded, _Content, _WHAT), is_edited)


def _read_current(model_type: type[AnyModel], stored: dict[str, Any]) -> AnyModel:
    stored_checksum = stored.pop("checksum", None)
    content = validated(stored, _Content, _WHAT)
    return _build(model_type, content, is_edited=stored_checksum != content.checksum(stored))


def _read_format_3(model_type: type[AnyModel], stored: dict[str, Any]) -> AnyModel:
    try:
        featurizer = scans_from_format_3(stored["input"])
    except (
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
    ):  # it is of no scans, or validation will name the damage
        return _read_current(model_type, stored)
    stored_checksum = stored.pop("checksum", None)
    content = validated(stored | {"input": featurizer}, _Content, _WHAT)
    as_stored = scans_in_format_3(asdict(content.input))
    return _build(model_type, content, is_edited=stored_checksum != content.checksum(stored, as_stored))


def read_model(model_type: type[AnyModel], path: str | os.PathLike[str]) -> AnyModel:
    readers = {1: _read_format_1, 2: _read_format_2, 3: _read_format_3, FORMAT: _read_current}
    try:
        text = Path(path).read_bytes()
        return read_stored(text, {number: partial(read, model_type) for number, read in readers.items()}, _WHAT)
    except OSError as error:
        raise InputError(f"Cannot read the model {path}: {error.strerror}.") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
