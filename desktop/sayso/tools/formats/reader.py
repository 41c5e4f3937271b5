"""Telling a file's format, and handing it to its reader."""

import os
from pathlib import Path
from typing import BinaryIO

from sayso.tools.changes.disk import open_regular
from sayso.tools.formats.document import FILE_LIMIT, Check, Document, Unreadable

_PACKED = frozenset(".pdf .docx .docm .dotx .xlsx .xlsm .xltx .xls .ods".split())  # noqa: SIM905
_TEXT_NAMES = """
    csv tsv tab html htm xhtml md markdown mdx txt text rst adoc org tex log eml ics vcf srt vtt
    json jsonl ndjson yaml yml toml ini cfg conf xml sql graphql proto tf
    py pyi js mjs cjs jsx ts tsx vue svelte css scss less java kt kts scala groovy gradle cs fs vb swift
    c h cc cpp cxx hpp m mm go rs zig rb php pl lua r jl dart ex exs erl hs ml clj sh bash zsh ps1 bat cmake
"""
_TEXT = frozenset(f".{name}" for name in _TEXT_NAMES.split())
_BARE_NAMES = ("readme", "license", "licence", "changelog", "notes", "todo", "makefile", "dockerfile")
_PDF = b"%PDF-"
_ZIP = b"PK\3\4"
_COMPOUND = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"  # Office before 2007, and any encrypted Office file
START = 1024  # the bytes that tell a format


def is_supported(path: Path) -> bool:
    """By the name alone, for scanning a folder. `read_document` also takes text under any other name."""
    name = path.name.lower()
    if name.startswith(("~$", "._")):  # Office's lock files, and macOS's metadata
        return False
    suffix = os.path.splitext(name)[1]
    return suffix in _TEXT or suffix in _PACKED or name in _BARE_NAMES


def has_packed_name(name: str) -> bool:
    """Whether the name promises a PDF, a Word document or a workbook."""
    return _suffix(name) in _PACKED


def is_packed(start: bytes, name: str) -> bool:
    """Whether a file that begins so is for `read_packed`, rather than text."""
    return start.startswith((_ZIP, _COMPOUND)) or _is_pdf(start, name)


def read_document(path: Path, check: Check = lambda: None) -> Document:
    """Raises Unreadable, or OSError if the file cannot be opened."""
    with open_regular(os.path.realpath(path)) as file:
        if is_packed(file.read(START), path.name):
            return read_packed(file, path.name, check)
        from sayso.tools.formats.plain import read_plain

        return read_plain(file, _suffix(path.name), promised_packed=has_packed_name(path.name))


def read_packed(file: BinaryIO, name: str, check: Check) -> Document:
    if file.seek(0, os.SEEK_END) > FILE_LIMIT:
        raise Unreadable("too large", f"the limit is {FILE_LIMIT // 10**6} MB.")
    file.seek(0)
    start = file.read(START)
    file.seek(0)
    if start.startswith(_ZIP):
        return _read_zip(file, check)
    if start.startswith(_COMPOUND):
        from sayso.tools.formats.xls import read_compound

        return read_compound(file.read(), check)
    from sayso.tools.formats.pdf import read_pdf

    return read_pdf(file, check)


def _read_zip(file: BinaryIO, check: Check) -> Document:
    from sayso.tools.formats import ods, word, xlsx
    from sayso.tools.formats.package import Package, damage_explained

    with damage_explained():
        package = Package(file)
        if ods.is_ods(package):
            return ods.read_ods(package, check)
        match package.main_kind():
            case "document":
                return word.read_word(package, check)
            case "workbook":
                return xlsx.read_xlsx(package, check)
    raise Unreadable("binary", "of zipped formats, only .docx, .xlsx and .ods are read.")


def _is_pdf(start: bytes, name: str) -> bool:
    # Some servers put a few bytes before the signature, and viewers accept that.
    return start.startswith(_PDF) or (_suffix(name) == ".pdf" and _PDF in start[:START])


def _suffix(name: str) -> str:
    return os.path.splitext(name)[1].lower()
