"""The deployment's administrators."""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "0010", "0009"


def upgrade() -> None:
    op.add_column(
        "accounts", sa.Column("administers", sa.Boolean(), nullable=False, server_default=sa.false())
    )
