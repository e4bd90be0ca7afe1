"""Errors whose message is meant for the user."""


class SuremedError(Exception):
    """An expected failure. The message may name a patient's file, so show it but never log it."""


class InputError(SuremedError):
    """A file or value that cannot be used."""

    def __init__(self, source: object, cause: str) -> None:
        super().__init__(str(source), cause)
        self.source = str(source)
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.source}: {self.cause}"
