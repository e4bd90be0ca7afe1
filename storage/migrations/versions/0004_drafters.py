"""Each draft's drafter, the check's verdicts, and one list of estimates in a stored result."""

from collections.abc import Callable
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_EARLIER = "suremed-0.1"
"""Names the decoder of the releases that had no choice of drafter."""


def upgrade() -> None:
    op.add_column("drafts", sa.Column("drafter", sa.Text(), nullable=False, server_default=""))
    op.add_column("draft_observations", sa.Column("verdict", sa.Text(), nullable=True))
    op.execute(sa.table("drafts", sa.column("drafter")).update().values(drafter=_EARLIER))
    _rewrite("drafts", "id", "result", _result)
    _rewrite("drafts", "id", "choices", _choices)
    _rewrite("reviews", "study_id", "choices", _choices)


def _result(fields: dict[str, Any]) -> dict[str, Any]:
    for estimate in fields["estimates"]:
        estimate["concept"] = estimate.pop("finding")
    estimates = fields["estimates"] + fields.pop("other_estimates", [])
    return fields | {"estimates": estimates, "drafter": _EARLIER}


def _choices(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name != "decode"}


def _rewrite(name: str, key: str, column: str, change: Callable[[dict[str, Any]], dict[str, Any]]) -> None:
    """One row at a time, since each result holds heat maps."""
    table, connection = sa.table(name, sa.column(key), sa.column(column, sa.JSON())), op.get_bind()
    for row in connection.scalars(sa.select(table.c[key])).all():
        stored = connection.execute(sa.select(table.c[column]).where(table.c[key] == row)).scalar_one()
        connection.execute(table.update().where(table.c[key] == row).values({column: change(stored)}))
