"""Read versioned JSON into dataclasses, refusing any key or type that is not theirs."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, TypeVar

from pydantic import ConfigDict, TypeAdapter, ValidationError

from texture_gafs.errors import InputError

Stored = TypeVar("Stored")
_STRICT = ConfigDict(allow_inf_nan=False, extra="forbid", strict=True)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError(f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r} occurs twice")
    return found


def format_of(content: Any, newest_format: int, what: str) -> int:
    version = content.get("format") if isinstance(content, dict) else None
    if type(version) is not int or version < 1:
        raise InputError(f"This is not a {what}: it has no format version.")
    if version > newest_format:
        raise InputError(
            f"This {what} has format {version}, but this release reads up to format {newest_format}. "
            "Upgrade texture-gafs."
        )
    return version


@cache
def _adapter(kind: Any) -> TypeAdapter:
    # Pydantic takes no settings for a bare dataclass, but passes on those of a container.
    return TypeAdapter(list[kind], config=_STRICT)


def checksum(content: Any) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]


def validated(content: dict[str, Any], kind: type[Stored], what: str, within: str = "") -> Stored:
    """`within` is the key that holds the content, if it is a part of a file."""
    try:
        return _adapter(kind).validate_json(json.dumps([content]))[0]  # type: ignore[arg-type]
    except RecursionError as error:
        raise InputError(f"This {what} is damaged: it is nested too deeply.") from error
    except ValidationError as error:
        # Of a union's members, the one whose kind matches has the error that matters.
        errors = error.errors()
        unmatched = {each["loc"][:-1] for each in errors if each["loc"][-1:] == ("kind",)}
        errors = [each for each in errors if not any(each["loc"][: len(loc)] == loc for loc in unmatched)] or errors
        first = max(errors, key=lambda each: each["type"] == "unexpected_keyword_argument")
        place = ".".join([within, *map(str, first["loc"][1:])]).strip(".") or "its content"
        reason = "no such key is known" if first["type"] == "unexpected_keyword_argument" else first["msg"]
        raise InputError(f"This {what} is damaged at {place}: {reason}.") from error


def read_stored(text: str | bytes, readers: Mapping[int, Callable[[dict[str, Any]], Stored]], what: str) -> Stored:
    """`readers` has an entry for each format, which is given the content without its format."""
    try:
        content = json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        reason = "it holds no JSON" if isinstance(error, json.JSONDecodeError) and not error.pos else error
        raise InputError(f"This is not a {what}, or it is damaged: {reason}.") from error
    version = format_of(content, max(readers), what)
    del content["format"]
    return readers[version](content)
