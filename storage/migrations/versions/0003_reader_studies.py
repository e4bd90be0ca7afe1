"""Reader studies, references, readers' own wordings, and a site's thresholds."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("studies", sa.Column("reference", sa.JSON(), nullable=True))
    op.add_column("drafts", sa.Column("adopted", sa.JSON(), nullable=True))
    op.add_column("reviews", sa.Column("actions", sa.Integer(), nullable=False, server_default="0"))
    op.create_table(
        "wordings",
        *_required(sa.Text, "owner", "reader", "plain", "text"),
        *_required(sa.Integer, "study_id"),
        _cascading("wordings", "study_id", "studies"),
        sa.PrimaryKeyConstraint("owner", "reader", "plain", name=op.f("pk_wordings")),
    )
    op.create_table(
        "adoptions",
        *_required(sa.Integer, "id"),
        *_required(sa.Text, "owner", "bundle", "reader"),
        *_required(sa.Double, "tau", "tau_high"),
        *_required(sa.DateTime, "at"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_adoptions")),
    )
    op.create_table(
        "reader_studies",
        *_required(sa.Integer, "id", "seed"),
        *_required(sa.Text, "owner", "name", "organiser"),
        *_required(sa.JSON, "arms"),
        *_required(sa.DateTime, "created_at"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_reader_studies")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "assignments",
        *_required(sa.Integer, "study_id", "original_id", "reader_study_id", "position"),
        *_required(sa.Text, "reader", "arm"),
        *_required(sa.JSON, "priors"),
        sa.Column("signed", sa.JSON(), nullable=True),
        sa.Column("drafted", sa.JSON(), nullable=True),
        sa.Column("edits", sa.Integer(), nullable=True),
        _cascading("assignments", "study_id", "studies"),
        _cascading("assignments", "original_id", "studies"),
        _cascading("assignments", "reader_study_id", "reader_studies"),
        sa.PrimaryKeyConstraint("study_id", name=op.f("pk_assignments")),
    )
    for table, column in (
        ("wordings", "study_id"),
        ("assignments", "original_id"),
        ("assignments", "reader_study_id"),
    ):
        op.create_index(op.f(f"ix_{table}_{column}"), table, [column])


def _required(kind: type[sa.types.TypeEngine], *names: str) -> list[sa.Column]:
    return [sa.Column(name, kind(), nullable=False) for name in names]


def _cascading(table: str, column: str, parent: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(
        [column], [f"{parent}.id"], name=op.f(f"fk_{table}_{column}"), ondelete="CASCADE"
    )
