"""The printed table, for a notebook."""

from html import escape

from texture_gafs.rules.description import Description
from texture_gafs.rules.printing import Line, legend_of, lines_of


def _row(line: Line, tag: str) -> str:
    sides = ("left" if name in ("label", "premise") else "right" for name in line._fields)
    cells = (f'<{tag} style="text-align:{side}">{escape(cell)}</{tag}>' for side, cell in zip(sides, line, strict=True))
    return f"<tr>{''.join(cells)}</tr>"


def to_html(ruleset: Description) -> str:
    heading, *lines = lines_of(ruleset)
    body = "".join(_row(line, "td") for line in lines)
    legend = "<br>".join(map(escape, legend_of(ruleset)))
    return f"<table><thead>{_row(heading, 'th')}</thead><tbody>{body}</tbody></table><p>{legend}</p>"
