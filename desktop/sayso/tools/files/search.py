"""search_files."""

from pathlib import Path

from sayso.journal.values import Json
from sayso.text import count, shorten
from sayso.tools.changes.disk import kind_of, open_regular
from sayso.tools.contract import CallContext, Plan, Result, ToolError, object_schema
from sayso.tools.files.formats import require_regular
from sayso.tools.files.paths import existing, shown
from sayso.tools.files.read import LookingTool
from sayso.tools.files.walk import GUARDED, UNREADABLE, Walk
from sayso.tools.formats.document import Unreadable
from sayso.tools.formats.reader import START, has_packed_name, is_packed, read_packed
from sayso.tools.formats.transcript import Transcript
from sayso.tools.reading.decoding import NotText, plain_chunks
from sayso.tools.reading.findings import Findings
from sayso.tools.reading.matching import Matcher, OutOfTime
from sayso.tools.threads import Watch, in_thread

_DOCUMENTS = "Documents not searched (give one as path to search it)"


class SearchFiles(LookingTool):
    name = "search_files"
    description = "Find and count lines matching a regex, in a file or folder of any size."
    schema = object_schema(
        {"pattern": {"type": "string"}},
        {
            "path": {"type": "string"},
            "glob": {"type": "string"},
            "ignore_case": {"type": "boolean"},
            "literal": {"type": "boolean"},
            "skip": {"type": "integer"},
        },
    )
    verb = "Search"

    async def run(self, arguments: Json, context: CallContext, plan: Plan | None) -> Result:
        root = self.path(arguments, context, plan)
        return await in_thread(lambda watch: _Search(root, arguments, context, watch).run())


class _Search:
    def __init__(self, root: str, arguments: Json, context: CallContext, watch: Watch) -> None:
        self._root = root
        self._context = context
        self._pattern = arguments["pattern"]
        self._matcher = Matcher(
            self._pattern,
            watch,
            literal=arguments.get("literal", False),
            ignore_case=arguments.get("ignore_case", False),
        )
        self._findings = Findings(self._matcher, int(arguments.get("skip", 0)), context)
        self._walk = Walk(root, arguments.get("glob", ""), context)
        self._searched = 0
        self._current = root

    def run(self) -> Result:
        name = shown(self._root, self._context)
        info = existing(self._root, self._context)
        notes = []
        try:
            if kind_of(info) == "folder":
                self._search_folder()
            else:
                require_regular(name, info)
                self._search_file(self._root)
        except Unreadable as error:
            raise ToolError(f"{name} is {error.reason}") from None
        except NotText:
            raise ToolError(f"{name} is a binary file, not text.") from None
        except OutOfTime as reason:
            place = shown(self._current, self._context)[-200:]
            if self._context.nested:
                raise ToolError(f"{reason}, at {place}.") from None
            notes.append(f"{reason}, at {place}. The counts are incomplete.")
        scope = f" ({count(self._searched, 'file')} searched)"
        text = self._findings.text(scope, notes + self._walk.omissions.notes())
        title = f"Searched {'the workspace' if name == '.' else name} for {shorten(self._pattern, 60)}"
        return Result(text, title, self._findings.detail, self._findings.matches)

    def _search_folder(self) -> None:
        omit = self._walk.omissions.add
        for entry in self._walk.entries(self._matcher.check_time):
            try:
                if entry.is_symlink():
                    omit("Links not followed", entry.path)
                elif entry.is_dir():
                    continue
                elif not self._context.may_scan(Path(entry.path)):
                    omit(GUARDED, entry.path)
                elif entry.is_file():
                    self._search_file(entry.path)
                else:
                    omit("Pipes, sockets and devices skipped", entry.path)
            except NotText:
                omit(_DOCUMENTS if has_packed_name(entry.name) else "Binary files skipped", entry.path)
            except OSError:
                omit(UNREADABLE, entry.path)

    def _search_file(self, path: str) -> None:
        self._current = path
        with open_regular(path) as file:
            chunks = plain_chunks(file)
            if path == self._root and is_packed(file.read(START), path):
                chunks = Transcript(read_packed(file, path, self._matcher.check_time)).chunks()
            self._findings.search(chunks, shown(path, self._context))
        self._searched += 1
