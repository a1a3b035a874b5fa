"""Steps that are pending, or that corrected drift, as one row for each field."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from driftmend.core.status.stored import StoredStep
from driftmend.core.wording import listing


@dataclass(frozen=True, slots=True)
class Difference:
    """A field that differs from its desired value, or with no `path`, a whole object."""

    subject: str
    op: str
    path: str = ""
    live: str = ""
    intent: str = ""
    managers: str = ""


def differences(steps: Iterable[StoredStep]) -> Iterator[Difference]:
    for step in steps:
        subject, managers = str(step.subject or ""), listing(step.managers)
        if not step.changes:
            yield Difference(subject, step.operation)
        for each in step.changes:
            yield Difference(subject, step.operation, each.path, each.live, each.desired, managers)
