"""What servers send, as text and images."""

import base64
import binascii
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from sayso.errors import SaysoError
from sayso.journal.values import Json
from sayso.settings.recipe import typed_arguments
from sayso.tools.contract import Image

_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


@dataclass(frozen=True)
class Resource:
    uri: str
    name: str
    description: str
    media_type: str


@dataclass(frozen=True)
class Content:
    """One part of a resource."""

    name: str
    content: str | bytes  # text, or an image
    media_type: str


def text_and_images(blocks: Sequence[Json], data: object = None) -> tuple[str, tuple[Image, ...]]:
    parts = list(map(_read_block, blocks))
    texts = [part for part in parts if isinstance(part, str) and part]
    if data is not None and not texts:
        texts = [msgspec.json.encode(data).decode()]
    return "\n".join(texts), tuple(part for part in parts if isinstance(part, Image))


def _read_block(block: Json) -> str | Image:
    if block["type"] == "text":
        return str(block["text"])
    if block["type"] == "resource_link":
        about = f" ({block['description']})" if "description" in block else ""
        return f"[Resource {block['name']}: {block['uri']}{about}]"
    if block["type"] == "resource":
        part = _read_resource(block["resource"])
        return (
            f"[Resource {block['resource']['uri']}]\n{part}"
            if isinstance(part, str)
            else part or _left_out(block["resource"])
        )
    return _read_bytes(block["data"], block["mimeType"]) or _left_out(block)


def _left_out(block: Json) -> str:
    return f"[Left out: {block.get('mimeType', 'binary')} content, which Sayso cannot pass on.]"


def _read_resource(part: Json) -> str | Image | None:
    return str(part["text"]) if "text" in part else _read_bytes(part["blob"], part.get("mimeType", ""))


def _read_bytes(encoded: str, media_type: str) -> str | Image | None:
    media_type = media_type.lower().replace("image/jpg", "image/jpeg")
    try:
        content = base64.b64decode(encoded)
        if media_type in _IMAGE_TYPES:
            return Image(media_type, content) if content else None
        return None if b"\0" in content or media_type.startswith("audio/") else content.decode("utf-8-sig")
    except binascii.Error, ValueError:
        return None


def contents_of(parts: Sequence[Json]) -> list[Content]:
    contents = []
    for written in parts:
        part, uri = _read_resource(written), written["uri"]
        if part is None:
            raise SaysoError(
                f"{uri} is {written.get('mimeType', 'binary')}. Only text and images can be attached."
            )
        name = uri.rstrip("/").rpartition("/")[2] or uri
        contents.append(
            Content(name, part, "text/plain")
            if isinstance(part, str)
            else Content(name, part.content, part.media_type)
        )
    return contents


def prompt_usage(prompt: Json) -> str:
    return " ".join(x["name"] if x.get("required") else f"[{x['name']}]" for x in prompt.get("arguments", ()))


def prompt_arguments(prompt: Json, typed: str) -> dict[str, str]:
    declared = {argument["name"]: argument.get("required") for argument in prompt.get("arguments", ())}
    if len(declared) == 1 and (text := typed.strip()):  # it takes the text as it is, quotes and all
        return {name: text.removeprefix(f"{name}=") for name in declared}
    try:
        arguments = typed_arguments(typed, [*declared])
    except ValueError as error:
        usage = prompt_usage(prompt) or "nothing"
        raise SaysoError(f"{error}. The prompt {prompt['name']} takes: {usage}") from None
    if missing := [name for name, required in declared.items() if required and name not in arguments]:
        raise SaysoError(
            f"The prompt {prompt['name']} needs {', '.join(missing)}. It takes: {prompt_usage(prompt)}"
        )
    return arguments


def prompt_text(messages: Sequence[Json]) -> str:
    """The server's words all count as one message, so a scripted reply is marked as such."""
    texts = []
    for message in messages:
        text = text_and_images([message["content"]])[0] or _left_out(message["content"])
        texts.append(text if message["role"] == "user" else f"[Example reply]\n{text}")
    return "\n\n".join(texts)
