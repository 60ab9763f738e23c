"""The studies whose installed extensions have an id of their own."""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "0011", "0010"


def upgrade() -> None:
    op.add_column(
        "studies", sa.Column("own_extension", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    studies = sa.table("studies", sa.column("id"), sa.column("own_extension", sa.Boolean()))
    op.execute(studies.update().where(studies.c.id != "main").values(own_extension=True))
