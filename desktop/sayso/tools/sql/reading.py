"""sql_schema, sql_query and saved queries."""

from collections.abc import Mapping, Sequence

from sayso.journal.values import Json, Preview
from sayso.settings.databases import SavedQuery
from sayso.text import count, shorten
from sayso.tools.contract import (
    RESULT_LIMIT,
    CallContext,
    Effect,
    Plan,
    Result,
    Target,
    Tool,
    ToolError,
    object_schema,
)
from sayso.tools.sql.backend import Request
from sayso.tools.sql.cards import lead_of
from sayso.tools.sql.effects import digest
from sayso.tools.sql.jobs import Job, Jobs
from sayso.tools.sql.link import Link
from sayso.tools.sql.results import Rows


class SqlSchema(Tool):
    name = "sql_schema"
    description = "Show a database's SQL dialect, tables and columns."
    effect = "read"

    def __init__(self, links: Mapping[str, Link], jobs: Jobs) -> None:
        self._links = links
        self._jobs = jobs
        self.schema = object_schema({"database": {"enum": list(links)}}, {"table": {"type": "string"}})

    async def targets(self, arguments: Json, context: CallContext) -> Sequence[Target]:
        return self._links[arguments["database"]].targets

    async def run(self, arguments: Json, context: CallContext, plan: Plan | None) -> Result:
        link, wanted = self._links[arguments["database"]], arguments.get("table", "").casefold()
        tables = await self._jobs.run(lambda job: link.backend().schema(job))
        names = ", ".join(tables)
        if wanted:
            spellings = (wanted, f'"{wanted}"')
            tables = {name: text for name, text in tables.items() if name.casefold() in spellings}
            if not tables:
                raise ToolError(f"{link.name} has no such table. It has: {shorten(names, RESULT_LIMIT)}")
        size = count(len(tables), "table")
        text = "\n".join(tables.values())
        if len(text) > RESULT_LIMIT and not wanted:
            text = f"Give `table` to see the columns of one: {names}"
        kind = "SQLite" if link.dialect == "sqlite" else "PostgreSQL"
        return Result(f"{kind}, {size}.\n{text}", f"Read the schema of {link.name}", size)


class SqlQuery(Tool):
    name = "sql_query"
    description = "Run one read-only SQL statement. `parameters` fills :name placeholders."
    effect = "read"

    def __init__(self, links: Mapping[str, Link], jobs: Jobs) -> None:
        self._links = links
        self._jobs = jobs
        self._concerns: dict[tuple[str, str], str] = {}  # `targets` finds them, as `effect_of` cannot wait
        required = {"database": {"enum": list(links)}, "sql": {"type": "string"}}
        self.schema = object_schema(required, {"parameters": {"type": "object"}})

    def _asked(self, arguments: Json) -> tuple[str, str, Json | None]:
        return arguments["database"], arguments["sql"], arguments.get("parameters")

    def effect_of(self, arguments: Json) -> Effect:
        return "write" if self._asked(arguments)[:2] in self._concerns else "read"

    async def targets(self, arguments: Json, context: CallContext) -> Sequence[Target]:
        name, sql, parameters = self._asked(arguments)
        link, request = self._links[name], Request.of(sql, parameters)
        if concern := await self._jobs.run(lambda job: link.backend().concern(request.sql, job)):
            self._concerns[name, sql] = concern
            return [*link.targets, Target("statement", "SELECT", opaque=True)]
        self._concerns.pop((name, sql), None)
        return link.targets

    async def plan(self, arguments: Json, context: CallContext) -> Plan:
        name, sql, parameters = self._asked(arguments)
        concern = self._concerns.get((name, sql), "")
        statement = digest([self._links[name].address.place, sql, repr(parameters)])
        preview = Preview(
            summary=f"Query {name}",
            lead=lead_of(Request.of(sql, parameters)),
            warnings=(f"{concern} A read-only transaction may not contain its effects.",) if concern else (),
            fingerprint=statement,
            basis={"statement": statement} if concern else {},
        )
        return Plan(preview)

    async def run(self, arguments: Json, context: CallContext, plan: Plan | None) -> Result:
        name, sql, parameters = self._asked(arguments)
        link, rows = self._links[name], Rows(complete=context.nested)
        approved = plan is not None and bool(plan.preview.warnings)

        def query(job: Job) -> Result:
            link.backend().query(Request.of(sql, parameters), rows, job, approved=approved)
            return rows.result(f"Queried {name}")

        return await self._jobs.run(query)


class SavedQueryTool(SqlQuery):
    core = False

    def __init__(self, saved: SavedQuery, links: Mapping[str, Link], jobs: Jobs) -> None:
        super().__init__(links, jobs)
        self._saved = saved
        self.name = saved.tool
        self.description = saved.description or f"Query {saved.database}: {shorten(saved.sql, 200)}"
        self.schema = object_schema(
            {
                x.name: {"type": x.type, **({"description": x.description} if x.description else {})}
                for x in saved.parameters
            }
        )

    def _asked(self, arguments: Json) -> tuple[str, str, Json | None]:
        # JSON Schema counts 5.0 as an integer, which a database would divide as a fraction.
        whole = {x.name: int(arguments[x.name]) for x in self._saved.parameters if x.type == "integer"}
        return self._saved.database, self._saved.sql, arguments | whole
