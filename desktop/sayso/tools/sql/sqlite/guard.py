"""What a statement may do, judged by SQLite's own parser as it compiles it."""

from collections.abc import Iterator
from contextlib import contextmanager

import apsw

from sayso.tools.contract import ToolError
from sayso.tools.sql.backend import CANNOT_WRITE, NO_TRANSACTIONS

# These only look, whatever their argument.
_LOOKING_PRAGMAS = (
    "table_info", "table_xinfo", "table_list", "index_info", "index_xinfo", "index_list",
    "foreign_key_list", "foreign_key_check", "integrity_check", "quick_check",
)  # fmt: skip
# These only look when they are given no value.
_VALUE_PRAGMAS = (
    "application_id", "auto_vacuum", "collation_list", "compile_options", "data_version", "database_list",
    "encoding", "foreign_keys", "freelist_count", "function_list", "journal_mode", "module_list",
    "page_count", "page_size", "schema_version", "user_version",
)  # fmt: skip
_HEADER_PRAGMAS = ("user_version", "application_id")  # part of the file, and so of the transaction
_WRITES = (apsw.SQLITE_INSERT, apsw.SQLITE_UPDATE, apsw.SQLITE_DELETE)
_SCHEMA_ACTIONS = {
    apsw.SQLITE_CREATE_TABLE: "creates the table",
    apsw.SQLITE_CREATE_VTABLE: "creates the table",
    apsw.SQLITE_CREATE_INDEX: "creates the index",
    apsw.SQLITE_CREATE_VIEW: "creates the view",
    apsw.SQLITE_CREATE_TRIGGER: "creates the trigger",
    apsw.SQLITE_ALTER_TABLE: "alters the table",
    apsw.SQLITE_DROP_TABLE: "drops the table",
    apsw.SQLITE_DROP_VTABLE: "drops the table",
    apsw.SQLITE_DROP_INDEX: "drops the index",
    apsw.SQLITE_DROP_VIEW: "drops the view",
    apsw.SQLITE_DROP_TRIGGER: "drops the trigger",
    apsw.SQLITE_ANALYZE: "gathers statistics on",
    apsw.SQLITE_REINDEX: "builds the index",
}


class Guard:
    """Refuses what a rollback would not take back, and notes what a list of rows would not show."""

    def __init__(self, *, writing: bool) -> None:
        self.schema_changes: dict[str, str] = {}  # by the name of what is changed
        self.changes_upkeep = False  # something that the schema's version does not follow
        self.dropped: set[str] = set()
        self.written_by_trigger: set[str] = set()
        self.written_directly: set[str] = set()
        self._writing = writing
        self._refusal = ""

    @contextmanager
    def watching(self, connection: apsw.Connection) -> Iterator[None]:
        connection.authorizer = self._authorize
        try:
            yield
        except apsw.Error:
            if self._refusal:
                raise ToolError(self._refusal) from None
            raise
        except KeyError as error:
            raise ToolError(f"`parameters` has no value for :{error.args[0]}.") from None
        finally:
            connection.authorizer = None

    def _authorize(
        self, action: int, first: str | None, second: str | None, schema: str | None, trigger: str | None
    ) -> int:
        if refusal := self._judge(action, first or "", second):
            self._refusal = refusal
            return apsw.SQLITE_DENY
        if action == apsw.SQLITE_ALTER_TABLE:
            schema, first = first, second
        if first and schema == "main":
            self._note(action, first, trigger)
        return apsw.SQLITE_OK

    def _judge(self, action: int, first: str, second: str | None) -> str:
        if action in (apsw.SQLITE_ATTACH, apsw.SQLITE_DETACH):
            return "ATTACH and VACUUM reach other files, so they are refused. Use one database at a time."
        if action in (apsw.SQLITE_TRANSACTION, apsw.SQLITE_SAVEPOINT):
            return NO_TRANSACTIONS if self._writing else CANNOT_WRITE
        if action == apsw.SQLITE_FUNCTION and second in ("load_extension", "fts3_tokenizer"):
            return f"{second}() loads code, so it is refused."
        if action != apsw.SQLITE_PRAGMA:
            return ""
        pragma = first.lower()
        if pragma in _LOOKING_PRAGMAS or (pragma in _VALUE_PRAGMAS and second is None):
            return ""
        if self._writing and pragma in _HEADER_PRAGMAS:
            self.changes_upkeep = True
            self.schema_changes[f"PRAGMA {pragma}"] = f"sets {pragma} to {second}"
            return ""
        return f"PRAGMA {pragma} is refused here: only those that describe the database can run."

    def _note(self, action: int, name: str, trigger: str | None) -> None:
        if action in _WRITES:
            (self.written_by_trigger if trigger else self.written_directly).add(name)
            return
        if action not in _SCHEMA_ACTIONS or name.startswith("sqlite_"):
            return
        self.schema_changes.setdefault(name, f"{_SCHEMA_ACTIONS[action]} {name}")
        self.changes_upkeep |= action in (apsw.SQLITE_ANALYZE, apsw.SQLITE_REINDEX)
        if action in (apsw.SQLITE_DROP_TABLE, apsw.SQLITE_DROP_VTABLE):
            self.dropped.add(name)
