"""From a file's bytes to the plain text that the model sees."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

CHUNK = 1 << 18

_SAMPLE = 1 << 16
_BOMS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
# What people still save in, the likelier first. Given all it knows, the library reads "café" as Arabic.
_CODE_PAGES = ["cp932", "euc_jp", "gb18030", "cp949", "cp950", "cp1251", "cp1250", "cp1252"]
_CODE_PAGES += ["cp1253", "cp1254", "cp1255", "cp1256"]
_ASCII = bytes(range(128))
_INSIDE_A_CHARACTER = bytes(range(0x30, 0x100))
# Other scripts come as runs of high bytes, or with the lead bytes of kana. Accents stand alone.
_OTHER_SCRIPT = re.compile(rb"[\x80-\xff]{3,}|[\x81-\x83].")
_CONTROL = re.compile(rb"[\x01-\x06\x10-\x19]")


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
    if b"\0" in start[:8192]:
        return _wide_encoding(start[:_SAMPLE])
    return _narrow_encoding(start)


def _wide_encoding(sample: bytes) -> Encoding:
    """Text with NUL bytes is UTF-16, in which those of spaces and line ends are all on one side."""
    even, odd = sample[0::2].count(0), sample[1::2].count(0)
    if len(sample) % 2 or min(even, odd) * 10 > max(even, odd) or max(even, odd) * 20 < len(sample):
        raise NotText
    codec = "utf-16-le" if odd > even else "utf-16-be"
    if not "".join(sample.decode(codec, "surrogatepass")[:2000].split()).isprintable():
        raise NotText
    return Encoding(codec)


def _narrow_encoding(data: bytes) -> Encoding:
    if data.isascii():
        return UTF_8
    high = len(data.translate(None, _ASCII))
    cut = len(data) >= CHUNK  # perhaps inside a character
    text, used = codecs.utf_8_decode(data, "ignore", not cut)
    if (used - len(text.encode())) * 3 <= high:  # a damaged byte does not make it something else
        return UTF_8
    if len(_CONTROL.findall(data[:_SAMPLE])) * 50 > len(data[:_SAMPLE]):
        raise NotText
    lines = (data if cut else data + b"\n").splitlines(keepends=True)
    sample = b"".join(line for line in lines if not line.isascii())[:_SAMPLE]
    return Encoding(_code_page(sample.rstrip(_INSIDE_A_CHARACTER) or sample))


def _code_page(sample: bytes) -> str:
    from charset_normalizer import from_bytes

    matches = from_bytes(sample, cp_isolation=_CODE_PAGES, preemptive_behaviour=False)
    best = matches.best()
    if best is None:
        return "cp1252"
    # A few accents fit many code pages equally well, and then Western is by far the likeliest.
    if sum(map(len, _OTHER_SCRIPT.findall(sample))) * 4 < len(sample.translate(None, _ASCII)):
        western = from_bytes(sample, cp_isolation=["cp1252"], threshold=9, preemptive_behaviour=False).best()
        if western and western.chaos <= best.chaos + 0.5 and western.coherence >= best.coherence - 0.03:
            return "cp1252"
    as_good = {name for match in matches if not best < match for name in match.could_be_from_charset}
    return next((name for name in _CODE_PAGES if name in as_good), best.encoding)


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
            data += file.readline(_SAMPLE)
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
