"""The public names for reading images and tables. Each form of data has its readers in `data`."""

from texture_gafs.data.images.image_files import ImageFiles
from texture_gafs.data.images.reading import open_image, read_image
from texture_gafs.data.tables.reading import Table, read_table

__all__ = ["ImageFiles", "Table", "open_image", "read_image", "read_table"]
