"""A picture in a form that every provider takes."""

import io
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, BinaryIO

from sayso.tools.contract import Image
from sayso.tools.formats.document import Unreadable

if TYPE_CHECKING:
    import PIL.Image

LONGEST_SIDE = 2_000
BYTE_LIMIT = 3_500_000  # under 5 MB as base64
PIXEL_LIMIT = 80_000_000

_SIGNATURE = re.compile(
    rb"\x89PNG\r\n\x1a\n|\xff\xd8\xff|GIF8[79]a.{0,9}[\0\x80-\xff]|RIFF....WEBPVP8", re.DOTALL
)
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")


@dataclass(frozen=True, slots=True)
class Picture:
    image: Image
    description: str  # its size, and what was done to it


def is_image(start: bytes) -> bool:
    return bool(_SIGNATURE.match(start))


def read_picture(file: BinaryIO) -> Picture:
    import PIL.Image

    too_large = Unreadable("too large", f"the limit is {PIXEL_LIMIT // 10**6} million pixels.")
    size = file.seek(0, io.SEEK_END)
    try:
        picture = PIL.Image.open(file, formats=_FORMATS)
        if picture.width * picture.height > PIXEL_LIMIT:
            raise too_large
        description = f"{picture.width:,} × {picture.height:,} pixels"
        is_animated = picture.format != "MPO" and getattr(picture, "is_animated", False)
        is_large = max(picture.size) > LONGEST_SIDE
        picture.draft(None, (LONGEST_SIDE, LONGEST_SIDE))
        picture.load()
        # A photo's metadata says which way is up, which providers ignore, and where it was taken.
        is_plain = picture.format in _FORMATS and picture.mode != "CMYK" and not picture.getexif()
        if is_plain and "xmp" not in picture.info and not (is_large or is_animated or size > BYTE_LIMIT):
            file.seek(0)
            return Picture(Image(f"image/{picture.format}".lower(), file.read()), description)
        image, (width, height) = _redrawn(picture)
    except PIL.Image.DecompressionBombError:
        raise too_large from None
    except OSError, SyntaxError, ValueError, EOFError:
        raise Unreadable("damaged", "the image is cut short or corrupt.") from None
    scaled = f", scaled down to {width:,} × {height:,}" if is_large else ""
    return Picture(image, f"{description}{scaled}{', first frame only' * is_animated}")


def _redrawn(source: PIL.Image.Image) -> tuple[Image, tuple[int, int]]:
    import PIL.Image
    from PIL import ImageOps

    picture = ImageOps.exif_transpose(source)
    if picture.mode.startswith("I;16"):
        picture = picture.point(lambda level: level / 257)
    picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
    picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    picture.info.clear()
    if source.format in ("PNG", "GIF") or picture.mode == "RGBA":  # small text stays sharp
        picture.save(data := io.BytesIO(), "PNG", compress_level=3)
        if data.tell() <= BYTE_LIMIT:
            return Image("image/png", data.getvalue()), picture.size
    flat = PIL.Image.new("RGB", picture.size, "white")
    flat.paste(picture, mask=picture if picture.mode == "RGBA" else None)
    for quality in (88, 50):
        flat.save(data := io.BytesIO(), "JPEG", quality=quality)
        if data.tell() <= BYTE_LIMIT:
            break
    return Image("image/jpeg", data.getvalue()), flat.size
