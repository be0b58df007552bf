"""Some of a table's rows or columns, and an estimator that knows which columns are left."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, clone
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline

from texture_gafs.errors import InputError
from texture_gafs.rules.preprocessing.encoding import positions_of

COLUMN_SETTINGS = ("transformers", "nominal", "keep", "categorical_features", "monotonic_cst", "interaction_cst")


def take(X: Any, rows: Any, mask: np.ndarray) -> Any:
    columns = np.flatnonzero(mask)
    return X.iloc[rows, columns] if isinstance(X, pd.DataFrame) else X[:, columns][rows]


def take_rows(values: Any, rows: np.ndarray | list[int]) -> Any:
    """Rows of a frame, an array or a list. None stays None."""
    if isinstance(values, pd.DataFrame):
        return values.iloc[rows]
    if issparse(values):
        return values[rows]
    return None if values is None else np.asanyarray(values)[rows]


def _still_there(columns: Any, names: tuple[str, ...], mask: np.ndarray) -> Any:
    """One of a ColumnTransformer's selections, as positions among the columns in `mask`."""
    if callable(columns):
        return columns
    places = pd.Series(np.where(mask, np.cumsum(mask) - 1, -1), names)
    by_name = any(
        isinstance(each, str)
        for each in np.ravel([columns.start, columns.stop] if isinstance(columns, slice) else columns).tolist()
    )
    found = (places.loc if by_name else places.iloc)[columns]
    return found[found >= 0].tolist() if np.ndim(found) else int(found) if found >= 0 else []


def _following(setting: str, value: Any, names: tuple[str, ...], mask: np.ndarray) -> Any:
    if setting == "transformers":
        return [(name, step, _still_there(own, names, mask)) for name, step, own in value]
    if setting in ("nominal", "keep"):
        return _still_there(positions_of(value, names, setting), names, mask)
    if setting == "interaction_cst":
        return [own for each in value if (own := _still_there(list(each), names, mask))] or None
    if isinstance(value, dict):
        places = np.cumsum(mask) - 1
        signs = dict(zip(positions_of(list(value), names, setting), value.values(), strict=True))
        by_position = np.zeros(mask.sum(), int)
        for position, sign in signs.items():
            by_position[places[position]] += sign * mask[position]
        return by_position.tolist()
    return (
        np.asarray(value)[mask].tolist()
        if setting == "monotonic_cst"
        else _still_there(list(value), names, mask) or None
    )


def _keeps_columns(step: Any) -> bool:
    """Whether each column comes out in its place."""
    if isinstance(step, SimpleImputer):
        return not step.add_indicator
    return step is None or step == "passthrough" or isinstance(step, OneToOneFeatureMixin)


def _follow(step: Any, names: tuple[str, ...], mask: np.ndarray, moved_by: Any) -> None:
    """Rewrite, in place, the settings that name columns. `moved_by` is an earlier step that rearranges them."""
    if isinstance(step, Pipeline):
        for _, each in step.steps:
            _follow(each, names, mask, moved_by)
            moved_by = moved_by if moved_by is not None or _keeps_columns(each) else each
        return
    for setting, value in list(vars(step).items()) if isinstance(step, BaseEstimator) else ():
        names_columns = (
            setting in COLUMN_SETTINGS
            and value is not None
            and not (isinstance(value, str) and setting not in ("nominal", "keep"))
        )
        if names_columns and (setting != "transformers" or not all(callable(each[2]) for each in value)):
            if moved_by is not None:
                raise InputError(
                    f"{type(step).__name__}'s {setting} name columns that {type(moved_by).__name__} has made, so they "
                    "cannot follow a subset. Put it first, or pick its columns with make_column_selector."
                )
            setattr(step, setting, _following(setting, value, names, mask))
        elif isinstance(value, BaseEstimator) and not isinstance(step, ColumnTransformer):
            draws_columns = (
                setting == "final_estimator"
                or hasattr(step, "bootstrap_features")
                or hasattr(step, "n_features_to_select")
            )
            _follow(value, names, mask, step if draws_columns else moved_by)
        elif setting in ("estimators", "transformer_list"):
            for _, each in value:
                _follow(each, names, mask, moved_by)


def estimator_for(estimator: Any, names: tuple[str, ...], mask: np.ndarray) -> Any:
    """A fresh copy for some of the columns. Settings that name columns follow them to their new places."""
    fresh = clone(estimator)
    _follow(fresh, names, mask, None)
    return fresh
