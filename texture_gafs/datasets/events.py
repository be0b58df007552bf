"""A table's times to an event: a column of times, and one that says whether the event happened."""

import numpy as np
import pandas as pd

from texture_gafs.errors import InputError, listed
from texture_gafs.io.tables import Table
from texture_gafs.values import label_key

_HAPPENED = {"1", "true", "t", "yes", "y", "event", "dead", "died", "death", "deceased", "failed", "relapse"}
_CENSORED = {"0", "false", "f", "no", "n", "none", "censored", "alive", "living", "survived"}


def event_column(table: Table, option: str) -> str:
    """--event is COLUMN, or COLUMN=VALUE."""
    return table.find(option if option in table.names or "=" not in option else option.rpartition("=")[0])


def _value_of_event(values: list[str]) -> str | None:
    """Of one or two values, the one that means the event, if that is plain. It need not be among them."""
    if sorted(values) == ["1", "2"]:  # as R's survival package writes them
        return "2"
    happened = [value for value in values if value in _HAPPENED]
    others = [value for value in values if value not in _CENSORED]
    if len(happened) == 1 or (len(others) == 1 and len(values) == 2):
        return (happened or others)[0]
    return None if others else "1"


def read_events(table: Table, option: str) -> tuple[pd.Series, str]:
    """Whether each row had the event (None where that is not said), and the option with its value spelt out."""
    name = event_column(table, option)
    cells = table.nominal(name).map(lambda text: label_key(text).casefold(), na_action="ignore")
    values = sorted(cells.dropna().unique())
    where = f"Column {name!r} of {table.path}"
    if option not in table.names and "=" in option:
        value: str | None = label_key(option.rpartition("=")[2].strip()).casefold()
    elif len(values) > 2:
        raise InputError(
            f"{where} must have two values, for an event and for none, but has {listed(values)}. "
            f"Give --event {name}=VALUE to count all but one as censored."
        )
    else:
        value = _value_of_event(values)
    if value is None:
        raise InputError(f"{where} has {listed(values)}. Say which is the event, with --event {name}=VALUE.")
    return (cells == value).astype(object).where(cells.notna(), None), f"{name}={value}"


def check_times(table: Table, target: str, times: np.ndarray) -> None:
    if times.min() < 0:
        raise InputError(f"{table.place(target, int((times < 0).argmax()))}: a time to an event cannot be negative.")
