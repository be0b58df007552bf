"""Files to arrays and tables, and back."""

from texture_gafs.io.images import ImageFiles, read_image
from texture_gafs.io.tables import Table, read_table

__all__ = ["ImageFiles", "Table", "read_image", "read_table"]
