"""Observations, the Impression and heading of a report, priorities, sittings, and the standing of priors."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


_OPTIONAL: dict[str, dict[str, type[sa.types.TypeEngine]]] = {
    "drafts": {"impression": sa.Text},
    "edits": {"concepts": sa.JSON},
    "images": {"row_mm": sa.Double, "column_mm": sa.Double, "repaired": sa.Text},
    "outside_reports": {"position": sa.Integer, "details": sa.JSON},
    "patients": {"aliases": sa.JSON},
    "studies": {"arrived_as": sa.JSON},
    "reviews": {
        "opening_findings": sa.Text,
        "opening_impression": sa.Text,
        "dropped": sa.JSON,
        "indication": sa.Text,
        "technique": sa.Text,
        "comparison": sa.Text,
    },
}
_FOLDED = {
    "ø": "o",
    "ł": "l",
    "đ": "d",
    "ð": "d",
    "ı": "i",
    "ħ": "h",
    "æ": "ae",
    "œ": "oe",
    "þ": "th",
    "’": "'",
}


def upgrade() -> None:
    for table, columns in _OPTIONAL.items():
        for name, kind in columns.items():
            op.add_column(table, sa.Column(name, kind(), nullable=True))
    op.add_column("studies", sa.Column("stat", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("studies", sa.Column("suspected", sa.Text(), nullable=False, server_default=""))
    op.add_column("patients", sa.Column("apart", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("outside_reports", sa.Column("status", sa.Text(), nullable=False, server_default="final"))
    op.add_column("outside_reports", sa.Column("aside", sa.Text(), nullable=False, server_default=""))
    for letter, plain in _FOLDED.items():
        update = sa.text(
            "UPDATE studies SET search = replace(search, :letter, :plain) WHERE search LIKE :any"
        )
        op.execute(update.bindparams(letter=letter, plain=plain, any=f"%{letter}%"))
    _add_sittings()
    _add_observations()


def _add_sittings() -> None:
    op.create_table(
        "sittings",
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("reader", sa.Text(), nullable=False),
        sa.Column("draft_hidden", sa.Boolean(), nullable=False),
        sa.Column("read_first", sa.Boolean(), nullable=False),
        sa.Column("addendum", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["study_id"], ["studies.id"], name=op.f("fk_sittings_study_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("study_id", "reader", name=op.f("pk_sittings")),
    )
    op.execute(
        "INSERT INTO sittings (study_id, reader, draft_hidden, read_first, addendum) "
        "SELECT study_id, COALESCE(NULLIF(reader, ''), seen_by), draft_hidden, read_first, '' FROM reviews"
    )


def _add_observations() -> None:
    op.create_table(
        "draft_observations",
        sa.Column("draft_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("concept", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("side", sa.Text(), nullable=True),
        sa.Column("zones", sa.JSON(), nullable=False),
        sa.Column("severity", sa.Text(), nullable=True),
        sa.Column("change", sa.Text(), nullable=True),
        sa.Column("detail", sa.Text(), nullable=True),
        sa.Column("sentence", sa.Text(), nullable=False),
        sa.Column("support", sa.Text(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["draft_id"], ["drafts.id"], name=op.f("fk_draft_observations_draft_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("draft_id", "position", name=op.f("pk_draft_observations")),
    )
