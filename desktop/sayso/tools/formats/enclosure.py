"""A file as it is attached to a message: what read_file would give, whole."""

import os
from pathlib import Path

from sayso.errors import SaysoError
from sayso.tools.changes.disk import open_regular
from sayso.tools.formats.document import Unreadable
from sayso.tools.formats.images import is_image, read_picture
from sayso.tools.formats.plain import decoded
from sayso.tools.formats.reader import START, has_packed_name, is_packed, read_packed
from sayso.tools.formats.transcript import Transcript


def enclosure_content(path: Path) -> tuple[str | bytes, str]:
    """The content and its media type. Blocks. Raises SaysoError, with a message for the user."""
    try:
        with open_regular(os.path.realpath(path)) as file:
            start = file.read(START)
            if is_image(start):
                image = read_picture(file).image
                return image.content, image.media_type
            if is_packed(start, path.name):
                return Transcript(read_packed(file, path.name, lambda: None)).text, "text/plain"
            return decoded(file, promised_packed=has_packed_name(path.name)), "text/plain"
    except Unreadable as error:
        raise SaysoError(f"{path.name} is {error.reason}") from None
    except OSError as error:
        raise SaysoError(f"{path.name} cannot be read: {error.strerror or error}.") from None
