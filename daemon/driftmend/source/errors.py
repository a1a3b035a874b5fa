"""Failures of a repository, and of the files in it."""

from driftmend.core.problems import DriftmendError, Origin, Problem, Reason
from driftmend.core.wording import printable

NO_CREDENTIALS = "it needs credentials, and git has none for it"
"""Stands in for git's own words, which speak of a terminal."""


class SourceError(DriftmendError):
    """A repository cannot be fetched or read. The same failure always has the same text."""


class NoSuchRefError(SourceError):
    """The remote has answered, and has no such branch or tag."""


class Refusal(Exception):
    """Why a file cannot be used. The message never quotes a value, which may be secret."""

    def __init__(self, message: str, line: int = 0) -> None:
        super().__init__(message)
        self.line = line

    def problem(self, file: str) -> Problem:
        return invalid(str(self), Origin(file, self.line))


def invalid(message: str, origin: Origin) -> Problem:
    return Problem(Reason.INVALID_MANIFEST, printable(message), origin)
