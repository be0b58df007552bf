"""A table's times to an event: a column of times, and one that says how each row's follow-up ended."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from texture_gafs.data.tables.reading import Table
from texture_gafs.errors import InputError, listed
from texture_gafs.stats.time_to_event import CENSORED, COMPETING, EVENT
from texture_gafs.utils.formatting import label_key

_YES = {"1", "true", "t", "yes", "y"}
_NO = {"0", "false", "f", "no", "n"}
_HAPPENED = _YES | {"event", "dead", "died", "death", "deceased", "failed", "relapse"}
_DEATH = r"(dead|died|deaths?|deceased)\b"
_NEGATION = r"\b(no|not|non|un) ?"
_STILL_WITHOUT = r"censor|alive|\b(c[ae]ns|cnsr|living|surviv(ed|ors?|es|al$)|free\b|lost to follow)"
_NAMES_IN_DOUBT = r"\b(active|lost|withdr)"


class EventCoding(NamedTuple):
    """What the values of a column mean. `event` is COLUMN=VALUE, and a value that does not compete is censored."""

    event: str
    competing: tuple[str, ...] = ()


def _key(text: str) -> str:
    return label_key(text.strip()).casefold()


def _words(text: str) -> str:
    return re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)).casefold().strip()


def _is_death(value: str) -> bool:
    words = _words(value)
    return bool(re.search(rf"\b{_DEATH}", words)) and not re.match(_NEGATION + _DEATH, words)


def _is_censored(value: str) -> bool:
    """As alive, no event and lost to follow-up plainly are. Withdrawn may be either, and uncensored is not."""
    words = _words(value)
    if value in _NO or value == "none" or re.match(rf"{_NEGATION}(event|dead)", words):
        return True
    return bool(re.search(_STILL_WITHOUT, words)) and not _is_death(value) and not re.match(_NEGATION, words)


def _is_named_for_no_event(name: str) -> bool:
    return bool(re.search(f"{_STILL_WITHOUT}|{_NAMES_IN_DOUBT}|{_NEGATION}(event|dead)", _words(name)))


def event_column(table: Table, option: str) -> str:
    """--event is COLUMN, or COLUMN=VALUE."""
    return table.find(option if option in table.names or "=" not in option else option.rpartition("=")[0])


def _cells(table: Table, name: str) -> pd.Series:
    return table.nominal(name).map(_key, na_action="ignore")


def _named_values(given: str | Sequence[str], values: list[str]) -> list[str]:
    """Several may be joined by commas, unless a cell has that very text."""
    texts = [given] if isinstance(given, str) else given
    return [_key(part) for text in texts for part in ([text] if _key(text) in values else text.split(","))]


def _value_of_event(name: str, values: list[str]) -> str | None:
    """Of one or two values, the one that means the event, if that is plain. It need not be among them."""
    if len(values) > 2 or (_is_named_for_no_event(name) and set(values) <= _YES | _NO | {"2"}):
        return None  # studies write a column named censored both ways round
    if values == ["1", "2"]:  # as R's survival package writes them
        return "2"
    happened = [value for value in values if value in _HAPPENED]
    others = [value for value in values if not _is_censored(value)]
    if len(happened) == 1 or (len(others) == 1 and len(values) == 2):
        return (happened or others)[0]
    return None if others else "1"


def find_coding(table: Table, option: str, censored: str | Sequence[str]) -> EventCoding:
    """From --event and --censored, and from the column's values where those are plain."""
    name = event_column(table, option)
    values = sorted(_cells(table, name).dropna().unique())
    where = f"Column {name!r} of {table.path} has {listed(values)}."
    without_event = _named_values(censored, values)
    if absent := [value for value in without_event if value not in values]:
        raise InputError(f"{where} --censored names {absent[0]}, which is none of them.")
    remaining = [value for value in values if value not in without_event]

    if option not in table.names and "=" in option:
        given = option.rpartition("=")[2]
    elif without_event and len(remaining) == 1:
        given = remaining[0]
    elif plain := _value_of_event(name, values):
        given = plain
    else:
        raise InputError(f"{where} Say which is the event, with --event {name}=VALUE.")
    events = _named_values(given, values)
    if set(events) & set(without_event):
        raise InputError(f"{listed(events)} cannot be both the --event and --censored.")

    others = [value for value in values if value not in events]
    if not without_event:
        causes = list(map(str, range(1, len(values) + 1))) if "0" in others else []  # 9 or 99 may mean unknown
        without_event = list(filter(_is_censored, others))
        in_doubt = [value for value in others if value not in [*without_event, *causes] and not _is_death(value)]
        if len(others) == 1 or not set(events) <= set(values):
            without_event += in_doubt
        elif in_doubt:
            raise InputError(
                f"{where} Say which of them mean that there was no event yet, with --censored VALUE,VALUE. "
                "Any other is then a competing event."
            )
    competing = [value for value in others if value not in without_event]
    return EventCoding(f"{name}={','.join(events)}", tuple(competing))


def read_statuses(table: Table, coding: EventCoding) -> np.ndarray:
    """NaN where the cell is empty."""
    cells = _cells(table, event_column(table, coding.event))
    events = _named_values(coding.event.rpartition("=")[2], list(cells.dropna().unique()))
    return np.select(
        [cells.isna(), cells.isin(events), cells.isin(coding.competing)], [np.nan, EVENT, COMPETING], CENSORED
    )


def check_times(table: Table, target: str, times: np.ndarray) -> None:
    if times.min() < 0:
        raise InputError(f"{table.place(target, int((times < 0).argmax()))}: a time to an event cannot be negative.")
