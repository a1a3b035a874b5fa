"""What a policy has to say about a desired object."""

from dataclasses import dataclass

from driftmend.core.objects.identity import Key
from driftmend.core.problems import Origin, Problem, Reason


@dataclass(frozen=True, slots=True)
class Violation:
    policy: str
    mandatory: bool
    subject: Key | None
    """None when it is about an owner's children as a whole."""
    message: str
    """The fault and its remedy, on one line and without any secret value."""
    origin: Origin | None = None

    @property
    def level(self) -> str:
        return "mandatory" if self.mandatory else "advisory"

    @property
    def problem(self) -> Problem:
        return Problem(Reason.POLICY_VIOLATION, str(self), self.origin, subject=self.subject)

    def __str__(self) -> str:
        subject = f"{self.subject}: " if self.subject else ""
        return f"{subject}{self.level} policy {self.policy}: {self.message}"
