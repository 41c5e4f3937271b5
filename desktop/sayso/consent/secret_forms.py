"""Telling keys, tokens and passwords from the text around them: by their shape, or by their name."""

import re
from collections.abc import Callable, Iterator, Sequence

Hide = Callable[[str], str]

_STRETCH, _OVERLAP = 20_000, 10_000  # characters
_START = r"(?:\b|(?<=\\n))"  # of a word, or of a line inside a JSON string
# Each with words, one of which any match holds: looking for those first is ten times quicker.
_SHAPES = [
    (words.split("|"), re.compile(pattern))
    for words, pattern in (
        (
            "private key",
            r"-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?:\s|\\n)*((?:[\w+/=:,.\s]|\\[nr]|-(?!-)){16,})",
        ),
        (
            "sk-|k_live_|k_test_",
            # Not words with hyphens, as in a style's name or a Slovak address.
            _START + r"((?:sk-|[sr]k_(?:live|test)_)(?=[\w-]{0,60}[\dA-Z])"
            r"(?!(?:[A-Z]?[a-z]{1,14}-){2,12}(?:[A-Z]?[a-z]{1,14}|\d{1,4})(?![\w-]))[\w-]{20,})",
        ),
        ("ghp_|gho_|ghu_|ghs_|ghr_|github_pat_", _START + r"(gh[pousr]_\w{30,}|github_pat_\w{30,})"),
        ("akia|asia", _START + r"(A[KS]IA[A-Z0-9]{16})\b"),
        ("aiza", _START + r"(AIza[\w-]{35})"),
        ("xox|glpat-|pypi-|ya29.", _START + r"((?:xox[a-z]-|glpat-|pypi-AgE|ya29\.)[\w-]{18,})"),
        ("hf_|gsk_|npm_|whsec_|xai-", _START + r"((?:hf_|gsk_|npm_|whsec_|xai-)[A-Za-z0-9]{30,})"),
        ("sg.", _START + r"(SG\.[\w-]{20,}\.[\w-]{30,})"),
        ("eyj", _START + r"(eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,})"),
        ("hooks.slack|/api/webhooks/", r"(?:slack\.com/services/\w+/\w+|/api/webhooks/\d+)/([\w-]{20,})"),
        (
            "bearer |basic |token ",
            r"""(?:[Bb]earer|: \\?["']?(?:Basic|[Tt]oken)) ((?=[\w.+/=~-]*[\d=])[\w.+/=~-]{16,})""",
        ),
        (
            "curl ",
            r"""curl [^\n]{0,300}?(?<= )(?:-u|--user) ["']?[\w.@-]{1,100}:([^\s"'$<{\[\\][^\s"'\\]{7,200})""",
        ),
        (
            "://",
            # Not a port, with a mail address further along the line.
            r"""://[^\s:/@'",\[]{0,100}:(?!\d{1,5}[,;?#|\\)>\]])"""
            r"""([^\s/@'"${<\[][^\s/@'"]{0,200}(?:@[^\s/@'",;?\\]{1,100}){0,3})(?<!:.)(?<!:..)@""",
        ),
    )
]

_NAME_WORDS = ("secret", "token", "key", "pass", "pwd")
_NAME = (
    r"(?:(?P<password>passw(?:or)?d|passphrase|_pass|pwd(?!=/))|secret(?:_key_base)?"
    r"|(?:api|access|secret|private|account|signing|encryption)[ _-]?key"
    r"|(?<!page)(?<!page_)(?<!next)(?<!next_)(?<!sync)(?<!ation)(?<!ation_)token)"
)
_ASSIGNMENT = re.compile(
    rf"""(?=[_aepst]){_NAME}\\?["']?\]?(?:: ?str)?(?P<sign>[ \t]{{0,40}}(?::=|=>|[:=>])\s{{0,3}} {{0,40}})"""
    r"""(?:(?P<quote>\\?["'])(?P<quoted>[^\n]{0,4000}?)(?P=quote)|\\?["']?(?P<bare>"""
    r"""(?(password)[^\s'"$(\[{<,;\\]{8,200}+|[\w+/=~-]{8}[\w+/=~-]{0,4000}+(?:[.:][\w+/=~-]{1,4000}+){0,8}+))(?![(\[]))""",
    re.IGNORECASE,
)
_NO_SECRET = re.compile(
    r"\$[{(A-Z]|[{<]|%\(|\w+://|\d{4}-\d\d-\d\d|0x[0-9a-fA-F]{40}$|[~.]{0,2}(/[a-z0-9_.-]+){2,}$|\w+:$"
)
_PART = r"(?:[a-z]{1,16}+|[A-Z]{1,16}+)(?:25519|256|384|509|512|\d{0,2})|\d"
_VARIABLE = re.compile(rf"_*(?:{_PART})(?:[._]+(?:{_PART}))+\)*:?")
_CLASS = re.compile(r"(?:[A-Z][a-z]+|[A-Z]{2,5})(?:25519|256|509|512|\d{0,2})(?:[A-Z][a-z]{2,}){2,}")
_ABOUT_PASSWORDS = re.compile(r"pass[w_ -]|pwd|^(required|optional|password|\W+|(.)\2+)$", re.IGNORECASE)
_VALUE_END = re.compile(r"[ \t]*(?:$|[\r\n]|</)|;|\\n")
_WORDS = re.compile(r"[a-z_]+(?:\.[a-z_]+)+\)*:?|\w+[):]+", re.IGNORECASE)

_HEADING = re.compile(rf"""[\w ]*{_NAME}""", re.IGNORECASE)
_TITLE = r'"?\w[\w ?()*]*+"?'
_HEADER = re.compile(rf'\["[\w ]+"\]|\[?{_TITLE}([,;\t])\1*+{_TITLE}(?:\1(?:{_TITLE})?)*+\]?\r?')


def hide_secrets(text: str, hide: Hide) -> str:
    lowered = text.lower()
    for words, shape in _SHAPES:
        for word in words:
            if word in lowered:
                text = "".join(_hide_shape(shape, words, text, hide))
                break
    if any(word in lowered for word in _NAME_WORDS):
        text = "".join(_hide_assigned(text, hide))
        text = "\n".join(_hide_columns(text.split("\n"), hide))
    return text


def _search(pattern: re.Pattern[str], words: Sequence[str], text: str, position: int) -> re.Match[str] | None:
    """A stretch at a time, since no other thread runs during a search, not even the window's."""
    while position < len(text):
        found = pattern.search(text, position, position + _STRETCH + _OVERLAP)
        if found is None or found.start() >= position + _STRETCH:
            position += _STRETCH
            while position < len(text) and not _holds_any(
                text[position : position + _STRETCH + _OVERLAP], words
            ):
                position += _STRETCH
        elif whole := pattern.match(text, found.start()):
            return whole
        else:
            position = found.start() + 1
    return None


def _holds_any(text: str, words: Sequence[str]) -> bool:
    return any(map(text.lower().__contains__, words))


def _hide_shape(shape: re.Pattern[str], words: Sequence[str], text: str, hide: Hide) -> Iterator[str]:
    done = position = 0
    while match := _search(shape, words, text, position):
        secret, position = match[1].rstrip(), match.end()
        yield text[done : match.start(1)] + hide(secret)
        done = match.start(1) + len(secret)
    yield text[done:]


def _hide_assigned(text: str, hide: Hide) -> Iterator[str]:
    done = position = 0
    while match := _search(_ASSIGNMENT, _NAME_WORDS, text, position):
        group = "quoted" if match["quote"] else "bare"
        position = match.start(group)  # a value that is no secret may hold one, near its end if it is bare
        if not match["quote"]:
            position = max(position, match.end() - 200)
        if _is_secret(match[group], bool(match["password"])) and (match["quote"] or _is_bare_value(match)):
            yield text[done : match.start(group)] + hide(match[group])
            done = position = match.end(group)
    yield text[done:]


def _is_secret(value: str, is_password: bool) -> bool:
    word = value.partition(" ")[0]
    if len(word) < (8 if is_password else 16) or _NO_SECRET.match(value):
        return False
    return _has_digit(word) or (is_password and word == value and not _ABOUT_PASSWORDS.search(word))


def _has_digit(text: str) -> bool:
    return re.search(r"\d", text) is not None


def _is_bare_value(match: re.Match[str]) -> bool:
    """In YAML and the environment, a value needs no quotes."""
    value, sign = match["bare"], match["sign"]
    if _has_digit(value):
        return not _is_code(match)
    # Letters alone may be a variable, a type or the start of a sentence.
    if sign.startswith(" ") or not _VALUE_END.match(match.string, match.end()) or _WORDS.fullmatch(value):
        return False
    return sign in ("=", ">") or len(value) >= 12 or not value.isalpha()


def _is_code(match: re.Match[str]) -> bool:
    """A variable or a type."""
    value, sign = match["bare"], match["sign"]
    if not _VARIABLE.fullmatch(value):
        return not match["password"] and bool(_CLASS.fullmatch(value))
    if match["password"] and "." not in value and "passw" not in value.lower():
        return False
    in_a_call = value.endswith(")") or match.string.startswith((",", ")"), match.end())
    return in_a_call or sign.startswith(" ") or value.isupper()


def _hide_columns(lines: list[str], hide: Hide) -> Iterator[str]:
    """In CSV and in a query's rows, it is the header that names a secret."""
    columns: dict[int, bool] = {}
    separator, width = ",", 0
    for line in lines:
        cells = _cells(line, separator) if columns else []
        if len(cells) == width > 0:
            for index, is_password in reversed(columns.items()):
                start, end = cells[index]
                if _is_secret(line[start:end], is_password):
                    line = line[:start] + hide(line[start:end]) + line[end:]
        elif header := _HEADER.fullmatch(line):
            cells = _cells(line, header[1] or ",")
            names = (_HEADING.fullmatch(line[start:end]) for start, end in cells)
            if found := {index: bool(name["password"]) for index, name in enumerate(names) if name}:
                columns, separator, width = found, header[1] or ",", len(cells)
        if width == 1 and not line.startswith("["):
            columns, width = {}, 0
        yield line


def _cells(line: str, separator: str) -> list[tuple[int, int]]:
    """Where each cell's text starts and ends."""
    start, end = 0, len(line.rstrip("\r"))
    if line.startswith("[") and line.endswith("]") and not line.startswith("[secret:"):
        start, end = 1, end - 1
    cell = re.compile(rf'"((?:\\.|""|[^"])*+)"(?={separator}|$)|([^{separator}]*)')
    spans = []
    while start <= end and (match := cell.match(line, start, end)):
        spans.append(match.span(match.lastindex or 0))
        start = match.end() + 1
    return spans
