"""What a record says, in plain words."""

from typing import Any

import numpy as np

Record = dict[str, Any]
Summary = dict[str, Any]  # one of a record's "methods"


def title_of(method: Summary, record: Record) -> str:
    has_several = len({each["classifier"] for each in record["methods"]}) > 1
    return f"{method['name']} + {method['classifier']}" if has_several else method["name"]


def featured_method(record: Record) -> Summary:
    """The GA or elimination if one ran, or else the last method, with the first classifier.

    Not the most accurate one: picking that by its held-out figure would make the figure too good.
    """
    own = [each for each in record["methods"] if each["classifier"] == record["methods"][0]["classifier"]]
    return max(
        reversed(own),
        key=lambda each: (
            each["name"].startswith(("ga", "elimination", "auto")),
            each["features"] is not None,
            each["name"] != "all",
        ),
    )


def _against_all(method: Summary, record: Record) -> str:
    everything = next(each for each in record["methods"] if each["name"] == "all")
    others = f"Using all the features gave {100 * everything['accuracy']:.1f}%"
    interval = method["gain_interval"]
    if interval is None:
        return f"{others}; one split cannot tell whether the difference is real."
    verdict = "measurably better" if interval[0] > 0 else "measurably worse" if interval[1] < 0 else ""
    bounds = f"95% interval {100 * interval[0]:+.1f} to {100 * interval[1]:+.1f} points"
    return (
        f"{others}, so "
        + (f"selection is {verdict}" if verdict else "the difference is within chance")
        + f" ({bounds})."
    )


def _against_guessing(method: Summary) -> str:
    counts = np.sum(method["confusion"], axis=1)
    guessing = counts.max() / counts.sum()
    verdict = (
        ": the features tell little or nothing about the class"
        if method["accuracy"] < guessing + 0.05 * (1 - guessing) + method["accuracy_spread"]
        else ""
    )
    return f"The majority-class baseline is {guessing:.1%}{verdict}."


def conclusion(record: Record) -> list[str]:
    method = featured_method(record)
    unit = record["data"]["unit"]
    rules = "" if method["n_rules"] is None else f" and {method['n_rules']:.0f} rules"
    offered = f"{method['n_features']:.0f} of {method['n_features_offered']:.0f} features"
    outcome = f"{100 * method['accuracy']:.1f}% of unseen {unit} were correct (method: {title_of(method, record)})"
    sentences = [f"With about {offered}{rules}, {outcome}."]
    if method["gain"] is not None:
        sentences.append(_against_all(method, record))
    if method["confusion"] is not None:
        sentences.append(_against_guessing(method))
    if method["stability"] is not None and method["stability"] < 0.4:
        sentences.append("The chosen features vary from split to split: read them as one good set among several.")
    if any("time" in each["stop_reasons"] for each in record["methods"]):
        sentences.append("Some searches were cut short by the time limit, so another run may differ.")
    return sentences
