"""The database's tables. A change here needs a migration, and a new `REVISION`."""

import sqlalchemy as sa

REVISION = "0001"

metadata = sa.MetaData()

conversations = sa.Table(
    "conversations",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("title", sa.Text, nullable=False),
    sa.Column("updated_at", sa.Float, nullable=False),
    sa.Column("waiting", sa.Integer, nullable=False),
    # Conversations in this workspace ("": in none) may search it. NULL: none may.
    sa.Column("shared_with", sa.Text),
)

events = sa.Table(
    "events",
    metadata,
    sa.Column("conversation", sa.ForeignKey("conversations.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("seq", sa.Integer, primary_key=True),
    sa.Column("body", sa.LargeBinary, nullable=False),  # JSON
)

# What the user and the model said, case-folded. A plain table, because a full-text index would
# keep the words of a deleted conversation.
messages = sa.Table(
    "messages",
    metadata,
    sa.Column(
        "conversation", sa.ForeignKey("conversations.id", ondelete="CASCADE"), nullable=False, index=True
    ),
    sa.Column("seq", sa.Integer, nullable=False),
    sa.Column("folded", sa.Text, nullable=False),
)

# See `journal.actions`.
actions = sa.Table(
    "actions",
    metadata,
    sa.Column("conversation", sa.ForeignKey("conversations.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("call", sa.Text, primary_key=True),
    sa.Column("run", sa.Integer, nullable=False),
    sa.Column("at", sa.Float, nullable=False, index=True),
    sa.Column("tool", sa.Text, nullable=False),
    sa.Column("title", sa.Text, nullable=False),
    sa.Column("allowed_by", sa.Text, nullable=False),
    sa.Column("certain", sa.Boolean, nullable=False),
    sa.Column("undoable", sa.Boolean, nullable=False),
    sa.Column("undone", sa.Boolean, nullable=False),
)

# See `knowledge.memory.table`.
memories = sa.Table(
    "memories",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    *(
        sa.Column(name, sa.Text, nullable=False)
        for name in ("text", "scope", "status", "kind", "conversation")
    ),
    sa.Column("seq", sa.Integer, nullable=False),
    sa.Column("at", sa.Float, nullable=False),
    sa.Column("links", sa.JSON, nullable=False),
    *(sa.Column(name, sa.Boolean, nullable=False) for name in ("pinned", "indexed")),
)

# See `journal.spending`.
spending = sa.Table(
    "spending",
    metadata,
    sa.Column(
        "conversation", sa.ForeignKey("conversations.id", ondelete="CASCADE"), nullable=False, index=True
    ),
    sa.Column("at", sa.Float, nullable=False),
    *(sa.Column(name, sa.Text, nullable=False) for name in ("kind", "name")),
    *(sa.Column(name, sa.Integer, nullable=False) for name in ("input", "output", "cached")),
    sa.Column("cost", sa.Float),
    sa.Column("seconds", sa.Float, nullable=False),
    sa.Column("failed", sa.Boolean, nullable=False),
)
