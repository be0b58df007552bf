"""The exception for problems that the user can put right, and checks that raise it."""

import warnings
from collections.abc import Collection, Sequence
from numbers import Integral
from typing import Any


class InputError(ValueError):
    """Data or settings that cannot be used. The message names the cause and is fit to show as it is."""


class WriteError(InputError):
    """An output that cannot, or must not, be written. It is no fault of an example, so nothing goes on past it."""


class DataNote(UserWarning):
    """Something about the data that did not stop the work, but that the user should know."""


def notify(*notes: str) -> None:
    for note in notes:
        warnings.warn(note, DataNote, stacklevel=3)


def listed(names: Sequence[Any], most: int = 8) -> str:
    return ", ".join(map(str, names[:most])) + (f" and {len(names) - most} more" if len(names) > most else "")


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}; got {value!r}.")


def check_count(name: str, value: object, least: int = 1, most: int | None = None) -> None:
    if not isinstance(value, Integral) or int(value) < least or (most is not None and int(value) > most):
        bounds = f"at least {least}" if most is None else f"from {least} to {most}"
        raise InputError(f"{name} must be a whole number, {bounds}; got {value!r}.")
