"""More of what a mark says about an answer."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("answers", sa.Column("abilities", sa.JSON(), nullable=False, server_default="{}"))
    op.add_column("answers", sa.Column("supported", sa.Double()))
    for name in ("strengths", "issues", "suggestions", "transcript_words"):
        op.add_column("answers", sa.Column(name, sa.JSON(), nullable=False, server_default="[]"))
    for name in ("summary", "written_by"):
        op.add_column("answers", sa.Column(name, sa.Text(), nullable=False, server_default=""))
