"""What the second format adds to the first."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0001"
WHOLE = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("jobs", sa.Column("people", sa.JSON()))
    op.add_column("jobs", sa.Column("restarted_by", sa.JSON()))
    op.add_column("payouts", sa.Column("other_downloads", WHOLE, nullable=False, server_default="0"))
    for name in ("session_salt", "arm", "sequence"):
        op.add_column("participants", sa.Column(name, sa.String()))
    for name in ("counted_day", "events_that_day", "bytes_that_day"):
        op.add_column("devices", sa.Column(name, WHOLE, nullable=False, server_default="0"))
    op.add_column("devices", sa.Column("rules_format", WHOLE))
    op.add_column("devices", sa.Column("extension_version", sa.String()))
    op.add_column("devices", sa.Column("browser_version", sa.String()))
    op.add_column("exports", sa.Column("holds", sa.String()))
    op.add_column("exports", sa.Column("epsilon", sa.Double()))
    op.create_table(
        "running_time",
        sa.Column("id", WHOLE, primary_key=True, autoincrement=False),
        sa.Column("total_ms", WHOLE, nullable=False),
        sa.Column("counted_at", WHOLE, nullable=False),
    )
    op.create_table(
        "announcements",
        sa.Column("scope", sa.String(), primary_key=True),
        sa.Column("subject", sa.String(), primary_key=True),
        sa.Column("posted_ms", WHOLE, nullable=False),
    )
    op.create_table(
        "early_contacts",
        sa.Column("participant_id", sa.String(), sa.ForeignKey("participants.id"), primary_key=True),
        sa.Column("day", WHOLE, primary_key=True, autoincrement=False),
        sa.Column("paused", sa.Boolean(), primary_key=True),
        sa.Column("first_at", WHOLE, nullable=False),
        sa.Column("last_at", WHOLE, nullable=False),
    )
    op.create_table(
        "form_answers",
        sa.Column("name", sa.String(), primary_key=True),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.Column("expires_at", WHOLE, nullable=False, index=True),
    )
    op.create_table(
        "study_files",
        sa.Column("study", sa.String(), primary_key=True),
        sa.Column("name", sa.String(), primary_key=True),
        sa.Column("content", sa.LargeBinary(), nullable=False),
    )
