"""What went wrong, and where."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum

from driftmend.core.objects.identity import Key
from driftmend.core.objects.paths import Path

CONDITIONS = ("Ready", "Synced", "Available", "Progressing", "Degraded")
"""Every owner has these."""


class Reason(StrEnum):
    """Why an owner's `Synced` condition is false."""

    SOURCE_UNAVAILABLE = "SourceUnavailable"
    INVALID_MANIFEST = "InvalidManifest"
    RENDER_FAILED = "RenderFailed"
    UNSUPPORTED_RESOURCE = "UnsupportedResource"
    APPLY_FAILED = "ApplyFailed"
    OWNED_BY_OTHER = "OwnedByOther"
    IMMUTABLE_FIELD = "ImmutableField"
    PRUNE_HELD = "PruneHeld"
    POLICY_VIOLATION = "PolicyViolation"
    SIGNATURE_INVALID = "SignatureInvalid"
    DEPENDENCY_NOT_READY = "DependencyNotReady"
    SUSPENDED = "Suspended"
    DRIFTED = "Drifted"
    WINDOW_CLOSED = "WindowClosed"
    ROLLED_BACK = "RolledBack"
    HOOK_FAILED = "HookFailed"


class Safeguard(StrEnum):
    """A rule that holds a delete, and that `driftmend approve` can release for one commit.

    The prune guard is none of these, as every approval releases it.
    """

    CONFIRMATION = "confirmation"
    DATA = "data"
    OBSTACLE = "obstacle"
    SUCCESSOR = "successor"
    ROLLOUT = "rollout"
    ORDER = "order"


FREEZES = frozenset({Reason.WINDOW_CLOSED, Reason.ROLLED_BACK})
"""An older revision is enforced on purpose, and Ready is judged against that one."""
_ASKED_FOR = FREEZES | {Reason.SUSPENDED, Reason.DRIFTED}
HOLDS = _ASKED_FOR | {Reason.PRUNE_HELD}
"""Nothing is broken, and nothing is in progress: a change waits to be released."""
CHILD_HELD = "ChildHeld"
"""In `status.problems`: an owner below it is held, and nothing else is awaited."""
FAULTS = frozenset(Reason) - _ASKED_FOR - {Reason.DEPENDENCY_NOT_READY}


@dataclass(frozen=True, slots=True)
class Origin:
    """A place in a manifest or a stack. Line 0 stands for the whole file."""

    file: str
    line: int = 0
    locate: Callable[[Path], int] | None = field(default=None, compare=False, repr=False)
    """Gives the line of a field of the object that starts here, or of its nearest parent."""

    def at(self, path: Path) -> "Origin":
        return Origin(self.file, self.locate(path)) if self.locate and path else self

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


@dataclass(frozen=True, slots=True)
class Problem:
    """One failure, as one line that is the same each time the failure is the same."""

    reason: Reason
    message: str
    origin: Origin | None = None
    stuck: bool = False
    """It is a wait that can never end."""
    subject: Key | None = None
    """The child that it is about."""
    related: Key | None = None
    """Another object that is its cause: a child's present owner, what is awaited or suspended."""
    remedy: str = ""
    """What to do about it, where the reason alone does not say."""
    field: str = ""
    """The field of the owner that names `related`, such as `spec.secretRef`."""
    safeguard: Safeguard | None = None

    @property
    def is_wait(self) -> bool:
        return self.reason is Reason.DEPENDENCY_NOT_READY and not self.stuck

    @property
    def is_fault(self) -> bool:
        """It needs a person: it is neither a matter of time nor what the user asked for."""
        return self.stuck or self.reason in FAULTS

    @property
    def degrades(self) -> bool:
        """It makes its owner Degraded. A held prune needs a person too, but nothing is broken."""
        return self.is_fault and self.reason is not Reason.PRUNE_HELD

    @property
    def text(self) -> str:
        """The message and the remedy, without the place."""
        return f"{self.message}; {self.remedy}" if self.remedy else self.message

    def __str__(self) -> str:
        return f"{self.origin}: {self.text}" if self.origin else self.text


class DriftmendError(Exception):
    """A failure whose message tells the user all they need; it is shown without a traceback."""


def internal_error(error: Exception) -> str:
    """For a status. The text of an unexpected error may quote a secret, so only the log has it."""
    return f"internal error ({type(error).__name__}); the daemon's log has the traceback"
