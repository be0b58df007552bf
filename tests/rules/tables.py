import numpy as np
import pandas as pd


def messy_table(seed, n_rows=150, n_classes=3):
    """Numbers, text, booleans and gaps, under awkward names, with one label in ten drawn at random."""
    rng = np.random.default_rng(seed)
    size, tiny = rng.normal(size=n_rows), rng.normal(size=n_rows)
    colour, flag = rng.choice(["red", "it's", "a,b", "<b>", "=1+1"], n_rows), rng.random(n_rows) < 0.5
    labels = ((size > 0) * 1 + np.isin(colour, ["red", "<b>"]) + (flag & (tiny > 0))) % n_classes
    labels = np.where(rng.random(n_rows) < 0.1, rng.integers(n_classes, size=n_rows), labels)
    columns = {
        'size "cm"': size * 100,
        "select": tiny * 1e-7,
        "{colour}\n<script>": colour.astype(object),
        "größe'": flag,
    }
    X = pd.DataFrame(columns)
    for name in X.columns[:3]:
        X[name] = X[name].mask(rng.random(n_rows) < 0.08)
    return X, np.array(["=1+1", "O'Neil", '"""', "d"])[labels]
