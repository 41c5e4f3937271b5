"""Memories on disk. Every method blocks, briefly."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, Literal

import msgspec
import sqlalchemy as sa

from sayso.journal.store import Store
from sayso.journal.tables import memories

Link = tuple[str, str, str]  # an entity, a relation and another entity
# "replaced": a newer fact contradicts it. It is no longer recalled, and the user can bring it back.
Status = Literal["proposed", "kept", "replaced"]


class Memory(msgspec.Struct, frozen=True):
    id: str
    text: str
    scope: str  # "", "workspace:PATH" or "assistant:NAME"
    status: Status
    at: float
    conversation: str = ""  # its source, with the `seq` of the event there
    seq: int = 0
    kind: Literal["fact", "lesson"] = "fact"
    links: tuple[Link, ...] = ()
    pinned: bool = False  # given to every conversation in its scope


# In the order of the fields. The links come as text, since msgspec decodes it many times as fast.
_COLUMNS = [
    sa.type_coerce(memories.c.links, sa.Text) if name == "links" else memories.c[name]
    for name in Memory.__struct_fields__
]
_LINKS = Memory.__struct_fields__.index("links")
_links = msgspec.json.Decoder(tuple[Link, ...]).decode


def _memory(row: Iterable[Any]) -> Memory:
    fields = list(row)
    fields[_LINKS] = _links(fields[_LINKS])
    return Memory(*fields)


def scope_of(kind: str, workspace: str | None, assistant: str) -> str:
    if kind == "workspace" and workspace:
        return f"workspace:{workspace}"
    return f"assistant:{assistant}" if kind == "assistant" else ""


def describe_scope(scope: str) -> str:
    kind, _, name = scope.partition(":")
    return {"workspace": f"in {name}", "assistant": f"for the assistant {name}"}.get(kind, "everywhere")


class MemoryTable:
    def __init__(self, store: Store) -> None:
        self._store = store

    def all(self) -> list[Memory]:
        """The latest first."""
        return self._select()

    def some(self, ids: Collection[str]) -> dict[str, Memory]:
        return {memory.id: memory for memory in self._select(memories.c.id.in_(list(ids)))}

    def with_text(self, text: str) -> list[Memory]:
        return self._select(memories.c.text == text)

    def pinned(self, scopes: Sequence[str]) -> list[Memory]:
        return self._select(memories.c.pinned, memories.c.status == "kept", memories.c.scope.in_(scopes))

    def unindexed(self) -> list[Memory]:
        return self._select(~memories.c.indexed)

    def has_kept(self, scopes: Sequence[str]) -> bool:
        query = sa.select(memories.c.id).where(memories.c.status == "kept", memories.c.scope.in_(scopes))
        with self._store.transaction() as connection:
            return connection.scalar(query.limit(1)) is not None

    def count_proposed(self) -> int:
        with self._store.transaction() as connection:
            return connection.scalar(sa.select(sa.func.count()).where(memories.c.status == "proposed")) or 0

    def put(self, *changed: Memory) -> None:
        rows = [msgspec.to_builtins(memory) | {"indexed": False} for memory in changed]
        with self._store.transaction() as connection:
            connection.execute(memories.insert().prefix_with("OR REPLACE"), rows)

    def mark_indexed(self, indexed: Sequence[Memory]) -> None:
        """Unless another process has changed one meanwhile."""
        same = [memories.c[name] == sa.bindparam(f"old_{name}") for name in ("id", "text", "scope", "status")]
        rows = [
            {f"old_{name}": getattr(x, name) for name in ("id", "text", "scope", "status")} for x in indexed
        ]
        with self._store.transaction() as connection:
            connection.execute(memories.update().where(*same).values(indexed=True), rows)

    def delete(self, ids: Collection[str]) -> None:
        with self._store.transaction() as connection:
            connection.execute(
                memories.delete().where(memories.c.id == sa.bindparam("x")), [{"x": x} for x in ids]
            )
        self._store.forget_deleted()

    def _select(self, *conditions: Any) -> list[Memory]:
        with self._store.transaction() as connection:
            rows = connection.execute(sa.select(*_COLUMNS).where(*conditions).order_by(memories.c.at.desc()))
            return [*map(_memory, rows.all())]
