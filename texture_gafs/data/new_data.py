"""What each form of data supplies to a saved model: new examples, read as its training data were."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from texture_gafs.data.files.paths import FilePath
from texture_gafs.errors import InputError, listed, notify
from texture_gafs.fitted_model import Columns, FittedModel

if TYPE_CHECKING:
    from texture_gafs.data.leakage.grouping import Grouping
    from texture_gafs.data.tables.reading import Table


class Sources(NamedTuple):
    """The options that say which images and outlines are meant. `images` is a manifest's column."""

    masks: FilePath | None = None
    images: str | None = None
    roi: str | None = None
    skip_bad: bool = False


@dataclass(frozen=True)
class NewExamples:
    """`some` gives rows of them as `Model.columns` takes them, and `names` are the columns that identify them."""

    some: Callable[[slice], Any]
    names: Columns
    batch_size: int
    measurements: Columns | None = None
    picture: Callable[[int], np.ndarray] | None = None

    def __len__(self) -> int:
        return len(next(iter(self.names.values())))


def rows_of(columns: Columns, rows: slice) -> Columns:
    return {name: column[rows] for name, column in columns.items()}


class NewDataReader(ABC):
    reads_files: ClassVar[bool] = True  # whether an example is a file of its own, and a table a manifest
    has_structures: ClassVar[bool] = False

    def __init__(self, model: FittedModel, sources: Sources) -> None:
        if sources.roi is not None and not self.has_structures:
            raise InputError("--roi applies to a model of scans.")
        self.model = model
        self.sources = sources

    @abstractmethod
    def from_table(self, table: "Table") -> NewExamples:
        pass

    @abstractmethod
    def from_files(self, paths: list[Path]) -> NewExamples:
        pass

    def from_class_folders(self, paths: list[Path]) -> tuple[NewExamples, np.ndarray, "Grouping"]:
        """Also the class of each."""
        raise InputError(f"This model needs a table or manifest with its target, but {listed(paths)} is none.")

    def _columns(self, table: "Table", names: Sequence[str]) -> Columns:
        """As numbers or as categories, whichever the rules test."""
        spellings = self.model.ruleset.predictor.spellings
        columns = {}
        for name in names:
            if name not in spellings:
                columns[name] = table.numbers(table.find(name))
                continue
            columns[name] = table.categories(table.find(name))
            known = spellings[name]
            unseen = [value for value in set(columns[name].tolist()) if known.code(value) == known.other]
            if unseen:
                notify(
                    f"Column {name!r} of {table.path} has values that training did not see: {listed(sorted(unseen))}."
                )
        return columns
