"""The forms in which a model can be exported."""

from collections.abc import Callable
from typing import NamedTuple

from texture_gafs.rules.ruleset import exports
from texture_gafs.rules.ruleset.schema import Description


class Form(NamedTuple):
    """`write` takes the rules, some lines of notes to start with, and the name of the table that a query reads."""

    suffix: str
    write: Callable[[Description, list[str], str], str | bytes]


def _comments(mark: str, notes: list[str]) -> str:
    return "".join(f"{mark} {note}\n" for note in notes)


FORMS = {
    "python": Form(".py", lambda rules, notes, _: _comments("#", notes) + exports.to_python(rules, "predict")),
    "sql": Form(".sql", lambda rules, notes, table: _comments("--", notes) + exports.to_sql(rules, table)),
    "onnx": Form(".onnx", lambda rules, notes, _: exports.to_onnx(rules, "\n".join(notes))),
}
