"""PNG, JPEG, BMP and TIFF files as grey pictures."""

import warnings
from pathlib import Path

import numpy as np

from fabkit.core.errors import FabkitError
from fabkit.formats.files import check_file, check_size, damage_named

TIFF_SUFFIXES = (".tif", ".tiff")
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".webp", ".pgm", *TIFF_SUFFIXES)
LUMA = np.array([0.299, 0.587, 0.114])


def _stored(path: Path) -> tuple[np.ndarray, bool]:
    """The stored numbers, and whether their last axis holds colour or opacity."""
    check_file(path)
    if path.suffix.lower() in TIFF_SUFFIXES:
        import tifffile

        with damage_named(path, "a TIFF image"), tifffile.TiffFile(path) as tiff:
            series = tiff.series[0]
            check_size(path, series.shape, "the image")
            if len(tiff.series) > 1 and {other.shape for other in tiff.series} == {series.shape}:
                check_size(path, (len(tiff.series), *series.shape), "the image")
                return np.array([other.asarray() for other in tiff.series]), series.axes[-1] == "S"
            if series.keyframe.compression in tifffile.TIFF.DECOMPRESSORS:
                return series.asarray(), series.axes[-1] == "S" and series.shape[-1] <= 4
    from PIL import Image, ImageOps

    with damage_named(path, "an image"), warnings.catch_warnings(action="ignore"):
        with Image.open(path) as opened:
            opened.verify()  # decoding alone passes over a PNG's checksums
        with Image.open(path) as opened:
            check_size(path, opened.size, "the image")
            image = ImageOps.exif_transpose(opened)
        if image.mode in ("P", "PA", "CMYK", "YCbCr"):
            image = image.convert("RGBA")
        pixels = np.asarray(image)
        return (pixels.astype(np.uint16) if image.mode == "I" else pixels), pixels.ndim == 3


def _is_grey(pixels: np.ndarray) -> bool:
    return pixels.shape[-1] < 3 or bool((pixels[..., 1:3] == pixels[..., :1]).all())


def read_pixels(path: Path) -> np.ndarray:
    """Grey levels as stored, for measurements and maps. A TIFF's pages are the first axis."""
    pixels, channels = _stored(path)
    if channels and not _is_grey(pixels):
        raise FabkitError(
            f"{path}: a colour picture, whose colours don't give the values behind it; "
            "save the values themselves, or a grey image"
        )
    return pixels[..., 0] if channels else pixels


def read_image(path: str | Path) -> np.ndarray:
    """Any picture's brightness, from 0 to 1. What is transparent contrasts with what is drawn."""
    pixels, channels = _stored(Path(path))
    if pixels.ndim != 2 + channels:
        raise FabkitError(f"{path}: holds {len(pixels)} pages; save one picture to a file")
    full = np.iinfo(pixels.dtype).max if pixels.dtype.kind in "iu" else max(1, np.nanmax(pixels))
    picture = np.clip(np.nan_to_num(pixels / float(full)), 0, 1)
    if not channels:
        return picture
    grey = picture[..., 0] if _is_grey(pixels) else picture[..., :3] @ LUMA
    if picture.shape[-1] not in (2, 4):
        return grey
    opacity = picture[..., -1]
    backdrop = float((grey * opacity).sum() < opacity.sum() / 2)
    return grey * opacity + backdrop * (1 - opacity)
