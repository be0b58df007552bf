"""The table of methods, for the terminal and the page alike."""

import textwrap
from collections.abc import Callable
from typing import NamedTuple

from texture_gafs.errors import listed
from texture_gafs.report.findings import Record, Summary, conclusion, featured_method, title_of
from texture_gafs.utils.formatting import aligned, show

_MOST_LISTED = 30


class Column(NamedTuple):
    """Shown if any method has a value under `key`."""

    key: str
    heading: str
    write: Callable[[Summary], str]
    meaning: str
    in_terminal: bool = True


def _plain(key: str, heading: str, form: str, meaning: str, in_terminal: bool = True) -> Column:
    return Column(key, heading, lambda method: format(method[key], form), meaning, in_terminal)


def _held_out(method: Summary) -> str:
    spread = f" ± {100 * method['accuracy_spread']:.1f}" if method["accuracies"][1:] else ""
    return f"{100 * method['accuracy']:.1f}{spread}"


_COLUMNS = (
    Column(
        "accuracy",
        "held-out %",
        _held_out,
        "Accuracy on data that no search or rule had seen: the mean and standard deviation over the splits.",
    ),
    Column(
        "search_accuracy",
        "search's own %",
        lambda method: f"{100 * method['search_accuracy']:.1f}",
        "Accuracy on the data that guided the search. It was optimised, so it is no estimate.",
    ),
    Column(
        "gain_interval",
        "gain over all",
        lambda method: "{:+.1f} to {:+.1f}".format(*(100 * bound for bound in method["gain_interval"])),
        "A 95% interval, in points, for the gain over all features. It allows for overlapping splits.",
        in_terminal=False,
    ),
    _plain("n_features", "features", ".1f", "Features kept, on average."),
    _plain("variance_kept", "variance", ".0%", "The share of the images' variance in the components kept."),
    _plain("n_rules", "rules", ".1f", "Rules learnt, on average."),
    _plain(
        "fitness", "fitness", ".1f", "Vafaie and De Jong's, on the search's hold-out: 0 to 200, and lower is better."
    ),
    _plain("regret", "from optimum", ".2f", "Fitness above that of the best of all subsets."),
    _plain("stability", "stability", ".2f", "1 if every split chose the same features, 0 if as by chance.", False),
    _plain("evaluations", "evaluations", ",.0f", "Distinct subsets scored in one search."),
    _plain("seconds", "seconds", ".2f", "For one search and its final fit."),
)


def method_table(record: Record, for_terminal: bool = False) -> tuple[list[Column], list[list[str]]]:
    """The columns, and for each method its title followed by a cell for each."""
    methods = record["methods"]
    columns = [each for each in _COLUMNS if any(method[each.key] is not None for method in methods)]
    columns = [each for each in columns if each.in_terminal or not for_terminal]
    rows = [
        [title_of(method, record), *("-" if method[each.key] is None else each.write(method) for each in columns)]
        for method in methods
    ]
    return columns, rows


def summary_text(record: Record) -> str:
    columns, rows = method_table(record, for_terminal=True)
    lines = [*aligned([["method", *(each.heading for each in columns)], *rows]), ""]
    lines += [*textwrap.wrap(" ".join(conclusion(record)), 100), ""]
    chosen = [each for each in record["methods"] if each["features"] is not None and each["name"] != "all"]
    lines += ["Features chosen in the first split:"] if chosen else []
    for method in chosen:
        names = list(map(show, method["features"]))
        lines.append(f"  {title_of(method, record)}: {listed(names, _MOST_LISTED)}")
    if (featured := featured_method(record))["rules"]:
        lines += ["", f"Rules of {title_of(featured, record)} in the first split:", *featured["rules"]]
    return "\n".join(lines).rstrip()
