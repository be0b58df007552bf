"""python -m benchmarks.ablation [stages constants selector genetic leakage] [NAME=VALUE ...]

With NAME=VALUE, only those changes are tried, in the part that is named.
"""

import ast
import sys
import warnings

from benchmarks.ablation import genetic, leakage, learner, selector

_PARTS = {
    "stages": learner.stages,
    "constants": learner.constants,
    "selector": selector.main,
    "genetic": genetic.main,
    "leakage": leakage.main,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")  # classes with fewer rows than folds
    changes = [
        {name: ast.literal_eval(value) for name, value in (pair.split("=") for pair in each.split(","))}
        for each in sys.argv[1:]
        if "=" in each
    ]
    for part in [each for each in sys.argv[1:] if each in _PARTS] or _PARTS:
        _PARTS[part](changes)
