"""Format 1 of the model file, and what its content is in today's format."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from texture_gafs._stored import validated
from texture_gafs.image import RGB
from texture_gafs.rules.migration import RuleSet1, upgrade_ruleset

_Ranges = dict[Literal["uint8", "integer", "float"], tuple[float, float]]


@dataclass(frozen=True)
class _Texture:
    kind: Literal["texture"]
    levels: int
    grey_ranges: _Ranges
    normalise_lighting: bool
    window: int
    by_patches: bool
    masked: bool


@dataclass(frozen=True)
class _Eigen:
    kind: Literal["eigen"]
    shape: tuple[int, int]
    grey_ranges: _Ranges
    equalise: bool
    mean: list[float]
    components: dict[str, list[float]]


@dataclass(frozen=True)
class _Table:
    kind: Literal["table"]
    target: str
    values: dict[str, list[str]]


@dataclass(frozen=True)
class _Model:
    ruleset: RuleSet1
    input: _Texture | _Eigen | _Table
    estimate: dict[str, Any] | None
    written_by: str


def upgrade_model(content: dict[str, Any]) -> dict[str, Any]:
    """What format 1 did not record is left open, so that the model takes all that it took."""
    old = validated(content, _Model, "model file")
    how = asdict(old.input)
    ruleset = upgrade_ruleset(old.ruleset)
    if isinstance(old.input, _Table):
        ruleset["categories"] = how.pop("values")
        how |= {"decimal": None, "delimiter": None, "missing": []}
    else:
        ranges = {kind: [span] * len(RGB) for kind, span in how.pop("grey_ranges").items()}
        how["pixel_format"] = {"bands": RGB, "ranges": ranges, "dimmest": 0, "has_grey": True}
    return {
        "ruleset": ruleset,
        "input": how,
        "estimate": old.estimate,
        "written_by": old.written_by,
    }
