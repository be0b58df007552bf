"""Find each picture's annotation among label images, labelme files or the entries of a COCO file."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath

from texture_gafs.data.files.folders import MASK_WORD, files_below, is_image_name
from texture_gafs.data.files.matching import Mask, Named, folders_to, in_real_folder, is_good, match
from texture_gafs.data.images.reading import open_image
from texture_gafs.data.masks.coco import CocoImage, is_coco, read_coco
from texture_gafs.data.masks.drawing import OBJECT, Annotation
from texture_gafs.data.masks.label_images import ClassMasks, LabelImage, NoObjects, looks_like_a_mask
from texture_gafs.data.masks.labelme import LabelmeFile
from texture_gafs.errors import InputError, listed


@dataclass(frozen=True)
class Pairs:
    """The images that have an annotation, by position, with those annotations."""

    positions: list[int]
    annotations: list[Annotation]
    notes: list[str] = field(default_factory=list)


def _stem(name: str) -> str:
    """x.jpg.png is a mask of x.jpg."""
    stem = PurePath(name).stem
    return PurePath(stem).stem if is_image_name(Path(stem)) else stem


def annotation_of(path: Path, picture: Path | None = None) -> LabelImage | LabelmeFile:
    kind = LabelmeFile if path.suffix.lower() == ".json" else LabelImage
    return kind(path.absolute(), None if picture is None else picture.absolute())


def _masks_in_files(files: list[Path], root: Path) -> list[Mask]:
    if len(files) == 1 and files[0].suffix.lower() == ".json" and is_coco(files[0]):
        images = read_coco(files[0].absolute())
        return [
            Mask(each.file_name.stem, each.file_name.parent.parts, each, image_name=each.file_name.name)
            for each in images
        ]
    return [Mask(_stem(file.name), folders_to(file, root), annotation_of(file)) for file in files]


def _match(images: list[Path], masks: list[Mask], root: Path) -> tuple[list[list[Mask]], bool]:
    return match([Named(image.stem, image) for image in images], masks, root, OBJECT)


def separate(images: Sequence[Path], place: Path) -> tuple[list[int], list[Path]]:
    """The positions of the images that are no masks, and the annotation files in `place`. Both may lie together."""
    files = files_below(place) if place.is_dir() else [place]
    pictures = [file for file in files if is_image_name(file) or file == place]
    resolved = list(map(in_real_folder, images))
    root = place.resolve()
    outside = [position for position, image in enumerate(resolved) if not image.is_relative_to(root)]
    stems = {image.stem for image in images}
    documents = [file for file in files if file.suffix.lower() == ".json"]
    described = [file for file in documents if file.stem in stems]  # as labelme names them
    if outside and pictures and not described:
        return outside, pictures
    if not described and len(described := list(filter(is_coco, documents))) > 1:
        raise InputError(f"{place} holds several COCO files: {listed(described, 3)}. Name the one to use.")
    if outside or described:
        return outside or list(range(len(images))), described
    masks = [file for file in pictures if any(map(MASK_WORD.search, file.relative_to(place).with_suffix("").parts))]
    if len(masks) in (0, len(pictures)):
        masks = [file for file in pictures if looks_like_a_mask(open_image(file))]
    taken = set(map(in_real_folder, masks))
    return [position for position, image in enumerate(resolved) if image not in taken], masks


def _joined(image: Path, masks: list[Mask], is_by_class: bool) -> Annotation:
    if not is_by_class:
        return replace(masks[0].annotation, picture=image)
    names = [mask.class_name or "".join(mask.folders[-1:]) for mask in masks]
    has_subfolders = all(len(mask.folders) > 1 for mask in masks)
    is_named = all(mask.class_name for mask in masks) or (has_subfolders and len(set(names)) == len(names))
    if not is_named or not all(isinstance(mask.annotation, LabelImage) for mask in masks):
        raise InputError(f"{image} has several masks: {listed([mask.annotation.path for mask in masks], 3)}. Keep one.")
    return ClassMasks(tuple((name, mask.annotation.path) for name, mask in zip(names, masks, strict=True)), image)


def _notes_on_boxes(annotations: Sequence[Annotation]) -> list[str]:
    ids = [number for each in annotations if isinstance(each, CocoImage) for number in each.without_outline]
    if not ids:
        return []
    return [f"These annotations of {annotations[0].path} have no outline, so their boxes have no label: {listed(ids)}."]


def pair(images: Sequence[Path], place: Path, may_lack: bool = False) -> Pairs:
    """Find each image's annotation in a folder or a file.

    With `may_lack`, a good part needs none, and an image that labelme or COCO does not describe is left out.
    """
    positions, files = separate(images, place)
    if not files and len(positions) == len(images):
        raise InputError(f"There are no masks, and no labelme or COCO files for these images, in {place}.")
    if not positions:
        raise InputError(f"Cannot tell the images from their masks in {place}. Name the masks x_mask for the image x.")
    root = place.resolve() if place.is_dir() else place.resolve().parent
    masks = _masks_in_files(files, root)
    if len(positions) == 1 and place.is_file() and len(masks) == 1:
        only = replace(masks[0].annotation, picture=images[positions[0]].absolute())
        return Pairs(positions, [only], _notes_on_boxes([only]))
    own = [in_real_folder(images[position]) for position in positions]
    found, is_loose = _match(own, masks, root)
    is_by_class = max(map(len, found)) > 1 or len({mask.class_name for each in found for mask in each}) > 1
    is_described = not isinstance(masks[0].annotation, LabelImage)

    pairs = Pairs([], [])
    owner_of: dict[int, Path] = {}
    left_out = []
    for position, image, its_masks in zip(positions, own, found, strict=True):
        if its_masks:
            other = owner_of.setdefault(id(its_masks[0]), image)
            if other.parent != image.parent:
                raise InputError(
                    f"{other} and {image} would share the mask {its_masks[0].annotation.path}. "
                    "Put the masks in subfolders that are named as those of the images."
                )
            pairs.annotations.append(_joined(image, its_masks, is_by_class))
        elif may_lack and is_good(image):
            pairs.annotations.append(NoObjects(image))
        elif may_lack and is_described and any(found):
            left_out.append(images[position])
            continue
        else:
            remedy = " For an image with no object, save an empty mask, or put it in a folder named good."
            raise InputError(
                f"{images[position]} has no mask in {place}. Name one {image.stem}, such as {image.stem}.png."
                + (remedy if may_lack and any(found) else "")
            )
        pairs.positions.append(position)

    if n_good := sum(isinstance(each, NoObjects) for each in pairs.annotations):
        pairs.notes.append(f"{n_good:,} images of good parts have no mask, and count as background throughout.")
    pairs.notes.extend(_notes_on_boxes([each.annotation for own in found for each in own]))
    if left_out:
        pairs.notes.append(f"Left out, as they are not annotated: {listed(left_out, 3)}.")
    if is_loose:
        pairs.notes.append(
            f"Masks are paired by part of their names: {own[0].name} with {pairs.annotations[0].path.name}."
        )
    return pairs


def masks_of(images: Sequence[Path], files: Sequence[Path], root: Path) -> list[Path | None]:
    """For each image, one of `files` that would be taken for its mask."""
    masks = _masks_in_files(list(files), root.resolve())
    found, _ = _match(list(map(in_real_folder, images)), masks, root.resolve())
    return [own[0].annotation.path if own else None for own in found]
