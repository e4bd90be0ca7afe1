"""Errors whose message is meant for the user."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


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


def describe(error: "ValidationError") -> str:
    """Each wrong field and why, on one line and without the values, which may be a patient's."""
    return "; ".join(
        ": ".join(filter(None, [".".join(map(str, problem["loc"])), problem["msg"]]))
        for problem in error.errors()
    )
