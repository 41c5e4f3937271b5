"""Outside content that the user adds to a message."""

from dataclasses import dataclass

from sayso.errors import SaysoError
from sayso.journal.blobs import Blobs
from sayso.journal.values import Attachment
from sayso.text import shorten, well_formed

MAX_BYTES = 20 << 20
IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


@dataclass(frozen=True)
class Enclosure:
    name: str
    content: str | bytes  # text, or an image
    media_type: str = "text/plain"

    def store(self, blobs: Blobs) -> Attachment:
        name = shorten(well_formed(self.name), 200)
        if isinstance(self.content, str):
            data, media_type = well_formed(self.content).encode(), "text/plain"
        elif self.media_type in IMAGE_TYPES:
            data, media_type = self.content, self.media_type
        else:
            raise SaysoError(f"{name} is neither text nor a PNG, JPEG, GIF or WebP image.")
        if len(data) > MAX_BYTES:
            raise SaysoError(f"{name} is larger than the {MAX_BYTES >> 20} MB that can be attached.")
        return Attachment(name, media_type, blobs.put(data))
