"""From a file's bytes to the plain text that the model sees."""

import codecs
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import filterfalse, islice
from typing import BinaryIO

CHUNK = 1 << 18

_BOMS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_WIDE = ["utf-16-le", "utf-16-be"]
_CODE_PAGES = ["cp932", "euc_jis_2004", "gb18030", "cp949", "big5hkscs", "cp874", "koi8-r"]
_CODE_PAGES += ["cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257"]
# A few accents fit many code pages, and then this one is by far the likeliest. "°C" is a Big5 character.
_WESTERN = "cp1252"
_WEIGHTS = {_WESTERN: 2.0, "big5hkscs": 0.1}
_EVIDENCE = 0.01  # the least confidence that counts
_KANA = re.compile(rb"(?:\x82[\x9f-\xf1]|\x83[\x40-\x96]){4}")  # in Shift-JIS; chardet needs some kanji
_ASCII = bytes(range(128))


class NotText(Exception):
    pass


@dataclass(frozen=True, slots=True)
class Encoding:
    codec: str = "utf-8"
    bom: bytes = b""

    @property
    def label(self) -> str:
        return {"cp932": "Shift-JIS"}.get(self.codec, self.codec.upper().replace("CP125", "Windows-125"))


UTF_8 = Encoding()


def encoding_of(start: bytes) -> Encoding:
    """Of a file that begins with `start`. Raises NotText."""
    for bom, codec in _BOMS.items():
        if start.startswith(bom):
            return Encoding(codec, bom)
    if start.startswith(b"%PDF-"):
        raise NotText
    if b"\0" not in start[:8192]:
        return _narrow_encoding(start)
    if (codec := _likeliest(start, _WIDE)) == _WESTERN:
        raise NotText
    return Encoding(codec)


def _narrow_encoding(data: bytes) -> Encoding:
    if data.isascii():
        return UTF_8
    text, used = codecs.utf_8_decode(data, "ignore", len(data) < CHUNK)  # a chunk may end inside a character
    if (used - len(text.encode())) * 3 <= len(data.translate(None, _ASCII)):
        return UTF_8  # a damaged byte does not make it something else
    if _KANA.search(data) and "\ufffd" not in data.decode("cp932", "replace")[:-1]:
        return Encoding("cp932")
    telling = islice(filterfalse(bytes.isascii, io.BytesIO(data)), 2_000)
    return Encoding(_likeliest(b"".join(telling), _CODE_PAGES))


def _likeliest(data: bytes, others: list[str]) -> str:
    import chardet

    guesses = chardet.detect_all(
        data, ignore_threshold=True, include_encodings=[_WESTERN, *others], compat_names=False
    )
    if guesses[0]["encoding"] is None:
        raise NotText
    scores = {str(x["encoding"]): x["confidence"] * _WEIGHTS.get(str(x["encoding"]), 1) for x in guesses}
    return max([(_EVIDENCE, _WESTERN), *((score, codec) for codec, score in scores.items())])[1]


def ends_lines_with_cr(start: str) -> bool:
    """As old Mac programs do. Among other line ends, a lone CR is an ordinary character."""
    return "\n" not in start and "\r" in start


def plain_chunks(file: BinaryIO) -> Iterator[str]:
    r"""The text from the start, without a BOM and with "\n" for every line end. Raises NotText."""
    file.seek(0)
    data = file.read(CHUNK)
    encoding = encoding_of(data)
    undecided = encoding == UTF_8 and data.isascii()
    decoder = codecs.getincrementaldecoder(encoding.codec)("replace")
    text = decoder.decode(data[len(encoding.bom) :])
    lone_cr = ends_lines_with_cr(text)
    while data := file.read(CHUNK):
        if undecided and not data.isascii():
            undecided = False
            data += file.readline(CHUNK)
            decoder = codecs.getincrementaldecoder(_narrow_encoding(data).codec)("replace")
        following = decoder.decode(data)
        if text.endswith("\r"):
            text, following = text[:-1], "\r" + following
        yield with_plain_ends(text, lone_cr)
        text = following
    yield with_plain_ends(text + decoder.decode(b"", final=True), lone_cr)


def with_plain_ends(text: str, lone_cr: bool) -> str:
    if "\r" not in text:
        return text
    text = text.replace("\r\n", "\n")
    return text.replace("\r", "\n") if lone_cr else text


def stored_chunks(file: BinaryIO) -> Iterator[str]:
    """The text of one of Sayso's own UTF-8 files, whatever characters it holds."""
    file.seek(0)
    return codecs.iterdecode(iter(lambda: file.read(CHUNK), b""), "utf-8", "replace")
