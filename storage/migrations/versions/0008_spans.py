"""Measurements, whether an Impression is the reader's own, and remembered wordings as macros."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

_LONGEST_NAME = 56


def upgrade() -> None:
    op.add_column("reviews", sa.Column("measurements", sa.JSON(), nullable=True))
    op.add_column("reviews", sa.Column("impression_typed", sa.Boolean(), nullable=True))
    connection = op.get_bind()
    macros = sa.table("macros", *map(sa.column, ("owner", "reader", "name", "text")))
    taken = {
        (owner, reader, name.casefold()) for owner, reader, name, _ in connection.execute(macros.select())
    }
    wordings = connection.execute(sa.text("SELECT owner, reader, plain, text FROM wordings ORDER BY plain"))
    for owner, reader, plain, text in wordings.all():
        name = base = plain.rstrip(".").casefold()[:_LONGEST_NAME]
        number = 1
        while (owner, reader, name) in taken:
            number += 1
            name = f"{base} {number}"
        taken.add((owner, reader, name))
        op.execute(macros.insert().values(owner=owner, reader=reader, name=name, text=text))
    op.drop_table("wordings")
