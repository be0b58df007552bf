"""Reading a CSV of 10 million cells, beside pandas: python -m benchmarks.reading"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measuring import duration, print_table, seconds
from texture_gafs.io import read_table


def _tables() -> dict[str, tuple[pd.DataFrame, dict[str, str]]]:
    rng = np.random.default_rng(0)
    numbers = pd.DataFrame(rng.normal(size=(500_000, 20)).round(4)).add_prefix("x")
    words = {f"x{n}": rng.choice(["tin", "zinc", "iron, cast"], len(numbers)) for n in range(5)}
    return {
        "500,000 × 20 decimals": (numbers, {}),
        "500,000 × 20 whole numbers": ((numbers * 100).astype(int), {}),
        "the same size, with quoted text and NA": (numbers.mask(numbers > 2).assign(**words), {"na_rep": "NA"}),
        "the same size, with semicolons and decimal commas": (numbers, {"sep": ";", "decimal": ","}),
        "2,000 × 5,000 decimals": (pd.DataFrame(numbers.to_numpy().reshape(2000, -1)).add_prefix("x"), {}),
    }


def _ours(path: Path) -> pd.DataFrame:
    table = read_table(path)
    return pd.DataFrame({name: table.typed(name) for name in table.names}, copy=False)


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, (table, options) in _tables().items():
            table.to_csv(path, index=False, **options)
            told = {key: value for key, value in options.items() if key != "na_rep"}
            ours, theirs = seconds(partial(_ours, path), 3), seconds(partial(pd.read_csv, path, **told), 3)
            rows.append([name, duration(ours), duration(theirs), f"{ours / theirs:.2f}"])
    print_table(("CSV", "Ours", "pandas.read_csv", "Ours ÷ pandas"), rows)


if __name__ == "__main__":
    main()
