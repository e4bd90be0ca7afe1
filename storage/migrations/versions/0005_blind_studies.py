"""Preference studies, readers' names in any case, significant corrections, and outcomes by drafter."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("reader_studies", sa.Column("kind", sa.Text(), nullable=False, server_default="reading"))
    op.add_column("assignments", sa.Column("reader_key", sa.Text(), nullable=False, server_default=""))
    op.add_column("assignments", sa.Column("reports", sa.JSON(), nullable=True))
    op.add_column("assignments", sa.Column("preferred", sa.Text(), nullable=True))
    op.create_index(op.f("ix_assignments_reader_key"), "assignments", ["reader_key"])
    op.add_column("edits", sa.Column("significant", sa.Boolean(), nullable=True))
    op.add_column("outcomes", sa.Column("drafter", sa.Text(), nullable=False, server_default=""))
    op.add_column("outcomes", sa.Column("definition", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("finding_outcomes", sa.Column("verdict", sa.Text(), nullable=True))
    assignments = sa.table("assignments", sa.column("reader"), sa.column("reader_key"))
    for name in op.get_bind().scalars(sa.select(assignments.c.reader).distinct()).all():
        key = " ".join(name.casefold().split())
        op.execute(assignments.update().where(assignments.c.reader == name).values(reader_key=key))
