"""Each reader's own sentence for an observation, taken from what they sign."""

from sqlalchemy import delete, select

from storage.tables import Study, Wording
from suremed.composing.sheet import Sheet
from ui.workflow.access import Access, Reader, Scope


def wordings_of(scope: Scope) -> dict[str, str]:
    """By plain wording."""
    query = select(Wording.plain, Wording.text).filter_by(owner=scope.reader.owner, reader=scope.reader.name)
    return dict(scope.session.execute(query.order_by(Wording.plain)).all())


def remember(scope: Scope, study: Study, sheet: Sheet, findings: str) -> None:
    owner, reader = scope.reader.owner, scope.reader.name
    for plain, text in sheet.wordings_in(findings).items():
        if text == plain:
            _forget(scope, plain)
        else:
            scope.session.merge(
                Wording(owner=owner, reader=reader, plain=plain, text=text, study_id=study.id)
            )


class Wordings:
    def __init__(self, access: Access) -> None:
        self._access = access

    def all(self, reader: Reader) -> dict[str, str]:
        with self._access.read(reader) as scope:
            return wordings_of(scope)

    def forget(self, reader: Reader, plain: str) -> None:
        with self._access.write(reader) as scope:
            _forget(scope, plain)


def _forget(scope: Scope, plain: str) -> None:
    reader = scope.reader
    scope.session.execute(delete(Wording).filter_by(owner=reader.owner, reader=reader.name, plain=plain))
