"""A score for each finding of a prior sentence."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("prior_sentences", sa.Column("scores", sa.JSON(), nullable=True))
