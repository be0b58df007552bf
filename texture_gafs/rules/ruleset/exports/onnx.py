"""A rule set as an ONNX graph, in double precision. It is the predictor's arrays and steps."""

import re
import unicodedata
from collections import defaultdict
from typing import Any

import numpy as np

from texture_gafs.datatypes.cells import INVISIBLE_CHARACTERS
from texture_gafs.errors import InputError
from texture_gafs.rules.ruleset.category_matching import Spelling, with_decomposed_accents
from texture_gafs.rules.ruleset.predictor import LEAST_TRUST, Predictor
from texture_gafs.rules.ruleset.schema import Description

try:
    from onnx import TensorProto, helper, numpy_helper
except ImportError as error:
    raise InputError("An ONNX export needs onnx: install texture-gafs with its [onnx] extra.") from error

_OPSET = 20  # the first with regular expressions
_ML_OPSET = 2
_IR_VERSION = 9
_UNSEEN = "".join(each for each, plain in INVISIBLE_CHARACTERS.items() if not plain)
_SPACE = " " + "".join(each for each, plain in INVISIBLE_CHARACTERS.items() if plain)


class _Graph:
    """An operand is a tensor's name, or a constant."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def _named(self, operand: Any) -> str:
        if not isinstance(operand, str):
            array = np.asarray(operand)
            array = array.astype(object) if array.dtype.kind == "U" else array
            self.constants.append(numpy_helper.from_array(array, f"/constant/{len(self.constants)}"))
            return self.constants[-1].name
        return operand

    def __call__(self, operator: str, *operands: Any, name: str = "", **attributes: Any) -> str:
        name = name or f"/{operator}/{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, list(map(self._named, operands)), [name], **attributes))
        return name

    def rows(self, tensors: list[str]) -> str:
        return self("Concat", *(self("Unsqueeze", each, [0]) for each in tensors), axis=0)

    def real(self, tensor: str) -> str:
        return self("Cast", tensor, to=TensorProto.DOUBLE)


def _pattern(text: str) -> str:
    """A regular expression for the cells that are this text once they are tidied."""
    letters = []
    for letter in text:
        forms = dict.fromkeys([letter, unicodedata.normalize("NFD", letter)])
        letters.append(f"[{_SPACE}]" if letter == " " else f"(?:{'|'.join(map(re.escape, forms))})")
    return f"[{_UNSEEN}]*".join(letters)


def _code(graph: _Graph, column: str, spelling: Spelling) -> str:
    """ONNX can neither trim nor fold text. So a cell that is not listed is matched against each value's spellings."""
    patterns = defaultdict(list)
    for text, code in spelling.folded.items():
        patterns[True, code].append(f"(?i:{_pattern(text)})")
    for text, code in spelling.exact.items():
        if spelling.folded.get(text.casefold()) != code:
            patterns[False, code].append(_pattern(text))
        elif text.lower() != text.casefold():  # as ß is folded to ss
            patterns[True, code].append(f"(?i:{_pattern(text)})")
    found = graph("Expand", spelling.other, graph("Shape", column))
    padding = rf"[\s\pZ{_UNSEEN}]*"
    for number, code in spelling.numbers.items():
        is_match = graph(
            "RegexFullMatch",
            column,
            pattern=rf"{padding}{re.escape(number)}{'' if '.' in number else '[.]'}0+{padding}",
        )
        found = graph("Where", is_match, code, found)
    for (_, code), forms in sorted(patterns.items(), reverse=True):  # an exact match comes last, and so wins
        is_match = graph("RegexFullMatch", column, pattern=f"{padding}(?:{'|'.join(forms)}){padding}")
        found = graph("Where", is_match, code, found)
    keys, codes = zip(*with_decomposed_accents(spelling.exact).items(), strict=True)
    listed = graph(
        "LabelEncoder", column, keys_strings=keys, values_int64s=codes, default_int64=-2, domain="ai.onnx.ml"
    )
    return graph("Where", graph("Equal", listed, -2), found, listed)


def _met(graph: _Graph, predictor: Predictor, inputs: list[str]) -> str:
    """`inputs` names the tensor of each of the predictor's features."""
    bounds = predictor.bounds
    sets = predictor.sets
    parts = []
    if len(bounds.source):
        numbers = graph.rows([inputs[source] for source in bounds.source])
        is_met = graph("Equal", graph("Greater", numbers, bounds.threshold), bounds.is_above)
        distance = graph("Mul", graph("Abs", graph("Sub", numbers, bounds.threshold)), bounds.slope)
        met = graph("Max", graph("Max", graph("Sub", bounds.near, distance), bounds.floor), graph.real(is_met))
        parts.append(graph("Where", graph("Equal", numbers, numbers), met, bounds.if_missing))
    input_of = dict(zip(predictor.features, inputs, strict=False))
    codes = {name: _code(graph, input_of[name], spelling) for name, spelling in predictor.spellings.items()}
    if len(sets.source):
        places = graph("Add", graph.rows([codes[predictor.features[source]] for source in sets.source]), sets.start)
        parts.append(graph("Gather", sets.table, places))
    ones = graph("Unsqueeze", graph("Expand", 1.0, graph("Shape", inputs[0])), [0])
    return graph("Concat", *parts, ones, axis=0)


def _folded(graph: _Graph, operator: str, tensors: list[str]) -> str:
    """One at a time, since a reduction is free to take another order."""
    result, *others = tensors
    for other in others:
        result = graph(operator, result, other)
    return result


def _decide(graph: _Graph, predictor: Predictor, matches: str) -> None:
    if predictor.decision == "best":
        rule = graph("ArgMax", own := graph("Slice", matches, [0], [-1], [0]), axis=0, keepdims=0)
        winner = graph("Gather", predictor.rule_classes, rule)
        best = graph("ReduceMax", own, [0], keepdims=0)
        trust = graph("Max", graph("Mul", graph("Gather", predictor.precisions, rule), best), LEAST_TRUST)
        is_winner = graph.real(graph("Equal", np.arange(len(predictor.classes))[:, None], winner))
        shares = graph("Add", graph("Mul", graph("Sub", 1.0, trust), predictor.priors), graph("Mul", is_winner, trust))
    else:
        terms = zip(predictor.term_rules, predictor.term_points, strict=True)
        totals = _folded(
            graph, "Add", [graph("Mul", graph("Gather", matches, rules), points) for rules, points in terms]
        )
        scores = graph("Mul", totals, predictor.unit)
        if predictor.decision == "sum":
            if predictor.link != "identity":
                scores = graph("Exp", scores) if predictor.link == "log" else graph("Max", scores, 0.0)
            graph("Squeeze", scores, [0], name="prediction")
            return
        winner = graph("ArgMax", graph("Add", totals, predictor.offsets), axis=0, keepdims=0)
        shares = graph("Softmax", scores, axis=0)
    graph("Gather", predictor.classes, winner, name="prediction")
    graph("Transpose", shares, name="probabilities")


def to_onnx(ruleset: Description, notes: str = "") -> bytes:
    predictor = Predictor(ruleset)
    graph = _Graph()
    features = predictor.features or ruleset.feature_names[:1]  # with no rule, an input still gives the number of rows
    if {"prediction", "probabilities"} & set(features):
        raise InputError("An ONNX export cannot have a feature named prediction or probabilities.")
    headers = list(map(ruleset.cells.header, features))
    met = _met(graph, predictor, headers)
    _decide(graph, predictor, _folded(graph, "Mul", [graph("Gather", met, places) for places in predictor.factors]))
    inputs = [
        helper.make_tensor_value_info(
            header,
            TensorProto.STRING if name in predictor.spellings or name in ruleset.categories else TensorProto.DOUBLE,
            ["rows"],
        )
        for name, header in zip(features, headers, strict=True)
    ]
    label_type = (
        TensorProto.DOUBLE if ruleset.is_regression else helper.np_dtype_to_tensor_dtype(predictor.classes.dtype)
    )
    outputs = [
        helper.make_tensor_value_info("prediction", label_type, ["rows"]),
        helper.make_tensor_value_info("probabilities", TensorProto.DOUBLE, ["rows", len(ruleset.classes)]),
    ]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "rules", inputs, outputs[: 2 - ruleset.is_regression], graph.constants),
        opset_imports=[helper.make_opsetid("", _OPSET), helper.make_opsetid("ai.onnx.ml", _ML_OPSET)],
        ir_version=_IR_VERSION,
        producer_name="texture-gafs",
        doc_string=notes,
    )
    return model.SerializeToString()
