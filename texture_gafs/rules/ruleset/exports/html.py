"""The printed tables, for a notebook."""

from html import escape

from texture_gafs.rules.ruleset.footnotes import instructions
from texture_gafs.rules.ruleset.printing import PrintedTable, Printer
from texture_gafs.rules.ruleset.schema import Description


def _table(table: PrintedTable) -> str:
    sides = ["left" if side == "<" else "right" for side in table.sides]

    def row(cells: list[str], tag: str) -> str:
        pairs = zip(sides, map(escape, cells), strict=True)
        return "<tr>" + "".join(f'<{tag} style="text-align:{side}">{cell}</{tag}>' for side, cell in pairs) + "</tr>"

    body = "".join(row(cells, "td") for cells in table.rows[1:])
    return f"<table><thead>{row(table.rows[0], 'th')}</thead><tbody>{body}</tbody></table>"


def to_html(ruleset: Description) -> str:
    printer = Printer(ruleset)
    sentences = "<br>".join(map(escape, instructions(ruleset, printer)))
    risks = printer.last_table()
    return f"{''.join(map(_table, printer.tables()))}<p>{sentences}</p>{'' if risks is None else _table(risks)}"
