"""Identity as it arrived, joins as links, and critical findings that wait for a call."""

import datetime
from itertools import groupby, pairwise
from typing import Any

import sqlalchemy as sa
from alembic import op

from storage.worklist import search_text
from suremed.domain.case import Header
from suremed.domain.identity import conflict

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("patients", sa.Column("person", sa.Integer(), nullable=True))
    op.add_column("studies", sa.Column("chest", sa.Boolean(), nullable=True))
    op.add_column("studies", sa.Column("dated_by", sa.Text(), nullable=False, server_default=""))
    op.add_column("studies", sa.Column("uncalled", sa.Text(), nullable=True))
    op.add_column("outside_reports", sa.Column("arrived_as", sa.JSON(), nullable=True))
    op.add_column(
        "outside_reports", sa.Column("vouched", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.create_table(
        "links",
        *(sa.Column(name, sa.Integer(), nullable=False) for name in ("patient_id", "other_id")),
        sa.Column("same", sa.Boolean(), nullable=False),
        *(
            sa.ForeignKeyConstraint([key], ["patients.id"], name=op.f(f"fk_links_{key}"), ondelete="CASCADE")
            for key in ("patient_id", "other_id")
        ),
        sa.PrimaryKeyConstraint("patient_id", "other_id", name=op.f("pk_links")),
    )
    for table, column in (("patients", "person"), ("studies", "uncalled"), ("links", "other_id")):
        op.create_index(op.f(f"ix_{table}_{column}"), table, [column])
    op.execute("UPDATE studies SET uncalled = '' WHERE status != 'signed' OR owner LIKE '%/assigned'")
    op.execute("UPDATE outside_reports SET vouched = (given_with != '')")
    _Untangling(op.get_bind()).run()
    # An older SQLite cannot drop a column. It keeps these two, which nothing reads or has to write.
    if op.get_bind().dialect.name != "sqlite" or (op.get_bind().dialect.server_version_info or ()) >= (3, 35):
        op.drop_column("patients", "aliases")
        op.drop_column("patients", "apart")


class _Untangling:
    """A merge used to move studies under another's name. Each gets its own patient back, and a link."""

    def __init__(self, connection: sa.Connection) -> None:
        self._run = connection.execute
        names = ("patients", "studies", "outside_reports", "links", "assignments")
        self._patients, self._studies, self._reports, self._links, self._assignments = (
            sa.Table(name, sa.MetaData(), autoload_with=connection, resolve_fks=False) for name in names
        )

    def run(self) -> None:
        patients = self._run(sa.select(self._patients).order_by(self._patients.c.id)).all()
        for patient in patients:
            self._untangle(patient)
        apart = sorted((p.owner, p.identity, p.id) for p in patients if p.apart)
        for _, group in groupby(apart, key=lambda each: each[:2]):
            for one, other in pairwise(group):
                self._link(one[2], other[2], same=False)

    def _untangle(self, patient: Any) -> None:
        patients, studies, reports = self._patients, self._studies, self._reports
        filed = Header(patient.mrn, patient.issuer, patient.name, patient.birth_date, patient.sex)
        rows = self._run(sa.select(studies).filter_by(patient_id=patient.id, owner=patient.owner)).all()
        own: list[tuple[Any, Header]] = [(study, _arrived(study.arrived_as, filed)) for study in rows]
        if own and all(conflict(header, filed) for _, header in own):
            filed = own[0][1]
            self._run(patients.update().filter_by(id=patient.id).values(_columns(filed)))
        homes = {patient.id: filed}
        for study, header in own:
            home = next((key for key, known in homes.items() if not conflict(known, header)), None)
            if home is None:
                same = {name: getattr(patient, name) for name in ("owner", "identity", "public", "fictional")}
                added = self._run(patients.insert().values(same | _columns(header) | {"person": patient.id}))
                homes[home := added.inserted_primary_key[0]] = header  # type: ignore[index]
                self._run(patients.update().filter_by(id=patient.id).values(person=patient.id))
                self._link(patient.id, home, same=True)
            born = header.birth_date and header.birth_date.isoformat()
            arrived = {"issuer": header.issuer, "name": header.patient_name, "born": born, "sex": header.sex}
            name, birth = header.patient_name or homes[home].patient_name, homes[home].birth_date
            search = search_text(Header(patient.mrn, "", name, header.birth_date or birth), study)
            copies = sa.select(self._assignments.c.study_id).filter_by(original_id=study.id)
            which = (studies.c.id == study.id) | studies.c.id.in_(copies)
            self._run(
                studies.update().where(which).values(patient_id=home, arrived_as=arrived, search=search)
            )
            if home != patient.id:
                its = (reports.c.study_uid == study.uid) | (reports.c.given_with == study.identity)
                self._run(
                    reports.update().filter_by(patient_id=patient.id).where(its).values(patient_id=home)
                )

    def _link(self, one: int, other: int, *, same: bool) -> None:
        self._run(self._links.insert().values(patient_id=one, other_id=other, same=same))


def _arrived(stored: dict[str, Any] | None, filed: Header) -> Header:
    if not stored:
        return filed
    born = stored["born"] and datetime.date.fromisoformat(stored["born"])
    return Header(filed.patient_id, stored["issuer"], stored["name"], born, stored["sex"])


def _columns(header: Header) -> dict[str, Any]:
    named = {"mrn": header.patient_id, "name": header.patient_name}
    return named | {"issuer": header.issuer, "birth_date": header.birth_date, "sex": header.sex}
