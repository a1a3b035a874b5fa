"""What can be wrong with a kind, and with a resource of it."""

from driftmend.core.objects.paths import Path
from driftmend.core.problems import DriftmendError

Fault = tuple[Path, str]
"""A path from the top of a manifest, and a sentence that names it."""


class InvalidKind(DriftmendError):
    """The arguments of `@stack`, or the types of its spec, do not make a kind."""


class InvalidResource(DriftmendError):
    """A resource does not fit its kind."""

    def __init__(self, faults: list[Fault]) -> None:
        super().__init__(faults)
        self.faults = faults

    def __str__(self) -> str:
        return "; ".join(sentence for _, sentence in self.faults)
