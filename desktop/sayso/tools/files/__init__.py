"""The built-in file tools."""

from sayso.tools.contract import Tool
from sayso.tools.files.delete import DeleteFile
from sayso.tools.files.listing import ListFiles
from sayso.tools.files.move import MoveFile
from sayso.tools.files.read import ReadFile
from sayso.tools.files.search import SearchFiles
from sayso.tools.files.write import EditFile, WriteFile


def file_tools() -> list[Tool]:
    return [ReadFile(), ListFiles(), SearchFiles(), WriteFile(), EditFile(), MoveFile(), DeleteFile()]
