"""Read versioned JSON into dataclasses, checking every field."""

import json
from typing import TypeVar

from pydantic import ConfigDict, TypeAdapter, ValidationError

from texture_gafs.errors import InputError

Stored = TypeVar("Stored")


def read_stored(text: str | bytes, kind: type[Stored], newest_format: int, what: str) -> Stored:
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"This is not a {what}, or it is damaged: {error}.") from error
    version = content.get("format") if isinstance(content, dict) else None
    if type(version) is not int or version < 1:
        raise InputError(f"This is not a {what}: it has no format version.")
    if version > newest_format:
        raise InputError(
            f"This {what} has format {version}, but this release reads up to format {newest_format}. "
            "Upgrade texture-gafs."
        )
    # Pydantic takes no settings for a bare dataclass, but passes on those of a container.
    adapter = TypeAdapter(list[kind], config=ConfigDict(allow_inf_nan=False))  # type: ignore[valid-type]
    try:
        return adapter.validate_python([content])[0]
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"][1:])) or "its content"
        raise InputError(f"This {what} is damaged at {place}: {first['msg']}.") from error
