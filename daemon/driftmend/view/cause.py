"""One root cause, in the words that `why` prints."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from driftmend.control.traits import traits_of
from driftmend.core.objects.identity import Key


@dataclass(frozen=True, slots=True)
class Suspects:
    """What a fix would have to change, where a cause narrows that down."""

    objects: Collection[Key] | None = None
    """Beside the failing object and its owners. None is all that its pods need."""
    fields: str = ""
    """A pattern for their names. Empty if any may be the one."""
    value: str = ""
    """The image or the name that fails."""
    count: bool = False
    """Fewer replicas may be the fix."""


@dataclass(frozen=True, slots=True)
class Cause:
    sentence: str
    next: str
    """What to do about it. Commands stand in backticks."""
    suspects: Suspects = field(default=Suspects(), compare=False)


def joined(causes: Iterable[Cause]) -> Cause:
    """Of those with the same remedy, the first."""
    by_remedy: dict[str, str] = {}
    for cause in causes:
        by_remedy.setdefault(cause.next, cause.sentence)
    return Cause(" ".join(by_remedy.values()), " ".join(by_remedy))


def quoted(text: str) -> str:
    """A user's text, which must not pass for a command."""
    return text.replace("`", "'")


def ended(text: str) -> str:
    text = text.strip().rstrip(".")
    return text if text.endswith("?") else f"{text}."


def sentence(remedy: str) -> str:
    return ended(remedy[:1].upper() + remedy[1:])


def driftmend(verb: str, key: Key) -> str:
    """The command that does `verb` to this owner."""
    at_home = key.namespace == traits_of(key.group_kind).default_namespace
    scope = "" if at_home else f" -n {key.namespace}"
    return f"`driftmend {verb} {key.kind.lower()}/{key.name}{scope}`"


def kubectl(verb: str, key: Key, flags: str = "") -> str:
    scope = f" -n {key.namespace}" if key.namespace else ""
    return f"`kubectl {verb} {key.kind.lower()}/{key.name}{scope}{flags}`"
