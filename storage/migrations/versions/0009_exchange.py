"""Studies that are still arriving, the outbox, deliveries to a RIS, and calibrated spacing."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("studies", sa.Column("arriving_at", sa.DateTime(), nullable=True))
    op.create_index(op.f("ix_studies_arriving_at"), "studies", ["arriving_at"])
    op.add_column("images", sa.Column("calibrated", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("deliveries", sa.Column("channel", sa.Text(), nullable=False, server_default="PACS"))
    op.create_table(
        "outbox",
        *(sa.Column(name, sa.Integer(), nullable=False) for name in ("id", "study_id", "failures")),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("channel", "problem")),
        sa.Column("due_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["study_id"], ["studies.id"], name=op.f("fk_outbox_study_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_outbox")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_outbox_study_id"), "outbox", ["study_id"])
