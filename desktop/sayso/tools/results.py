"""read_result: the rest of a result that was too long to send."""

from pathlib import Path

from sayso.journal.values import Json
from sayso.text import shorten
from sayso.tools.contract import CallContext, Plan, Result, Tool, ToolError, object_schema
from sayso.tools.reading.decoding import stored_chunks
from sayso.tools.reading.findings import Findings
from sayso.tools.reading.matching import Matcher, OutOfTime
from sayso.tools.reading.paging import PAGE_ARGUMENTS, read_page
from sayso.tools.threads import Watch, in_thread


class ReadResult(Tool):
    name = "read_result"
    description = "Page through a long result, or search it with a regex pattern."
    schema = object_schema(
        {"handle": {"type": "string"}},
        {**PAGE_ARGUMENTS, "pattern": {"type": "string"}, "skip": {"type": "integer"}},
    )
    effect = "read"

    async def run(self, arguments: Json, context: CallContext, plan: Plan | None) -> Result:
        path = context.result_path(arguments["handle"].strip())
        if path is None:
            handle = shorten(arguments["handle"], 80)
            raise ToolError(f"No result has the handle {handle!r}. Copy it from the end of the long result.")
        work = _search if arguments.get("pattern") else _page
        return await in_thread(lambda watch: work(path, arguments, context, watch))


def _page(path: Path, arguments: Json, context: CallContext, watch: Watch) -> Result:
    with path.open("rb") as file:
        page = read_page(lambda: stored_chunks(file), arguments, watch, context.room, whole=context.nested)
    return Result(page.text, "Read more of a result", page.detail)


def _search(path: Path, arguments: Json, context: CallContext, watch: Watch) -> Result:
    findings = Findings(Matcher(arguments["pattern"], watch), int(arguments.get("skip", 0)), context)
    notes = []
    if any(map(arguments.get, PAGE_ARGUMENTS)):
        notes.append("A search covers the whole result, whatever lines are given.")
    try:
        with path.open("rb") as file:
            findings.search(stored_chunks(file))
    except OutOfTime as reason:
        if context.nested:
            raise ToolError(f"{reason}.") from None
        notes.append(f"{reason}. The count is incomplete.")
    title = f"Searched a result for {shorten(arguments['pattern'], 60)}"
    return Result(findings.text("", notes), title, findings.detail, findings.matches)
