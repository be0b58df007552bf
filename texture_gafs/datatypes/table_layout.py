"""What a model remembers of the table or manifest that it was fitted on."""

from dataclasses import dataclass

from texture_gafs.datatypes.cells import DecimalMark


@dataclass(frozen=True)
class TableLayout:
    """How a training table was written.

    Attributes
    ----------
    target : the column that was predicted
    decimal, delimiter : the file's, where it showed them
    missing : its spellings of a missing value
    has_header : False if its columns are known only by their positions
    groups : the column whose rows were kept on one side of every split
    counts : the column that said how many cases each row stood for
    event : for a time to an event, the column and the value that said it happened, as COLUMN=VALUE
    competing : that column's values for competing events
    """

    target: str = ""
    decimal: DecimalMark | None = None
    delimiter: str | None = None
    missing: tuple[str, ...] = ()
    has_header: bool = True
    groups: str | None = None
    event: str | None = None
    competing: tuple[str, ...] = ()
    counts: str | None = None
