"""Segments as HTML that only we wrote: outside text is escaped, and there are no images."""

import asyncio
from html import escape

from markdown_it import MarkdownIt
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Generic, Keyword, Name, Number, String, _TokenType
from pygments.util import ClassNotFound
from PySide6.QtCore import QObject, Signal

from sayso.text import visible
from sayso.ui.markdown.segments import Segment
from sayso.ui.theme import Theme

CITED, DOUBTFUL = "cited", "doubtful"  # the schemes of links that stand for citations

_MAX_CELLS = 400
_LONGEST_HIGHLIGHTED_LINE = 400  # some lexers take quadratic time
_TOKEN_COLORS = {
    Comment: "muted",
    Keyword: "keyword",
    String: "string",
    Number: "number",
    Name.Function: "name",
    Name.Class: "name",
    Name.Builtin: "name",
    Name.Tag: "name",
    Generic.Inserted: "good",
    Generic.Deleted: "bad",
}
# Qt sizes headings by their tag, whatever the style sheet says, and the first two are huge.
_HEADINGS = {"h1": "h3", "h2": "h3", "h3": "h4", "h5": "h4", "h6": "h4"}


class Renderer(QObject):
    changed = Signal()  # the same segment may now render differently

    def __init__(self, theme: Theme, parent: QObject) -> None:
        super().__init__(parent)
        self.theme = theme
        # Indented code and link references depend on text in other segments.
        self._parser = MarkdownIt("commonmark", {"html": False, "breaks": True})
        self._parser.enable(["table", "strikethrough"]).disable(["image", "code", "reference"])
        self._lexers: dict[str, Lexer | None] = {}
        theme.changed.connect(self.changed)

    def html(self, segment: Segment) -> str:
        if segment.kind == "prose":
            return self._prose(segment.text)
        text = segment.text.replace("\r\n", "\n").removesuffix("\n")
        if segment.kind == "plain":
            return _plain(text)
        # HTML drops a newline straight after <pre>, and Qt one straight before </pre>.
        return f"<pre>\n{self._highlight(visible(text), segment.language.lower())}\n</pre>"

    def _prose(self, text: str) -> str:
        tokens = self._parser.parse(text)
        if sum(token.tag in ("td", "th") for token in tokens) > 2 * _MAX_CELLS:
            return _plain(text)
        for token in tokens:
            token.tag = _HEADINGS.get(token.tag, token.tag)
            for child in token.children or ():
                if child.type == "link_open" and str(child.attrGet("href")).startswith(f"{DOUBTFUL}:"):
                    child.attrSet("style", f"color: {self.theme.colors['warn']}")
            if token.type == "table_open":
                token.attrSet("width", "100%")
            elif style := token.attrs.pop("style", None):  # Qt drops the borders of a cell that has one
                token.attrSet("align", str(style).removeprefix("text-align:"))
        return str(self._parser.renderer.render(tokens, self._parser.options, {}))

    def _highlight(self, code: str, language: str) -> str:
        lexer = self._lexer(language)
        if lexer is None or max(map(len, code.split("\n"))) > _LONGEST_HIGHLIGHTED_LINE:
            return escape(code)
        return "".join(self._span(kind, text) for kind, text in lexer.get_tokens(code))

    def _span(self, kind: _TokenType | None, text: str) -> str:
        while kind is not None and kind not in _TOKEN_COLORS:
            kind = kind.parent
        if kind is None:
            return escape(text)
        return f'<font color="{self.theme.colors[_TOKEN_COLORS[kind]]}">{escape(text)}</font>'

    def _lexer(self, language: str) -> Lexer | None:
        """None until a thread has loaded it: compiling a lexer takes several frames."""
        if language and language not in self._lexers:
            self._lexers[language] = None
            loading = asyncio.get_running_loop().run_in_executor(None, _load_lexer, language)
            loading.add_done_callback(lambda done: self._on_loaded(language, done.result()))
        return self._lexers.get(language)

    def _on_loaded(self, language: str, lexer: Lexer | None) -> None:
        self._lexers[language] = lexer
        if lexer:
            self.changed.emit()


def _plain(text: str) -> str:
    return f'<p style="white-space: pre-wrap">{escape(text)}</p>'


def _load_lexer(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(language, stripnl=False, ensurenl=False)
    except ClassNotFound:
        return None
