"""One HTML page that needs no other file, no network and no script."""

from collections import Counter
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from texture_gafs.report import plots
from texture_gafs.report.findings import Record, conclusion, featured_method, title_of
from texture_gafs.report.methods_table import method_table
from texture_gafs.report.pictures import Gallery
from texture_gafs.report.record import check_record
from texture_gafs.utils.formatting import printable

_MOST_FEATURES = 25
_MOST_CLASSES = 20
_MOST_CONFUSIONS = 20


def _frequent_features(methods: list[dict[str, Any]], featured: dict[str, Any]) -> list[str]:
    total: Counter[str] = Counter()
    for method in methods:
        total.update(method["frequencies"])
    own = featured["frequencies"] or {}
    return sorted(total, key=lambda name: (-own.get(name, 0), -total[name]))[:_MOST_FEATURES]


def commonest_confusions(classes: list[str], confusion: Any) -> list[tuple[int, str, str]] | None:
    """What is shown in place of a matrix that is too wide."""
    if confusion is None or len(classes) <= _MOST_CLASSES:
        return None
    cells = (
        (count, classes[i], classes[j]) for i, row in enumerate(confusion) for j, count in enumerate(row) if i != j
    )
    return sorted((cell for cell in cells if cell[0]), key=lambda cell: -cell[0])[:_MOST_CONFUSIONS]


def fill(template: str, **values: Any) -> str:
    """`template` is a path within the package."""
    environment = Environment(loader=PackageLoader("texture_gafs", "."), autoescape=True, undefined=StrictUndefined)
    return printable(environment.get_template(template).render(**values))


def render(record: Record, gallery: Gallery | None = None) -> str:
    """The report of a record, such as one read back from results.json."""
    check_record(record)
    featured = featured_method(record)
    classes = record["data"]["classes"]
    own = [each for each in record["methods"] if each["classifier"] == featured["classifier"]]
    selecting = [each for each in own if each["frequencies"] and each["name"] != "all"]
    columns, rows = method_table(record)
    return fill(
        "report/report.html.jinja",
        record=record,
        data=record["data"],
        gallery=gallery or Gallery(),
        featured=featured,
        title_of=lambda method: title_of(method, record),
        conclusion=conclusion(record),
        columns=columns,
        rows=rows,
        own_methods=own,
        selecting=selecting,
        frequent=_frequent_features(selecting, featured),
        confusions=commonest_confusions(classes, featured["confusion"]),
        search_plots=[*plots.curves(record), *plots.fronts(record)],
        eigen_plots=list(plots.eigen_plots(record)) if any(each["variance_kept"] is not None for each in own) else [],
    )
