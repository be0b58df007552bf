"""How each kind of output is recognised, so that a command replaces only its own."""

import re
from pathlib import Path

# Written into a picture's metadata, and after an array's last byte.
MAP, LABELS, PLANES = "texture-gafs map", "texture-gafs labels", "texture-gafs values"
_ENDS = 2**16  # bytes read at each end of a file

_PATTERNS = {
    "model": r'\A\s*\{\s*"format":\s*\d+,\s*"ruleset"',
    "checkpoint": r'\A\{"format": \d+, "seed": \d+, "fingerprint"',
    "results file": r'\A\{\s*"format":\s*\d+,\s*"data"',
    "report": r'\A\s*<!DOCTYPE html>.{0,400}(content="texture-gafs"|<title>Feature selection: )',
    "table of predictions": r"\A[^\n]*\bprediction,((confidence,)?rule_number,rule,match,missed|(score,)?unfamiliar)\b",
    "text of rules": r"\AFeatures \(\d+\): ",
    "table of rules": r"\Arule,conditions,label,",
    "rule set": r'\A\{\s*"format":\s*\d+,\s*"rules"',
    "Python export": r'\A(# Exported by texture-gafs|def \w+\(row\):\n    """Classify one row)',
    "SQL export": r"\A(-- Exported by texture-gafs|SELECT source\.\*, \(\n)",
    "ONNX export": r"\A.{0,8}texture-gafs",
    "table of areas": r"\Afile,number,class,pixels,share,objects,unfamiliar_pixels\n",
    "image of values": PLANES,
    "map": MAP,
    "label map": LABELS,
}


def _is_feature_table(header: str) -> bool:
    """A table to which someone has added a column, such as the classes, is theirs."""
    from texture_gafs.features.bank import feature_names

    known = tuple(f"_{name}" for bank in ("all", "ibsi") for name in feature_names(bank, colour=True))
    first, *others = header.split(",")
    return first == "file" and all(name in ("top", "left", "object") or f"_{name}".endswith(known) for name in others)


def is_output(path: Path, kind: str) -> bool:
    try:
        with path.open("rb") as stream:
            if kind == "table of features":
                return _is_feature_table(stream.readline(2**24).decode("latin-1").rstrip("\n"))
            ends = stream.read(_ENDS)
            stream.seek(max(path.stat().st_size - _ENDS, len(ends)))
            ends += stream.read()
    except OSError:
        return False
    return re.search(_PATTERNS[kind], ends.decode("latin-1"), re.DOTALL) is not None
