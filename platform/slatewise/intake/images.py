"""Decoding an image to a small upright picture on white, without decoding more of it than that needs."""

from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
import pi_heif
from PIL import ExifTags, Image, ImageOps, ImageSequence

from slatewise.records import TooLargeError

pi_heif.register_heif_opener()

FORMATS = ("JPEG", "PNG", "TIFF", "HEIF", "WEBP", "GIF", "BMP", "AVIF", "JPEG2000", "PPM")
TIFF_SUBFILE_TYPE = 254
# A shortcut leaves at least this many pixels for each one of a tower's. With fewer, thin pencil lines alias.
OVERSAMPLING = 5


@dataclass(frozen=True)
class View:
    """`squash`: exactly side by side, as a tower takes it. Otherwise shrunk, in proportion, to fit that square."""

    side: int
    squash: bool = False

    def size_of(self, width: float, height: float) -> tuple[int, int]:
        if self.squash:
            return self.side, self.side
        scale = min(1.0, self.side / max(width, height))
        return max(1, round(width * scale)), max(1, round(height * scale))


class ImageFile:
    """A TIFF has a page for each full-size frame. Any other image, animated or not, has one."""

    def __init__(self, file: BinaryIO, max_pixels: int, max_pages: int) -> None:
        self._file, self._max_pixels = file, max_pixels
        self._image = Image.open(file, formats=FORMATS)
        self._frames = [0]
        if self._image.format == "TIFF":
            self._frames = self._tiff_frames(max_pages) or [0]
        else:
            check_pixels(self._image.size, max_pixels)

    def __len__(self) -> int:
        return len(self._frames)

    def size(self, index: int) -> tuple[int, int]:
        """Upright. Pillow gives a TIFF's that way already."""
        if self._image.format == "TIFF":
            self._image.seek(self._frames[index])
            return self._image.size
        image = Image.open(self._file, formats=FORMATS)
        width, height = image.size
        return (height, width) if image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8) else (width, height)

    def typed(self, index: int) -> None:
        """An image holds no text."""

    def render(self, index: int, view: View) -> Image.Image:
        if self._image.format != "TIFF":  # Opened afresh, since a JPEG can be scaled only before it is decoded.
            return shrink(Image.open(self._file, formats=FORMATS), view)
        self._image.seek(self._frames[index])
        check_pixels(self._image.size, self._max_pixels)
        return shrink(self._image, view)

    def _tiff_frames(self, max_pages: int) -> list[int]:
        frames = []
        for index, frame in enumerate(ImageSequence.Iterator(self._image)):
            if not frame.getexif().get(TIFF_SUBFILE_TYPE, 0) & 1:  # That bit marks a thumbnail.
                frames.append(index)
            if len(frames) > max_pages:
                break
        return frames


def check_pixels(size: tuple[int, int], max_pixels: int) -> None:
    width, height = size
    if width * height > max_pixels:
        raise TooLargeError(
            f"is too large: {width} x {height} pixels is over {max_pixels // 10**6} megapixels "
            "(SLATEWISE_MAX_MEGAPIXELS)"
        )


def shrink(image: Image.Image, view: View, upright: bool = True) -> Image.Image:
    """An image that has not been loaded yet, to mode L or RGB at the view's size."""
    margin = OVERSAMPLING if view.squash else 1
    width, height = view.size_of(*image.size)
    drafted = image.draft(None, (width * margin, height * margin))
    image.load()
    box = drafted[1] if drafted else None
    size = (width, height) if drafted else view.size_of(*image.size)  # Loading turns a TIFF upright.
    # Averaging blocks first rounds flat grey paper differently, which a tower notices. Black and white has none.
    gap = OVERSAMPLING + 1 if image.mode == "1" else None
    small = _on_white(image).resize(size, Image.Resampling.BICUBIC, box, reducing_gap=gap)
    small.info = image.info
    return ImageOps.exif_transpose(small) if upright else small


def _on_white(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        return _eight_bit(image)
    if image.has_transparency_data:
        layer = image.convert("RGBA")
        paper = Image.new("RGB", image.size, "white")
        paper.paste(layer, mask=layer)
        return paper
    return image if image.mode in ("L", "RGB") else image.convert("L" if image.mode == "1" else "RGB")


def _eight_bit(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips at 255. Scanners fill 10, 12 or 16 bits, so scale by those in use."""
    values = np.nan_to_num(np.asarray(image, dtype=np.float32)).clip(min=0)
    white = 2 ** max(1, int(values.max()).bit_length()) - 1
    return Image.fromarray((values * (255 / white)).clip(max=255).round().astype(np.uint8))
