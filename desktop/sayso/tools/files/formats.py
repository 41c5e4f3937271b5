"""Telling what a text tool must not treat as text."""

import os

from sayso.tools.changes.disk import kind_of
from sayso.tools.contract import ToolError

_EXTENSIONS = {
    "a spreadsheet": "xlsx xlsm xlsb xls ods numbers",
    "a document": "docx docm doc odt pages epub",
    "a presentation": "pptx ppt odp",
    "a PDF": "pdf",
    "an image": "png jpg jpeg gif webp bmp tif tiff ico icns heic avif psd",
    "an archive": "zip gz tgz bz2 xz zst 7z rar tar jar whl dmg iso",
    "a database": "sqlite sqlite3 db mdb accdb duckdb",
    "a data file": "parquet feather npy npz pkl h5 gguf onnx safetensors",
    "sound or video": "mp3 wav flac ogg m4a mp4 mov mkv avi webm",
    "a font": "ttf otf woff woff2",
    "a program": "exe dll so dylib pyc class wasm",
}
_FORMATS = {f".{extension}": what for what, names in _EXTENSIONS.items() for extension in names.split()}


def binary_format(path: str) -> str | None:
    """What the name says that it is: "a spreadsheet"."""
    return _FORMATS.get(os.path.splitext(path)[1].lower())


def require_regular(name: str, info: os.stat_result) -> None:
    match kind_of(info):
        case "folder":
            raise ToolError(f"{name} is a folder. list_files shows what is in it.")
        case "link":  # only a loop is left after resolving
            raise ToolError(f"{name} is a loop of links.")
        case "special":
            raise ToolError(f"{name} is a pipe, socket or device, not a file.")
