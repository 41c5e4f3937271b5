"""Conversations with their events and searchable text, the list of changes, and memories."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    def conversation() -> sa.Column[str]:
        owner = sa.ForeignKey("conversations.id", ondelete="CASCADE")
        return sa.Column("conversation", sa.Text, owner, nullable=False)

    op.create_table(
        "conversations",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("title", sa.Text, nullable=False),
        sa.Column("updated_at", sa.Float, nullable=False),
        sa.Column("waiting", sa.Integer, nullable=False),
        sa.Column("shared_with", sa.Text),
    )
    op.create_table(
        "events",
        conversation(),
        sa.Column("seq", sa.Integer, nullable=False),
        sa.Column("body", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("conversation", "seq"),
    )
    op.create_table(
        "messages",
        conversation(),
        sa.Column("seq", sa.Integer, nullable=False),
        sa.Column("folded", sa.Text, nullable=False),
    )
    op.create_index("ix_messages_conversation", "messages", ["conversation"])
    op.create_table(
        "actions",
        conversation(),
        sa.Column("call", sa.Text, nullable=False),
        sa.Column("run", sa.Integer, nullable=False),
        sa.Column("at", sa.Float, nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("tool", "title", "allowed_by")),
        *(sa.Column(name, sa.Boolean, nullable=False) for name in ("certain", "undoable", "undone")),
        sa.PrimaryKeyConstraint("conversation", "call"),
    )
    op.create_index("ix_actions_at", "actions", ["at"])
    op.create_table(
        "memories",
        sa.Column("id", sa.Text, primary_key=True),
        *(sa.Column(x, sa.Text, nullable=False) for x in ("text", "scope", "status", "kind", "conversation")),
        sa.Column("seq", sa.Integer, nullable=False),
        sa.Column("at", sa.Float, nullable=False),
        sa.Column("links", sa.JSON, nullable=False),
        *(sa.Column(name, sa.Boolean, nullable=False) for name in ("pinned", "indexed")),
    )
    op.create_table(
        "spending",
        conversation(),
        sa.Column("at", sa.Float, nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("kind", "name")),
        *(sa.Column(name, sa.Integer, nullable=False) for name in ("input", "output", "cached")),
        sa.Column("cost", sa.Float),
        sa.Column("seconds", sa.Float, nullable=False),
        sa.Column("failed", sa.Boolean, nullable=False),
    )
    op.create_index("ix_spending_conversation", "spending", ["conversation"])
