"""Failures of the database or the image store."""

from suremed.domain.errors import SuremedError


class StorageError(SuremedError):
    """Nothing was changed. The message holds no patient data."""
