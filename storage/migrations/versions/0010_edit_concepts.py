"""An edit names only its concepts. Each of the 13 findings is a concept of the same name."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    edits = sa.table("edits", sa.column("findings"), sa.column("concepts"))
    op.execute(edits.update().where(edits.c.concepts.is_(None)).values(concepts=edits.c.findings))
    op.drop_column("edits", "findings")
