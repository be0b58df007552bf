"""A manifest: a table with a row for each image, which may also name its mask and hold measurements."""

from dataclasses import replace

from texture_gafs.data.files.folders import MASK_WORD
from texture_gafs.data.images.image_set import ImageSet, inspect_images, sources_of
from texture_gafs.data.options import Options
from texture_gafs.data.tables.file_columns import files_in, has_files, image_columns, listed_images
from texture_gafs.data.tables.loading import read_rows
from texture_gafs.data.tables.reading import Table
from texture_gafs.errors import listed

_MOST_COLUMNS = 16  # a wider table is one of measurements, unless --images says otherwise


def file_columns(table: Table, names: list[str], options: Options) -> list[str]:
    """The columns that name files, that of the images first. There are none if the table is no manifest."""
    named = image_columns(table, names)
    present = [name for name in named if has_files(table, name)]
    if options.manifest.images is not None:
        return list(dict.fromkeys([table.find(options.manifest.images), *present]))
    if named and not present:
        if len(names) - len(named) < 2:  # it holds nothing else to learn from, so the first missing file is named
            files_in(table, named[0])
        table.notes.append(f"The images that {named[0]!r} names are not there, so only the other columns are used.")
    if len(names) > _MOST_COLUMNS and options.labels.labels is None:
        return []  # such as the output of `extract`, with the classes added
    not_images = {
        str(name).casefold() for name in (options.labels.labels, options.pixels.masks, options.columns.target)
    }
    return sorted(present, key=lambda name: name.casefold() in not_images or bool(MASK_WORD.search(name)))


def has_label_images(table: Table, names: list[str], files: list[str], options: Options) -> bool:
    """Whether the target is a label image."""
    if options.labels.labels is not None:
        return True
    if options.columns.target is not None:
        return table.find(options.columns.target) in files[1:]
    return options.pixels.masks is None and len(files) > 1 and set(names) == set(files)


def from_manifest(table: Table, names: list[str], files: list[str], options: Options, n_jobs: int | None) -> ImageSet:
    rows = read_rows(table, [name for name in names if name not in files], options, has_images=True)
    images = listed_images(table, files[0], files[1:], options.pixels.masks)
    notes = list(rows.notes)
    if rows.features.shape[1]:
        notes.append(f"Also offered to the rules, and then needed to predict: {listed(list(rows.features))}.")
    grouping = replace(rows.grouping, is_in_doubt=False)
    image_set = inspect_images(sources_of(images, rows.y.tolist()), table.path.name, grouping, options, n_jobs)
    return replace(image_set, notes=notes, is_masked=images.masks is not None, manifest=rows, column=files[0])
