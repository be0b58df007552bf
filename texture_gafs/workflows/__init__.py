"""What the commands do, as library calls: from files to a comparison, a model, predictions or a map."""

from texture_gafs.workflows.applying import extract, map_image, predict
from texture_gafs.workflows.comparing import Results, compare
from texture_gafs.workflows.dataset import Dataset, Reading
from texture_gafs.workflows.fitting import fit
from texture_gafs.workflows.loading import load

__all__ = ["Dataset", "Reading", "Results", "compare", "extract", "fit", "load", "map_image", "predict"]
