"""API keys, shared corpora, and what a server needs to know of students and items."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("students", sa.Column("revision", sa.Text(), nullable=False, server_default=""))
    op.add_column("items", sa.Column("terms", sa.JSON(), nullable=False, server_default="[]"))
    op.create_table(
        "api_keys",
        sa.Column("tenant_id", sa.Text(), nullable=False),
        sa.Column("key_id", sa.Text(), nullable=False),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("sha256", "role", "label")),
        sa.Column("class_ids", sa.JSON(), nullable=False),
        sa.Column("requests_per_minute", sa.Integer()),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("revoked_at", sa.DateTime()),
        sa.PrimaryKeyConstraint("tenant_id", "key_id", name="pk_api_keys"),
        sa.ForeignKeyConstraint(["tenant_id"], ["tenants.tenant_id"], name="fk_api_keys_tenants", ondelete="CASCADE"),
    )
    op.create_index("ix_api_keys_sha256", "api_keys", ["sha256"], unique=True)
    op.create_table(
        "corpora",
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("tenant_id", "name", "uri")),
        sa.PrimaryKeyConstraint("tenant_id", "name", name="pk_corpora"),
        sa.ForeignKeyConstraint(["tenant_id"], ["tenants.tenant_id"], name="fk_corpora_tenants", ondelete="CASCADE"),
    )
