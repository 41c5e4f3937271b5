"""A script's text, made ready to run."""

import ast
import re
import warnings
from itertools import accumulate

from sayso.tools.contract import ToolError

MAX_CHARACTERS = 200_000

Span = tuple[int, int]  # offsets in the UTF-8 text

# Tools are plain functions, so `await` is dropped and what is left of asyncio has nothing to wait for.
PRELUDE = """
def _asyncio_gather(*results, return_exceptions=False):
    return list(results)
def _asyncio_run(result):
    return result
_asyncio_create_task = _asyncio_run
from time import sleep as _asyncio_sleep
"""

_ASYNCIO = ("gather", "run", "create_task", "sleep")
_KEYWORD = re.compile(rb"(await|async)[ \t]*")


class Source:
    def __init__(self, code: str) -> None:
        if len(code) > MAX_CHARACTERS:
            raise ToolError(
                f"A script can have {MAX_CHARACTERS:,} characters. Read data from a file instead."
            )
        self._use(re.sub(r"\r\n?", "\n", code.removeprefix("\ufeff")))
        self._written = self.text.split("\n")
        if edits := sorted(filter(None, map(self._synchronous, ast.walk(self.tree))), reverse=True):
            text = bytearray(self._bytes)
            for start, end, replacement in edits:
                text[start:end] = replacement
            self._use(text.decode())

    def span(self, node: ast.expr | ast.stmt) -> Span:
        start = self._line_starts[node.lineno - 1] + node.col_offset
        return start, self._line_starts[(node.end_lineno or 1) - 1] + (node.end_col_offset or 0)

    def line(self, number: int) -> str:
        """As the model wrote it."""
        return "".join(self._written[number - 1 : number]).strip()

    def _use(self, text: str) -> None:
        try:
            with warnings.catch_warnings(action="ignore"):
                self.tree = ast.parse(text)
        except SyntaxError as error:
            place = f"Line {error.lineno}: {(error.text or '').strip()[:200]}\n" if error.lineno else ""
            raise ToolError(f"{place}SyntaxError: {error.msg}\nNothing ran.") from None
        except ValueError, RecursionError, MemoryError:
            raise ToolError("The script is nested too deeply, or holds a null character.") from None
        self.text = text
        self._bytes = text.encode()
        self._line_starts = [0, *accumulate(len(line) + 1 for line in self._bytes.split(b"\n"))]

    def _synchronous(self, node: ast.AST) -> tuple[int, int, bytes] | None:
        match node:
            case ast.Await() | ast.AsyncFunctionDef() | ast.AsyncFor() | ast.AsyncWith():
                if keyword := _KEYWORD.match(self._bytes, self.span(node)[0]):
                    return *keyword.span(), b""
            case ast.Attribute(ast.Name("asyncio"), name) if name in _ASYNCIO:
                return *self.span(node), f"_asyncio_{name}".encode()
        return None
