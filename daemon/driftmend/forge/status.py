"""What is said about one commit, whichever Git host hears it."""

from enum import StrEnum
from typing import NamedTuple

from driftmend.core.problems import DriftmendError


class State(StrEnum):
    PENDING = "pending"
    """Something holds it."""
    RUNNING = "running"
    SUCCESS = "success"
    FAILURE = "failure"
    CANCELED = "canceled"
    """It had not ended when the GitSync moved on."""


class CommitStatus(NamedTuple):
    revision: str
    state: State
    reason: str
    """A new state or a new reason is posted. A new message alone is not."""
    message: str
    serial: int = 0
    """How many came before it on this commit. A state that returns is posted again."""


class ForgeError(DriftmendError):
    """Its text holds no token, and is the same each time the failure is the same."""

    def __init__(self, message: str, code: int = 0, wait: float = 0) -> None:
        super().__init__(message)
        self.code = code
        """Of the answer, if there was one."""
        self.wait = wait
        """Seconds for which the Git host is to get no other request, as under a rate limit."""
