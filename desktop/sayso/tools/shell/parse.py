"""A command line as the simple commands that rules are matched on.

Only what is known to mean the same to bash and to the parser counts as understood.
"""

import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_MOST_PARTS = 200
_GROUPS = {"program", "list", "pipeline", "subshell", "compound_statement", "negated_command"}
_JOINERS = {"&&", "||", "|", "|&", ";", "&", "(", ")", "{", "}", "!"}
_REDIRECTS = {"file_redirect", "heredoc_redirect", "herestring_redirect"}

_ODD_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ufeff]|[^\S \t\n]")
_BETWEEN_WORDS = re.compile(rb"(\\\n)*[ \t]([ \t]|\\\n)*")
_BETWEEN_COMMANDS = re.compile(rb"([ \t]\\\n|[ \t\n])*")
_NO_FILE = re.compile(r"[0-2]?>&[12]|([12&]?>>?|0?<)[ \t]*/dev/null")
_HARMLESS_ASSIGNMENT = re.compile(
    r"(CI|NO_COLOR|FORCE_COLOR|TZ|LANG|LC_ALL|COLUMNS|RUST_BACKTRACE"
    r"|PYTHON(UNBUFFERED|DONTWRITEBYTECODE|HASHSEED))=[\w.-]*",
    re.ASCII,
)
_PIECE = re.compile(
    r"""'(?P<single>[^']*)'|"(?P<double>(?:[^"\\$`]|\\.)*)"|\\(?P<escaped>[^\n])"""
    r"""|(?P<bare>[^\s'"\\$`*?\[;&|<>()]+)""",
    re.DOTALL,
)
_ESCAPE_IN_QUOTES = re.compile(r'\\(?:([$`"\\])|\n)')
_EXPANDS = re.compile(r"^[~#]|[=:]~|^[^{]*\{.*(,|\.\.)")

# These run their arguments, so the first word does not say what runs.
_WRAPPERS = frozenset(
    re.findall(r"\w+", "builtin command doas env eval exec nice nohup setsid sudo time timeout watch xargs")
)
_SHELLS = frozenset({"sh", "bash", "dash", "zsh", "ksh", "fish"})
# These change what later words mean, or are grammar that the parser can take for a program.
_STEERING = re.compile(
    r"\.|source|alias|hash|enable|trap|set|shopt|read|mapfile|readarray|getopts|let|coproc|test|wait"
    r"|export|declare|typeset|local|readonly|unset|compgen|jobs|fc"
    r"|if|then|elif|else|fi|for|while|until|do|done|case|esac|select|function|in|[!{}]|\]\]|.*=.*",
    re.DOTALL,
)


@dataclass(frozen=True, slots=True)
class Part:
    """An opaque part still has its words as far as they are known, so that a deny rule can match."""

    words: tuple[str, ...]
    opaque: bool = False

    @property
    def quoted(self) -> str:
        return shlex.join(self.words)


def parts_of(command: str) -> list[Part]:
    """In order, each once, and never none."""
    source = command.encode(errors="replace")
    root = Parser(Language(tree_sitter_bash.language())).parse(source).root_node
    understood = not root.has_error and not _ODD_CHARACTER.search(command)
    understood &= not (source[: root.start_byte] + source[root.end_byte :]).strip()
    parts: dict[Part, None] = {}
    waiting = [(root, False)]
    while waiting and len(parts) < _MOST_PARTS:
        node, doubtful = waiting.pop()
        if node.type == "command":
            parts.update(dict.fromkeys(_simple(node, source, doubtful)))
            doubtful = True  # any command further in is a substitution
        elif node.type == "redirected_statement":
            redirects = (child for child in node.children if child != node.child_by_field_name("body"))
            plain = all(_NO_FILE.fullmatch(_text(redirect, source)) for redirect in redirects)
            doubtful |= not (plain and _gaps_match(node, source, _BETWEEN_WORDS))
            understood &= not doubtful and node.child_by_field_name("body") is not None
        elif not doubtful and not _is_plain_grammar(node, source):
            understood, doubtful = False, True
        if doubtful or node.type not in _REDIRECTS:
            waiting += [(child, doubtful) for child in reversed(node.children)]
    if waiting or not parts or not (understood or any(part.opaque for part in parts)):
        parts[Part((command,), opaque=True)] = None
    return list(parts)


def _is_plain_grammar(node: Node, source: bytes) -> bool:
    if node.type == "comment":
        return source[node.start_byte - 1 : node.start_byte] in b" \t\n" or node.start_byte == 0
    if node.type in _GROUPS:
        return _gaps_match(node, source, _BETWEEN_COMMANDS)
    if node.type in ("{", "!"):  # words, unlike the other joiners
        return source[node.end_byte : node.end_byte + 1].isspace()
    return node.type in _JOINERS or node.type in _REDIRECTS


def _gaps_match(node: Node, source: bytes, gap: re.Pattern[bytes]) -> bool:
    """The parser skips some text that bash does not, such as an escaped space or line end."""
    gaps = (source[a.end_byte : b.start_byte] for a, b in pairwise(node.children))
    return all(map(gap.fullmatch, gaps))


def _simple(node: Node, source: bytes, doubtful: bool) -> Iterator[Part]:
    opaque = doubtful or not _gaps_match(node, source, _BETWEEN_WORDS)
    words = []
    for child in node.children:
        text = _text(child, source)
        if child.type == "variable_assignment":
            opaque |= not _HARMLESS_ASSIGNMENT.fullmatch(text)
        elif child.type in _REDIRECTS:
            opaque |= not _NO_FILE.fullmatch(text)
        else:
            word = _literal(text)
            opaque |= word is None
            words.append(text if word is None else word)
    program = os.path.basename(words[0]) if words else ""
    inner = _wrapped(program, words[1:])
    steers = not program or _STEERING.fullmatch(words[0]) or (program == "printf" and _has_option(words, "v"))
    yield Part(tuple(words), opaque or bool(steers) or inner is not None)
    if inner:
        yield Part(tuple(inner), opaque=True)


def _wrapped(program: str, arguments: list[str]) -> list[str] | None:
    """A good guess at the command that this one runs. None if it is not that kind of program."""
    if program not in _WRAPPERS and not (program in _SHELLS and _has_option(arguments, "c")):
        return None
    start = next((i for i, word in enumerate(arguments) if not re.match(r"[-\d]|\w+=", word)), len(arguments))
    rest = arguments[start:]
    return [*rest[0].split(), *rest[1:]] if rest else []


def _has_option(words: list[str], letter: str) -> bool:
    return any(re.match(rf"-[a-zA-Z]*{letter}", word) for word in words)


def _literal(text: str) -> str | None:
    """The word without its quoting. None if bash would expand any of it."""
    pieces, unquoted, position = [], [], 0
    while position < len(text):
        piece = _PIECE.match(text, position)
        if piece is None or piece.lastgroup is None:
            return None
        value = piece[piece.lastgroup]
        pieces.append(_ESCAPE_IN_QUOTES.sub(r"\1", value) if piece.lastgroup == "double" else value)
        unquoted.append(value if piece.lastgroup == "bare" else "_")
        position = piece.end()
    return None if _EXPANDS.search("".join(unquoted)) else "".join(pieces)


def _text(node: Node, source: bytes) -> str:
    return source[node.start_byte : node.end_byte].decode(errors="replace")
